package dev.pinion;

import dev.pinion.CommandRow.Order;
import dev.pinion.Transport.Reply;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Requests can overtake each other. This sends them so that commands take effect as they would on one stream. */
final class CommandOrder {
  private static final long LONG_AFTER_MS = 250;
  private static final long REPEAT_ABORT_MS = 100;

  private static final class Job {
    final CompletableFuture<Reply> reply = new CompletableFuture<>();
    CommandRow row;
    Supplier<Reply> send;
    /** The aborts before it. One that came late would end this command too. */
    CompletableFuture<?> aborts;
    boolean isStopped;
  }

  private final Deque<Job> waiting = new ArrayDeque<>();
  private final List<Job> longOnes = new ArrayList<>();
  private Job current;
  private CompletableFuture<?> aborts = CompletableFuture.completedFuture(null);

  /** Calls {@code send}, which waits for its reply, when it is the command's turn. */
  synchronized CompletableFuture<Reply> run(String type, Supplier<Reply> send) {
    if (type.equals("abort") || type.equals("abort_bash")) return abort(type, send);
    var job = new Job();
    job.row = CommandRow.of(type);
    if (job.row.order() == Order.IMMEDIATE) return CompletableFuture.supplyAsync(send, Threads.POOL);
    job.send = send;
    job.aborts = aborts;
    waiting.add(job);
    advance();
    return job.reply;
  }

  /** The current command may wait for a dialog, whose handler may need to read before it can answer. */
  synchronized void stepAside() {
    stepAside(current);
  }

  private synchronized void stepAside(Job job) {
    if (job == null || job != current) return;
    longOnes.add(job);
    current = null;
    advance();
  }

  private synchronized void advance() {
    Job first = waiting.peek();
    if (current != null || first == null) return;
    // A command that has been stopped has only its ending to report.
    boolean goesFirst = longOnes.isEmpty() || first.row.order() == Order.WRITE || first.isStopped;
    Job job = goesFirst
        ? first
        : waiting.stream().filter(each -> each.row.order() == Order.READ).findFirst().orElse(null);
    if (job == null || !job.aborts.isDone()) return;
    waiting.remove(job);
    current = job;
    if (job.row.order() == Order.LONG) Threads.after(LONG_AFTER_MS).execute(() -> stepAside(job));
    CompletableFuture.supplyAsync(job.send, Threads.POOL).whenCompleteAsync((reply, failure) -> {
      Threads.settle(job.reply, reply, failure);
      end(job);
    }, Threads.POOL);
  }

  private synchronized void end(Job job) {
    longOnes.remove(job);
    if (current == job) current = null;
    advance();
  }

  /** Nothing tells whether an unanswered command has arrived, so the abort is repeated until each is answered. */
  private CompletableFuture<Reply> abort(String type, Supplier<Reply> send) {
    List<Job> targets = Stream.of(Stream.ofNullable(current), longOnes.stream(), waiting.stream())
        .flatMap(jobs -> jobs)
        .filter(job -> type.equals(job.row.stoppedBy()))
        .toList();
    targets.forEach(job -> job.isStopped = true);
    advance();
    var answered = CompletableFuture.allOf(targets.stream().map(job -> job.reply).toArray(CompletableFuture<?>[]::new));
    var done = CompletableFuture.supplyAsync(() -> {
      while (!answered.isDone()) {
        send.get();
        answered.exceptionally(failure -> null).completeOnTimeout(null, REPEAT_ABORT_MS, TimeUnit.MILLISECONDS).join();
      }
      return send.get();
    }, Threads.POOL);
    aborts = CompletableFuture.allOf(aborts, done);
    aborts.whenCompleteAsync((nothing, failure) -> advance(), Threads.POOL);
    return done;
  }
}
