package dev.pinion;

import static org.junit.jupiter.api.Assertions.*;

import com.google.gson.JsonObject;
import dev.pinion.Protocol.*;
import dev.pinion.ScenariosTest.N;
import dev.pinion.ScenariosTest.Output;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import java.util.concurrent.*;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What is particular to Java. Each test borrows a scenario's model and server. */
@Timeout(120)
class ClientTest {
  @ParameterizedTest
  @ValueSource(strings = {"stdio", "http"})
  void commandsAreTypedAndTakeEffectInOrder(String transport) throws Exception {
    try (var stage = new Stage(transport + ": typed output"); var agent = Stage.builder(stage.next()).start()) {
      for (int n = 1; n <= 10; n++) agent.setSessionName("Name " + n);
      assertEquals("Name 10", agent.getState().get().sessionName());
      var sleep = agent.bash("sleep 600");
      agent.abortBash();
      assertTrue(sleep.get().cancelled());

      var types = new CopyOnWriteArrayList<String>();
      agent.onEvent(event -> types.add(event instanceof Unknown ? "unknown" : agent.hello().join().name() + event.type()));
      assertEquals(new Output(2, List.of("a", "b")), agent.run("Count", Output.class));
      assertTrue(types.get(types.size() - 1).endsWith("agent_settled"));
      assertFalse(types.contains("unknown"));
      assertTrue(agent.getEntries().get().entries().stream().noneMatch(Unknown.class::isInstance));
      assertThrows(PinionException.Refused.class, () -> agent.run("x".repeat(64 << 20)));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"stdio", "http"})
  void cancellingARunInterruptsItsTool(String transport) throws Exception {
    var entered = new CountDownLatch(1);
    var interrupted = new CountDownLatch(1);
    var tool = FunctionTool.of("double", "Waits.", N.class, args -> {
      entered.countDown();
      try {
        return new SynchronousQueue<String>().take();
      } finally {
        interrupted.countDown();
      }
    });
    try (var stage = new Stage(transport + ": tools with string and JSON results");
        var agent = Stage.builder(stage.next()).tool(tool).start()) {
      var settled = new CompletableFuture<RunStatus>();
      agent.onEvent(event -> {
        if (event instanceof AgentSettledEvent end) settled.complete(end.result().status());
      });
      var run = agent.runAsync(Prompt.of("Go"));
      entered.await();
      run.cancel(true);
      interrupted.await();
      assertEquals(RunStatus.ABORTED, settled.get());
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"stdio", "http"})
  void cancellingARefusedRunSparesTheOneThatIsGoing(String transport) throws Exception {
    try (var stage = new Stage(transport + ": abort"); var agent = Stage.builder(stage.next()).start()) {
      Run going = agent.stream("Go");
      for (Event event : going) if (event instanceof MessageUpdateEvent) break;
      agent.stream("Closed").close();
      Thread.currentThread().interrupt();
      assertThrows(PinionException.class, () -> agent.run("Interrupted"));
      Thread.interrupted();
      assertThrows(PinionException.Refused.class, () -> agent.run("Too soon"));
      assertTrue(agent.getState().get().isStreaming());
      going.close();
      assertEquals("Whole", agent.run("Again").text());
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"stdio", "http"})
  void aRunThatIsCancelledWhileItWaitsNeverAsksTheModel(String transport) throws Exception {
    try (var stage = new Stage(transport + ": a run"); var agent = Stage.builder(stage.next()).start()) {
      agent.bash("sleep 600");
      agent.stream("Closed").close();
      agent.getState().get();
      agent.abortBash();
      assertEquals("Hello", agent.run("Go").text());
    }
  }

  @Test
  void theRunAfterOneThatWasCancelledInADialogCompletes(@TempDir Path folder) throws Exception {
    Path extension = Files.writeString(folder.resolve("ask.ts"), """
        export default (pi) => pi.on("input", async (e, ctx) => { if (e.text == "Ask") await ctx.ui.confirm("?", "") })""");
    var neverAnswers = new DialogHandler() {
      @Override
      public boolean confirm(ConfirmRequest request) throws InterruptedException {
        return new SynchronousQueue<Boolean>().take();
      }
    };
    try (var stage = new Stage("stdio: a run")) {
      var builder = ((SpawnBuilder) Stage.builder(stage.next())).args("--extension", extension.toString());
      try (var agent = builder.dialogs(neverAnswers).start()) {
        agent.stream("Ask").close();
        assertEquals("Hello", agent.run("Go").text());
      }
    }
  }

  @Test
  void aServersSessionsAreListedJoinedAndDeleted() throws Exception {
    try (var stage = new Stage("http: a run")) {
      JsonObject address = stage.next().getAsJsonObject("connect");
      var server = Pinion.connect(Json.text(address, "url") + "/#token=" + Json.text(address, "token"));
      String id = server.sessions().create("Audit", null);
      assertEquals("Audit", server.sessions().list(10, null).sessions().get(0).name());
      var first = new CompletableFuture<Event>();
      try (var agent = server.session(id).snapshot().onEvent(first::complete).start()) {
        assertInstanceOf(SnapshotEvent.class, first.get());
        assertEquals("Hello", agent.run("Go").text());
      }
      server.sessions().delete(id);
      assertEquals(404, assertThrows(PinionException.Http.class, server::start).status().getAsInt());
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"stdio, killed", "stdio, forgotten", "http, forgotten"})
  void nothingOutlivesAProgramThatNeverClosed(String how) throws Exception {
    try (var stage = new Stage(how.split(",")[0] + ": abort")) {
      String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
      String classes = System.getProperty("java.class.path");
      Process program = new ProcessBuilder(java, "-cp", classes, Careless.class.getName(), stage.next().toString()).start();
      assertEquals("running", program.inputReader().readLine());
      List<ProcessHandle> agents = program.children().toList();
      assertEquals(how.startsWith("stdio") ? 1 : 0, agents.size());
      if (how.endsWith("killed")) program.destroyForcibly();
      else program.getOutputStream().close();
      program.waitFor();
      // An orphan that has ended may stay a zombie, which has no command.
      for (var agent : agents) while (agent.info().command().isPresent()) Thread.sleep(20);
    }
  }

  static final class Careless {
    public static void main(String[] args) throws Exception {
      for (Event event : Stage.builder(Json.decode(args[0])).start().stream("Go")) {
        if (event instanceof MessageUpdateEvent) break;
      }
      System.out.println("running");
      System.in.read();
    }
  }
}
