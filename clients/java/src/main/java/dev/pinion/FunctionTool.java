package dev.pinion;

import com.google.gson.JsonObject;
import dev.pinion.Protocol.ClientTool;
import java.time.Duration;

/** A function of this program's that the model may call. */
public final class FunctionTool {
  /**
   * Runs on a thread of its own, which is interrupted when the answer is no longer wanted. A string goes to the model
   * as it is, a {@link Protocol.ToolOutput} as its blocks, a future as its value, and anything else as JSON. What it
   * throws becomes an error for the model.
   */
  @FunctionalInterface
  public interface Body<A> {
    Object call(A arguments) throws Exception;
  }

  final ClientTool declaration;
  final Body<JsonObject> body;

  private FunctionTool(ClientTool declaration, Body<JsonObject> body) {
    this.declaration = declaration;
    this.body = body;
  }

  /** A tool whose parameters are a record's components. */
  public static <A extends Record> FunctionTool of(String name, String description, Class<A> arguments, Body<A> body) {
    return of(name, description, Schemas.of(arguments), json -> body.call(Json.toUserType(json, arguments)));
  }

  /** A tool whose parameters are given as JSON Schema. */
  public static FunctionTool of(String name, String description, JsonObject parameters, Body<JsonObject> body) {
    return new FunctionTool(new ClientTool(name, description, parameters, null), body);
  }

  /** The same tool, for which the agent waits this long, and not ten minutes. */
  public FunctionTool withTimeout(Duration timeout) {
    double milliseconds = timeout.toMillis();
    return new FunctionTool(
        new ClientTool(declaration.name(), declaration.description(), declaration.parameters(), milliseconds), body);
  }
}
