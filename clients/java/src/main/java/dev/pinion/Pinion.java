package dev.pinion;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import dev.pinion.Protocol.Event;
import dev.pinion.Protocol.RunResult;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * One agent, which is a child process or a session on a server. Any thread may call it.
 *
 * <pre>{@code
 * try (var agent = Pinion.spawn().model("sonnet:high").start()) {
 *   System.out.println(agent.run("Explain this folder.").text());
 * }
 * }</pre>
 */
public final class Pinion extends Commands implements AutoCloseable {
  /** Closing it removes a listener. */
  public interface Subscription extends AutoCloseable {
    @Override
    void close();
  }

  private final Connection connection;

  Pinion(Connection connection) {
    this.connection = connection;
  }

  /** Prepares to start {@code pinion --mode rpc}. */
  public static SpawnBuilder spawn() {
    return new SpawnBuilder();
  }

  /** Prepares to use {@code pinion serve}, at its address or at the link that it prints. */
  public static ConnectBuilder connect(String url) {
    return new ConnectBuilder(url);
  }

  /** As {@link #run(Prompt)}, with no limits. */
  public RunResult run(String message) {
    return run(Prompt.of(message));
  }

  /**
   * Waits for a run to complete. An interrupt aborts it.
   *
   * @throws PinionException.Incomplete if it failed, was aborted or reached a limit
   */
  public RunResult run(Prompt prompt) {
    return Threads.await(runAsync(prompt));
  }

  /** As {@link #run(Prompt, Class)}, with no limits. */
  public <T extends Record> T run(String message, Class<T> output) {
    return run(Prompt.of(message), output);
  }

  /** As {@link #run(Prompt)}, for an answer in the form of a record. */
  public <T extends Record> T run(Prompt prompt, Class<T> output) {
    return Threads.await(runAsync(prompt, output));
  }

  /** As {@link #run(Prompt)}, without waiting. Cancelling the future, or its timing out, aborts the run. */
  public CompletableFuture<RunResult> runAsync(Prompt prompt) {
    return connection.run(prompt, (event, size) -> {}, result -> result);
  }

  /** As {@link #runAsync(Prompt)}, for an answer in the form of a record. */
  public <T extends Record> CompletableFuture<T> runAsync(Prompt prompt, Class<T> output) {
    return connection.run(prompt.outputSchema(output), (event, size) -> {}, result -> output(result, output));
  }

  /** Reads the output of a run whose prompt had {@link Prompt#outputSchema(Class)}. */
  public static <T extends Record> T output(RunResult result, Class<T> type) {
    if (!(result.output() instanceof JsonObject json)) throw new PinionException("The run has no output.");
    try {
      return Json.toUserType(json, type);
    } catch (RuntimeException thrown) {
      throw new PinionException("The output is no " + type.getSimpleName() + ": " + thrown.getMessage(), thrown);
    }
  }

  /** As {@link #stream(Prompt)}, with no limits. */
  public Run stream(String message) {
    return stream(Prompt.of(message));
  }

  /** Starts a run whose events can be read as they come. */
  public Run stream(Prompt prompt) {
    return new Run(connection, prompt);
  }

  /** Receives every event from now on. Listeners take turns on one thread, and may call the client. */
  public Subscription onEvent(Consumer<Event> listener) {
    return subscribe((event, record) -> listener.accept(event));
  }

  /** As {@link #onEvent}, for events as they are on the wire, with the fields that this release does not know. */
  public Subscription onRecord(Consumer<JsonObject> listener) {
    return subscribe((event, record) -> listener.accept(record.get()));
  }

  /** Offers these functions to the model, in place of those offered before. */
  public CompletableFuture<Void> registerTools(List<FunctionTool> tools) {
    List<FunctionTool> offered = List.copyOf(tools);
    return connection.send(RequestHandler.registration(offered))
        .thenRun(() -> connection.requestHandler.tools = offered)
        .whenCompleteAsync((value, failure) -> {}, Threads.POOL);
  }

  /** Sends any command as it is on the wire, and gives its response's {@code data}, or null. */
  public CompletableFuture<JsonElement> request(JsonObject command) {
    return connection.request(command.deepCopy(), JsonElement.class);
  }

  /** Ends a spawned agent, and waits until it has gone. A server's session stays, and its run goes on. */
  @Override
  public void close() {
    connection.close();
  }

  @Override
  <T> CompletableFuture<T> call(Class<T> result, String type, Object... namesAndValues) {
    return connection.request(Json.command(type, namesAndValues), result);
  }

  private Subscription subscribe(BiConsumer<Event, Supplier<JsonObject>> listener) {
    connection.listeners.add(listener);
    return () -> connection.listeners.remove(listener);
  }
}
