package dev.pinion;

import dev.pinion.Protocol.Event;
import dev.pinion.Protocol.RunResult;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A run in progress, whose events one thread reads. A second loop goes on from where the first stopped. */
public final class Run implements Iterable<Event>, AutoCloseable {
  private final EventQueue queue = new EventQueue();
  private final CompletableFuture<RunResult> result;
  private Optional<Event> ahead;

  Run(Connection connection, Prompt prompt) {
    result = connection.run(prompt, queue::add, completed -> completed);
    result.whenComplete((value, failure) -> queue.end());
  }

  /** Waits for each event. After the last, it throws as {@link #result} does if the run has no answer. */
  @Override
  public Iterator<Event> iterator() {
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        try {
          if (ahead == null) ahead = queue.take();
        } catch (InterruptedException thrown) {
          close();
          throw Threads.interrupted(thrown);
        }
        if (ahead.isEmpty() && !result.isCancelled()) result();
        return ahead.isPresent();
      }

      @Override
      public Event next() {
        if (!hasNext()) throw new NoSuchElementException();
        Event event = ahead.get();
        ahead = null;
        return event;
      }
    };
  }

  /**
   * Waits for the run's end.
   *
   * @throws PinionException.Incomplete if it failed, was aborted or reached a limit
   */
  public RunResult result() {
    return Threads.await(result);
  }

  /** Aborts the run, unless it has ended. */
  @Override
  public void close() {
    result.cancel(true);
  }
}
