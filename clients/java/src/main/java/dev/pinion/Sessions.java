package dev.pinion;

import com.google.gson.JsonObject;
import java.util.List;

/** The sessions of a server. To open one, give its id to {@link ConnectBuilder#session}. */
public final class Sessions {
  public record Summary(
      String id, @Nullable String name, String firstMessage, String created, String modified, boolean isRunning) {}

  /** {@code nextCursor} is there when more pages follow. */
  public record Page(List<Summary> sessions, @Nullable String nextCursor) {}

  private final Endpoint endpoint;

  Sessions(Endpoint endpoint) {
    this.endpoint = endpoint;
  }

  /** Gives the new session's id. */
  public String create(@Nullable String name, @Nullable String model) {
    byte[] body = Json.encode(Json.object("name", name, "model", model));
    return Json.text(endpoint.call(endpoint.post("/v1/sessions", body), false).response(), "id");
  }

  /** One page, the newest first. The first has no cursor. */
  public Page list(int limit, @Nullable String cursor) {
    String query = "?limit=" + limit + (cursor == null ? "" : "&cursor=" + Endpoint.escape(cursor));
    JsonObject page = endpoint.call(endpoint.request("/v1/sessions" + query), true).response();
    return Json.WIRE.fromJson(page, Page.class);
  }

  public void delete(String id) {
    endpoint.call(endpoint.request(Endpoint.sessionPath(id)).DELETE(), false);
  }
}
