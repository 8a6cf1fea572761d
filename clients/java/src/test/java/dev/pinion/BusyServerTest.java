package dev.pinion;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.*;

import com.sun.net.httpserver.HttpServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.junit.jupiter.api.*;

/** A server that gives each request the next of its statuses, and then succeeds. */
@Timeout(120)
class BusyServerTest {
  final Queue<Integer> commands = new ConcurrentLinkedQueue<>();
  final Queue<Integer> streams = new ConcurrentLinkedQueue<>();
  final List<String> keys = new CopyOnWriteArrayList<>();
  final CompletableFuture<Void> cut = new CompletableFuture<>();
  final CompletableFuture<String> resumedAfter = new CompletableFuture<>();
  HttpServer server;
  ConnectBuilder builder;

  @BeforeEach
  void serve() throws Exception {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
    server.setExecutor(Threads.POOL);
    server.createContext("/", exchange -> {
      exchange.getRequestBody().readAllBytes();
      boolean isStream = exchange.getRequestURI().getPath().endsWith("/events");
      int status = Objects.requireNonNullElse((isStream ? streams : commands).poll(), 200);
      String key = exchange.getRequestHeaders().getFirst("Idempotency-Key");
      if (key != null) keys.add(key);
      exchange.getResponseHeaders().add("Pinion-Event-Id", "7");
      if (status == 429 && !isStream) exchange.getResponseHeaders().add("Retry-After", "3");
      exchange.sendResponseHeaders(status, 0);
      try (var body = exchange.getResponseBody()) {
        String answer = isStream ? ": open\n\n" : "{\"type\":\"response\",\"success\":true,\"data\":{}}";
        body.write((status == 200 ? answer : "{\"error\":\"Busy.\"}").getBytes(UTF_8));
        body.flush();
        if (status != 200 || !isStream) return;
        String last = exchange.getRequestHeaders().getFirst("Last-Event-ID");
        if (last != null) resumedAfter.complete(last);
        cut.join();
      }
    });
    server.start();
    builder = Pinion.connect("http://127.0.0.1:" + server.getAddress().getPort()).session("one");
  }

  @AfterEach
  void stop() {
    cut.complete(null);
    server.stop(0);
  }

  static PinionException.Http refusal(CompletableFuture<?> call) {
    return assertInstanceOf(PinionException.Http.class, assertThrows(CompletionException.class, call::join).getCause());
  }

  @Test
  void a503IsTriedAgainWithTheSameKey() {
    try (var agent = builder.start()) {
      commands.addAll(List.of(503, 503));
      agent.steer("Go").join();
      assertEquals(Collections.nCopies(3, keys.get(0)), keys);
    }
  }

  @Test
  void a503ThatLastsAndA429FailOnlyTheirCall() {
    try (var agent = builder.reconnectTimeout(Duration.ofMillis(200)).start()) {
      commands.addAll(Collections.nCopies(100, 503));
      assertEquals(503, refusal(agent.steer("Go")).status().getAsInt());
      commands.clear();
      commands.add(429);
      assertEquals(Optional.of(Duration.ofSeconds(3)), refusal(agent.steer("Go")).retryAfter());
      agent.steer("Go").join();
    }
  }

  @Test
  void whatMayHaveTakenEffectIsNotSentTwice() {
    try (var agent = builder.start()) {
      commands.add(502);
      assertTrue(refusal(agent.bash("true")).getMessage().contains("not sent again"));
    }
  }

  @Test
  void aStreamIsResumedThrough503And429() {
    try (var agent = builder.start()) {
      streams.addAll(List.of(503, 429));
      cut.complete(null);
      assertEquals("7", resumedAfter.join());
      agent.steer("Go").join();
    }
  }
}
