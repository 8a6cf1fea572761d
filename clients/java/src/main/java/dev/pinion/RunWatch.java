package dev.pinion;

import dev.pinion.Protocol.AgentSettledEvent;
import dev.pinion.Protocol.Event;
import dev.pinion.Protocol.LastRun;
import dev.pinion.Protocol.RunResult;
import dev.pinion.Protocol.RunStatus;
import dev.pinion.Protocol.SnapshotEvent;
import dev.pinion.Protocol.Unknown;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.ObjIntConsumer;

/** Picks one run out of a session's events: those after a position, up to the first {@code agent_settled}. */
final class RunWatch {
  private record ReceivedEvent(Event event, long position, int size) {}

  final CompletableFuture<RunResult> result = new CompletableFuture<>();
  private final ObjIntConsumer<Event> onEvent;
  /** Events can overtake the response that says where the run begins. */
  private final List<ReceivedEvent> early = new ArrayList<>();
  private boolean hasBegun;
  private long after;

  RunWatch(ObjIntConsumer<Event> onEvent) {
    this.onEvent = onEvent;
  }

  synchronized void begin(long position) {
    hasBegun = true;
    after = position;
    early.forEach(received -> handleEvent(received.event, received.position, received.size));
    early.clear();
  }

  synchronized void handleEvent(Event event, long position, int size) {
    if (!hasBegun) early.add(new ReceivedEvent(event, position, size));
    else if (position > after && !result.isDone()) take(event, size);
  }

  /** The events now come from another session. A run that has yet to begin will begin there. */
  synchronized void leave(String reason) {
    early.clear();
    if (hasBegun) fail(reason);
  }

  void fail(String reason) {
    result.completeExceptionally(new PinionException(reason));
  }

  private void take(Event event, int size) {
    onEvent.accept(event, size);
    if (event instanceof SnapshotEvent snapshot) bridge(snapshot);
    else if (event instanceof AgentSettledEvent settled) {
      if (settled.result().status() == RunStatus.COMPLETED) result.complete(settled.result());
      else result.completeExceptionally(new PinionException.Incomplete(settled.result()));
    } else if (event instanceof Unknown unknown && List.of("agent_settled", "snapshot").contains(unknown.type())) {
      fail("This client cannot read the agent's " + unknown.type() + ", so the run's outcome is unknown.");
    }
  }

  /** Events were missed, and the run may have ended among them. Another run's result must never stand in for it. */
  private void bridge(SnapshotEvent snapshot) {
    LastRun last = snapshot.lastRun();
    if (last != null && last.since() <= after && after < last.eventId()) {
      take(new AgentSettledEvent(last.result().status() == RunStatus.ABORTED, last.result()), 0);
    } else if (snapshot.runningSince() == null || snapshot.runningSince() > after) {
      fail("The server no longer knows how the run ended: it restarted, or later runs came while the client was away. "
          + "Read the session's messages to see how far it got.");
    }
  }
}
