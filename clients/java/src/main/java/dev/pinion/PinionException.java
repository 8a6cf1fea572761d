package dev.pinion;

import dev.pinion.Protocol.RunResult;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalInt;

/** Any failure of the client. One that has no subclass means that the agent, or a run's outcome, is lost. */
public sealed class PinionException extends RuntimeException {
  private static final long serialVersionUID = 1;

  PinionException(String message) {
    super(message);
  }

  PinionException(String message, Throwable cause) {
    super(message, cause);
  }

  /** The agent refused a command, or could not carry it out. */
  public static final class Refused extends PinionException {
    private static final long serialVersionUID = 1;

    Refused(String message) {
      super(message);
    }
  }

  /** A run failed, was aborted or reached a limit, and so has no answer. */
  public static final class Incomplete extends PinionException {
    private static final long serialVersionUID = 1;
    private final transient RunResult result;

    Incomplete(RunResult result) {
      super(describe(result));
      this.result = result;
    }

    /** How the run ended, and what it cost. */
    public RunResult result() {
      return result;
    }

    private static String describe(RunResult result) {
      return switch (result.status()) {
        case FAILED -> "The run failed: " + result.error();
        case ABORTED -> "The run was aborted.";
        case LIMIT -> "The run reached its limit on " + String.valueOf(result.limit()).toLowerCase(Locale.ROOT) + ".";
        default -> "The run did not complete.";
      };
    }
  }

  /** The server refused a request, or gave no answer. */
  public static final class Http extends PinionException {
    private static final long serialVersionUID = 1;
    /** Zero when no answer came. */
    final int status;
    private final Duration retryAfter;

    Http(String message, int status, @Nullable Duration retryAfter, @Nullable Throwable cause) {
      super(message, cause);
      this.status = status;
      this.retryAfter = retryAfter;
    }

    /** Empty when no answer came. */
    public OptionalInt status() {
      return status == 0 ? OptionalInt.empty() : OptionalInt.of(status);
    }

    /** How long the server asked the client to wait. */
    public Optional<Duration> retryAfter() {
      return Optional.ofNullable(retryAfter);
    }
  }
}
