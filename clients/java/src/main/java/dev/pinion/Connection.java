package dev.pinion;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import dev.pinion.CommandRow.Order;
import dev.pinion.Protocol.Event;
import dev.pinion.Protocol.RunResult;
import dev.pinion.Transport.Reply;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.ObjIntConsumer;
import java.util.function.Supplier;

/** Hands out replies and events, whatever carries them. A program's own code never runs on the thread that reads. */
final class Connection {
  private static final ThreadLocal<Boolean> IS_LISTENING = ThreadLocal.withInitial(() -> false);

  final RequestHandler requestHandler;
  final List<BiConsumer<Event, Supplier<JsonObject>>> listeners = new CopyOnWriteArrayList<>();
  private final Transport transport;
  private final Executor listening = Threads.serial();
  private final List<RunWatch> watches = new CopyOnWriteArrayList<>();
  private final Set<CompletableFuture<?>> waiting = ConcurrentHashMap.newKeySet();
  private final AtomicReference<PinionException> end = new AtomicReference<>();
  /** Commands wait here while a cancelled run is yet to be aborted, since that abort would end them too. */
  private CompletableFuture<?> lastTurn = CompletableFuture.completedFuture(null);

  Connection(Transport transport, @Nullable DialogHandler dialogs, boolean refusesUnknown) {
    this.transport = transport;
    requestHandler = new RequestHandler(this::send, dialogs, refusesUnknown);
  }

  /** A refusal fails the future. Its dependants run on the thread that reads. */
  CompletableFuture<Reply> send(JsonObject command) {
    var answered = failWithAgent(new CompletableFuture<Reply>());
    String type = Json.text(command, "type");
    if (CommandRow.of(type).order() != Order.IMMEDIATE) inTurn(() -> transmit(command, answered));
    else {
      transmit(command, answered);
      if (type.equals("abort") || type.equals("abort_bash")) repeatAfterWaiting(type);
    }
    return answered;
  }

  private synchronized void inTurn(Runnable step) {
    lastTurn = lastTurn.whenComplete((nothing, failure) -> step.run());
  }

  /** An abort also ends the commands that it has overtaken here. */
  private synchronized void repeatAfterWaiting(String abort) {
    if (!lastTurn.isDone()) inTurn(() -> sendNow(abort));
  }

  private CompletableFuture<Reply> sendNow(String type) {
    return transmit(Json.command(type), failWithAgent(new CompletableFuture<>()));
  }

  private CompletableFuture<Reply> transmit(JsonObject command, CompletableFuture<Reply> answered) {
    if (answered.isDone()) return answered;
    try {
      transport.send(command).whenComplete((reply, failure) -> {
        if (failure == null && Json.text(reply.response(), "success").equals("false")) {
          answered.completeExceptionally(new PinionException.Refused(Json.text(reply.response(), "error")));
        } else Threads.settle(answered, reply, failure);
      });
    } catch (PinionException unsendable) {
      answered.completeExceptionally(unsendable);
    }
    return answered;
  }

  /** Gives the response's data. */
  <T> CompletableFuture<T> request(JsonObject command, Class<T> type) {
    return send(command).handleAsync((reply, failure) -> {
      if (failure != null) throw new CompletionException(failure);
      return type == Void.class ? null : Json.WIRE.fromJson(reply.response().get("data"), type);
    }, Threads.POOL);
  }

  /** Ending the future from outside, as by {@code cancel} or {@code orTimeout}, aborts the run. */
  <T> CompletableFuture<T> run(Prompt prompt, ObjIntConsumer<Event> onEvent, Function<RunResult, T> convert) {
    var outcome = new CompletableFuture<T>();
    var watch = new RunWatch((event, size) -> {
      if (!outcome.isDone()) onEvent.accept(event, size);
    });
    watches.add(watch);
    failWithAgent(watch.result).whenComplete((result, failure) -> watches.remove(watch));
    var answered = send(prompt.command).whenComplete((reply, failure) -> {
      if (failure != null) watch.result.completeExceptionally(failure);
      else if (!Json.text(reply.response().get("data"), "disposition").equals("handled")) watch.begin(reply.position());
      else watch.fail("An extension handled the prompt, so there was no run. Use prompt() for it.");
    });

    // Listeners receive a run's events before it returns, unless one of them is what waits for it.
    boolean isFromListener = IS_LISTENING.get();
    watch.result.thenApply(convert).whenComplete((value, failure) -> {
      Executor turn = isFromListener || end.get() != null ? Runnable::run : listening;
      turn.execute(() -> Threads.POOL.execute(() -> Threads.settle(outcome, value, failure)));
    });
    outcome.whenComplete((value, failure) -> {
      if (!watch.result.isDone()) abort(watch, answered);
    });
    return outcome;
  }

  /** Until a prompt is answered, whatever is running is another caller's, and the prompt may yet be refused. */
  private synchronized void abort(RunWatch watch, CompletableFuture<?> answered) {
    CompletableFuture<Reply> none = CompletableFuture.completedFuture(null);
    boolean isAnswered = answered.isDone();
    var aborted = answered.thenCompose(reply -> watch.result.cancel(false) ? sendNow("abort") : none);
    if (isAnswered) return;
    var state = lastTurn.handle((nothing, failure) -> "get_state").thenCompose(this::sendNow);
    lastTurn = state.thenCompose(reply -> {
      if (answered.isDone()) return aborted;
      // A prompt that a later read has passed waits for a long command or a dialog, which only an abort cuts short.
      return isIdle(reply.response().get("data")) ? sendNow("abort").thenCompose(stopped -> aborted) : none;
    });
  }

  private static boolean isIdle(JsonElement state) {
    return Json.text(state, "isStreaming").equals("false") && Json.text(state, "isCompacting").equals("false");
  }

  void receive(JsonObject record, long position, int size) {
    receive(WireAdapters.member(Event.class, record), () -> record, position, size);
  }

  /** The size is that of the event's JSON. */
  void receive(Event event, Supplier<JsonObject> record, long position, int size) {
    for (var listener : listeners) listening.execute(() -> tell(listener, event, record));
    for (RunWatch watch : watches) watch.handleEvent(event, position, size);
    if (end.get() == null) requestHandler.handleEvent(event);
  }

  void leaveSession(String id) {
    for (RunWatch watch : watches) watch.leave("The client changed to another session. The run goes on in " + id + ".");
    requestHandler.cancelAll();
  }

  /** Every waiting call fails with the first reason given, and so does every later one. */
  void ended(PinionException reason) {
    if (!end.compareAndSet(null, reason)) return;
    requestHandler.cancelAll();
    for (var future : waiting) future.completeExceptionally(reason);
  }

  void close() {
    ended(new PinionException("The client is closed."));
    transport.close();
  }

  private <T> CompletableFuture<T> failWithAgent(CompletableFuture<T> future) {
    waiting.add(future);
    future.whenComplete((value, failure) -> waiting.remove(future));
    if (end.get() != null) future.completeExceptionally(end.get());
    return future;
  }

  private void tell(BiConsumer<Event, Supplier<JsonObject>> listener, Event event, Supplier<JsonObject> record) {
    IS_LISTENING.set(true);
    try {
      if (listeners.contains(listener)) listener.accept(event, record);
    } catch (RuntimeException thrown) {
      System.getLogger("dev.pinion").log(System.Logger.Level.WARNING, "A listener failed on " + event.type(), thrown);
    }
  }
}
