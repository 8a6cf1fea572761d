package dev.pinion;

import com.google.gson.JsonObject;
import dev.pinion.Protocol.ConfirmRequest;
import dev.pinion.Protocol.EditorRequest;
import dev.pinion.Protocol.Event;
import dev.pinion.Protocol.ExtensionUiClosedEvent;
import dev.pinion.Protocol.InputRequest;
import dev.pinion.Protocol.SelectRequest;
import dev.pinion.Protocol.ToolCancelEvent;
import dev.pinion.Protocol.ToolOutput;
import dev.pinion.Protocol.ToolRequestEvent;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.Function;

/** Answers what the agent asks of its client: tool calls and dialogs. */
final class RequestHandler {
  private final Map<String, Future<?>> working = new ConcurrentHashMap<>();
  private final Function<JsonObject, Future<?>> send;
  private final @Nullable DialogHandler dialogs;
  /** Whether what this client has no function for is refused. Otherwise it is left to the session's other clients. */
  private final boolean refusesUnknown;
  volatile List<FunctionTool> tools = List.of();

  RequestHandler(Function<JsonObject, Future<?>> send, @Nullable DialogHandler dialogs, boolean refusesUnknown) {
    this.send = send;
    this.dialogs = dialogs == null && refusesUnknown ? new DialogHandler() {} : dialogs;
    this.refusesUnknown = refusesUnknown;
  }

  static JsonObject registration(List<FunctionTool> tools) {
    return Json.command("register_tools", "tools", tools.stream().map(tool -> tool.declaration).toList());
  }

  void handleEvent(Event event) {
    if (event instanceof ToolRequestEvent request) callTool(request);
    else if (event instanceof ToolCancelEvent cancelled) cancel(cancelled.id());
    else if (event instanceof ExtensionUiClosedEvent closed) cancel(closed.id());
    else if (event instanceof ConfirmRequest request && request.approval() != null) {
      respond(request.id(), () -> dialogs.approve(request).toJson());
    } else if (event instanceof ConfirmRequest request) {
      ask(request.id(), "confirmed", () -> Optional.of(dialogs.confirm(request)));
    } else if (event instanceof SelectRequest request) {
      ask(request.id(), "value", () -> dialogs.select(request).filter(request.options()::contains));
    } else if (event instanceof InputRequest request) ask(request.id(), "value", () -> dialogs.input(request));
    else if (event instanceof EditorRequest request) ask(request.id(), "value", () -> dialogs.edit(request));
  }

  void cancelAll() {
    working.keySet().forEach(this::cancel);
  }

  private void cancel(String id) {
    Future<?> work = working.remove(id);
    if (work != null) work.cancel(true);
  }

  private void callTool(ToolRequestEvent request) {
    var tool = tools.stream().filter(each -> each.declaration.name().equals(request.toolName())).findFirst();
    if (tool.isEmpty() && !refusesUnknown) return;
    Callable<JsonObject> work = () -> {
      if (tool.isPresent()) return toResponse(tool.get().body.call(request.args()));
      throw new PinionException("The client has no function for the tool " + request.toolName() + ".");
    };
    answer("tool_response", request.id(), work,
        thrown -> Json.object("content", Threads.messageOf(thrown), "isError", true));
  }

  private static JsonObject toResponse(Object value) throws Exception {
    if (value instanceof Future<?> future) return toResponse(future.get());
    if (value instanceof ToolOutput output) {
      return Json.object("content", output.content(), "isError", output.isError());
    }
    return Json.object("content", value instanceof CharSequence ? value.toString() : Json.USER.toJson(value));
  }

  private void ask(String id, String field, Callable<Optional<?>> question) {
    respond(id, () -> question.call().map(value -> Json.object(field, value)).orElseGet(RequestHandler::cancelled));
  }

  private void respond(String id, Callable<JsonObject> work) {
    if (dialogs != null) answer("extension_ui_response", id, work, thrown -> cancelled());
  }

  private static JsonObject cancelled() {
    return Json.object("cancelled", true);
  }

  private void answer(String type, String id, Callable<JsonObject> work, Function<Throwable, JsonObject> onFailure) {
    var task = new FutureTask<Void>(() -> {
      try {
        sendIfWanted(type, id, work.call());
      } catch (Throwable thrown) {
        // A function may have left its thread interrupted, which must not hold back the answer.
        Thread.interrupted();
        // If even the failure cannot be sent, the connection is gone, and the waiting calls report that.
        sendIfWanted(type, id, onFailure.apply(thrown));
      } finally {
        working.remove(id);
      }
    }, null);
    working.put(id, task);
    Threads.POOL.execute(task);
  }

  private void sendIfWanted(String type, String id, JsonObject answer) {
    answer.addProperty("type", type);
    answer.addProperty("id", id);
    if (working.containsKey(id)) Threads.await(send.apply(answer));
  }
}
