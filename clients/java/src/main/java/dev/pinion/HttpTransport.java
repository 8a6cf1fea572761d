package dev.pinion;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import dev.pinion.CommandRow.Order;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Drives one session of {@code pinion serve}, and follows it when a command replaces it. */
final class HttpTransport implements Transport {
  private static final Set<String> KEYED = Set.of("prompt", "continue", "steer", "follow_up");
  private static final Set<String> REPLACING = Set.of("new_session", "fork", "clone", "switch_session");
  private static final Set<String> DIALOG_METHODS = Set.of("select", "confirm", "input", "editor");

  private record Session(String id, EventStream stream) {}

  private final Endpoint endpoint;
  private final String firstId;
  private final boolean wantsSnapshot;
  private final CommandOrder order = new CommandOrder();
  /** The open dialogs and tool calls, by id. A server sends them again after a snapshot. */
  private final Map<String, JsonObject> seen = new ConcurrentHashMap<>();
  private Connection connection;
  private volatile Session session;
  private boolean isClosed;

  HttpTransport(Endpoint endpoint, String sessionId, boolean wantsSnapshot) {
    this.endpoint = endpoint;
    firstId = sessionId;
    this.wantsSnapshot = wantsSnapshot;
  }

  @Override
  public void open(Connection connection) {
    this.connection = connection;
    watch(firstId);
  }

  @Override
  public CompletableFuture<Reply> send(JsonObject command) {
    String type = Json.text(command, "type");
    byte[] body = Json.encode(command);
    return order.run(type, () -> {
      Reply reply = post(type, body);
      String next = REPLACING.contains(type) ? Json.text(reply.response().get("data"), "sessionId") : "";
      if (!next.isEmpty() && !next.equals(session.id)) moveTo(next);
      return reply;
    });
  }

  @Override
  public synchronized void close() {
    isClosed = true;
    endpoint.close();
    if (session != null) session.stream.close();
  }

  private Reply post(String type, byte[] body) {
    Session target = session;
    // The events that the command causes must not come before the stream is there to carry them.
    Threads.await(target.stream.opened);
    var request = endpoint.post(Endpoint.sessionPath(target.id) + "/commands", body);
    if (KEYED.contains(type)) request.header("Idempotency-Key", UUID.randomUUID().toString());
    Order kind = CommandRow.of(type).order();
    boolean isIdempotent =
        kind == Order.READ || kind == Order.IMMEDIATE || type.startsWith("set_") || type.equals("register_tools");
    return endpoint.call(request, isIdempotent || KEYED.contains(type));
  }

  private synchronized void watch(String id) {
    if (isClosed) return;
    var stream = new EventStream(endpoint, id, wantsSnapshot, this::handleEvent);
    session = new Session(id, stream);
    Threads.POOL.execute(() -> stream.follow(failure -> {
      connection.ended(failure);
      close();
    }));
  }

  private void moveTo(String id) {
    session.stream.close();
    seen.clear();
    connection.leaveSession(session.id);
    watch(id);
    Threads.await(session.stream.opened);
    // A session that switch_session found may never have had them.
    List<FunctionTool> tools = connection.requestHandler.tools;
    if (!tools.isEmpty()) post("register_tools", Json.encode(RequestHandler.registration(tools)));
  }

  private void handleEvent(JsonObject event, long position, int size) {
    String type = Json.text(event, "type");
    boolean isDialog = type.equals("extension_ui_request") && DIALOG_METHODS.contains(Json.text(event, "method"));
    if ((isDialog || type.equals("tool_request")) && seen.putIfAbsent(Json.text(event, "id"), event) != null) return;
    if (isDialog) order.stepAside();
    switch (type) {
      case "tool_cancel", "extension_ui_closed" -> seen.remove(Json.text(event, "id"));
      case "tool_execution_end" -> seen.values().removeIf(request -> isSame("toolCallId", request, event));
      case "snapshot" -> endStaleRequests(event.getAsJsonArray("runningTools"), position);
      default -> {}
    }
    connection.receive(event, position, size);
  }

  /** The events that ended them were among those that a snapshot replaces. */
  private void endStaleRequests(JsonArray runningTools, long position) {
    seen.forEach((id, request) -> {
      if (request.has("toolCallId")) {
        if (lacks(runningTools, "toolCallId", request)) handleEvent(Json.command("tool_cancel", "id", id), position, 0);
        return;
      }
      connection.request(Json.command("get_dialogs"), JsonObject.class).thenAccept(open -> {
        if (seen.containsKey(id) && lacks(open.getAsJsonArray("dialogs"), "id", request)) {
          handleEvent(Json.command("extension_ui_closed", "id", id), position, 0);
        }
      });
    });
  }

  private static boolean lacks(JsonArray list, String key, JsonObject request) {
    return list.asList().stream().noneMatch(each -> isSame(key, each, request));
  }

  private static boolean isSame(String key, JsonElement one, JsonElement other) {
    return Json.text(one, key).equals(Json.text(other, key));
  }
}
