package dev.pinion;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import dev.pinion.Protocol.Event;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** Speaks to {@code pinion --mode rpc} through its pipes. */
final class ProcessTransport implements Transport {
  private static final int CHUNK = 64 * 1024;
  private static final int KEPT_STDERR_CHARACTERS = 64 * 1024;
  /** A grandchild that inherited the pipes must not hide the agent's death. */
  private static final long LAST_OUTPUT_MS = 500;

  private interface Pump {
    void run() throws IOException;
  }

  private final Child child;
  private final Executor writing = Threads.serial();
  private final Map<String, CompletableFuture<Reply>> pending = new ConcurrentHashMap<>();
  private final AtomicLong lastId = new AtomicLong();
  private final StringBuilder stderr = new StringBuilder();
  private final DeltaReader deltas = new DeltaReader();
  private Connection connection;
  private long position;

  ProcessTransport(ProcessBuilder launch) {
    child = new Child(launch);
  }

  @Override
  public void open(Connection connection) {
    this.connection = connection;
    var drained = CompletableFuture.allOf(pump(this::readStdout), pump(this::readStderr));
    child.exited
        .thenCompose(gone -> drained.completeOnTimeout(null, LAST_OUTPUT_MS, TimeUnit.MILLISECONDS))
        .whenCompleteAsync((nothing, failure) -> connection.ended(death()), Threads.POOL);
  }

  @Override
  public CompletableFuture<Reply> send(JsonObject command) {
    var record = new JsonObject();
    record.asMap().putAll(command.asMap());
    if (Json.text(record, "id").isEmpty()) record.addProperty("id", "req_" + lastId.incrementAndGet());
    String id = Json.text(record, "id");
    byte[] line = Json.encode(record);
    var reply = new CompletableFuture<Reply>();
    // A valid answer gets no response.
    if (CommandRow.of(Json.text(record, "type")).isAnswer()) reply.complete(new Reply(new JsonObject(), 0));
    else if (pending.putIfAbsent(id, reply) != null) {
      throw new PinionException.Refused("A command with the id " + id + " is still unanswered.");
    }
    writing.execute(() -> write(line));
    return reply;
  }

  @Override
  public void close() {
    child.stop();
  }

  private CompletableFuture<Void> pump(Pump pump) {
    return CompletableFuture.runAsync(() -> {
      try {
        pump.run();
      } catch (IOException | RuntimeException | Error thrown) {
        if (!child.process.isAlive()) return;
        connection.ended(new PinionException("The agent's output could not be read: " + thrown, thrown));
        close();
      }
    }, Threads.POOL);
  }

  private void write(byte[] line) {
    OutputStream stdin = child.process.getOutputStream();
    try {
      stdin.write(line);
      stdin.write('\n');
      stdin.flush();
    } catch (IOException brokenPipe) {
      // The agent has ended, which is reported with its cause.
    }
  }

  private void readStdout() throws IOException {
    var lines = new Lines(this::read);
    var chunk = new byte[CHUNK];
    try (var stdout = child.process.getInputStream()) {
      for (int length; (length = stdout.read(chunk)) >= 0; ) lines.push(chunk, length);
    }
  }

  private void readStderr() throws IOException {
    var chunk = new char[CHUNK];
    try (var reader = new InputStreamReader(child.process.getErrorStream(), UTF_8)) {
      for (int length; (length = reader.read(chunk)) >= 0; ) keep(new String(chunk, 0, length));
    }
  }

  private void read(String line) {
    Event event = deltas.event(line);
    if (event == null) readTree(line);
    else connection.receive(event, () -> Json.decode(line), ++position, line.length());
  }

  private void readTree(String line) {
    JsonObject record = Json.decode(line);
    // A wrapper script may print a line of its own, which is a diagnostic like any other.
    if (record == null) keep(line + "\n");
    else if (!Json.text(record, "type").equals("response")) connection.receive(record, ++position, line.length());
    else {
      var reply = pending.remove(Json.text(record, "id"));
      if (reply != null) reply.complete(new Reply(record, position));
    }
  }

  private synchronized void keep(String text) {
    stderr.append(text).delete(0, Math.max(0, stderr.length() - KEPT_STDERR_CHARACTERS));
  }

  private synchronized PinionException death() {
    return new PinionException(("The agent exited with code " + child.process.exitValue() + ".\n" + stderr).strip());
  }
}
