package dev.pinion;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The agent's process, which does not outlive its client. */
final class Child {
  /** Longer than the agent's own limit on an orderly end. */
  private static final long KILL_AFTER_MS = 6000;

  final Process process;
  final CompletableFuture<?> exited;

  Child(ProcessBuilder launch) {
    // However the JVM ends, the system closes the agent's stdin.
    launch.environment().put("PINION_STOP_ON_EOF", "1");
    try {
      process = launch.start();
    } catch (IOException thrown) {
      throw new PinionException("The agent could not start: " + thrown.getMessage()
          + ". If it is not installed, run \"npm install --global .\" in a clone of Pinion.", thrown);
    }
    // Process.onExit would depend on the common pool, which the program may have filled.
    exited = CompletableFuture.runAsync(this::waitForExit, Threads.POOL);
  }

  /** Returns when the process has gone, also on an interrupted thread. */
  void stop() {
    // Under a wrapper script, the agent is among these.
    List<ProcessHandle> descendants = process.descendants().toList();
    Threads.POOL.execute(this::closeStdin);
    exited.copy().completeOnTimeout(null, KILL_AFTER_MS, TimeUnit.MILLISECONDS).join();
    if (exited.isDone()) return;
    descendants.forEach(ProcessHandle::destroyForcibly);
    process.toHandle().destroyForcibly();
    exited.join();
  }

  private void waitForExit() {
    try {
      process.waitFor();
    } catch (InterruptedException thrown) {
      throw Threads.interrupted(thrown);
    }
  }

  /** It waits for a write that the agent is not taking. */
  private void closeStdin() {
    try {
      process.getOutputStream().close();
    } catch (IOException brokenPipe) {
      // The agent has already ended.
    }
  }
}
