package dev.pinion;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Every thread is a daemon and ends when idle, so none keeps the JVM alive or needs shutting down. */
final class Threads {
  /** Binding recurses, and a session's tree is as deep as its conversation is long. Only what is used is resident. */
  private static final long STACK_BYTES = 64 << 20;

  static final ExecutorService POOL = Executors.newCachedThreadPool(Threads::daemon);

  private Threads() {}

  /** Runs its tasks one at a time, in order. */
  static Executor serial() {
    return new ThreadPoolExecutor(0, 1, 5, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), Threads::daemon);
  }

  static Executor after(long milliseconds) {
    return CompletableFuture.delayedExecutor(milliseconds, TimeUnit.MILLISECONDS, POOL);
  }

  /** Waits, and throws a failure as itself. An interrupt cancels the future. */
  static <T> T await(Future<T> future) {
    try {
      return future.get();
    } catch (InterruptedException thrown) {
      future.cancel(true);
      throw interrupted(thrown);
    } catch (ExecutionException thrown) {
      if (thrown.getCause() instanceof RuntimeException cause) throw cause;
      throw new PinionException(thrown.getMessage(), thrown.getCause());
    }
  }

  static PinionException interrupted(InterruptedException cause) {
    Thread.currentThread().interrupt();
    return new PinionException("The thread was interrupted while it waited for the agent.", cause);
  }

  static <T> void settle(CompletableFuture<T> future, T value, @Nullable Throwable failure) {
    if (failure == null) future.complete(value);
    else future.completeExceptionally(unwrap(failure));
  }

  static Throwable unwrap(Throwable thrown) {
    boolean isWrapper = thrown instanceof CompletionException || thrown instanceof ExecutionException;
    return isWrapper && thrown.getCause() != null ? thrown.getCause() : thrown;
  }

  static String messageOf(Throwable thrown) {
    Throwable cause = unwrap(thrown);
    return cause.getMessage() == null ? cause.toString() : cause.getMessage();
  }

  private static Thread daemon(Runnable task) {
    var thread = new Thread(null, task, "pinion", STACK_BYTES);
    thread.setDaemon(true);
    return thread;
  }
}
