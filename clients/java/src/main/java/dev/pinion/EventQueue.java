package dev.pinion;

import dev.pinion.Protocol.Event;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;

/** Keeps events for one reader. It never blocks the transport, or a call from the reader's loop would never return. */
final class EventQueue {
  /** How much may arrive while not one event is read. A reader that is only slow never reaches it. */
  private static final long MAX_IDLE_BYTES = 256L << 20;
  private static final int BYTES_PER_EVENT = 512;

  /** An empty element marks the end. */
  private final BlockingQueue<Optional<Event>> queue = new LinkedBlockingQueue<>();
  private final AtomicLong idleBytes = new AtomicLong();
  private volatile boolean isDropping;

  void add(Event event, int size) {
    if (isDropping) return;
    if (idleBytes.getAndAdd((long) size + BYTES_PER_EVENT) <= MAX_IDLE_BYTES) queue.add(Optional.of(event));
    else {
      isDropping = true;
      queue.clear();
      end();
    }
  }

  void end() {
    queue.add(Optional.empty());
  }

  /** Waits for the next event. Empty at the end. */
  Optional<Event> take() throws InterruptedException {
    idleBytes.set(0);
    Optional<Event> next = isDropping ? Optional.empty() : queue.take();
    if (!isDropping) return next;
    throw new PinionException("256 MB of events came while none was read, so they were dropped. "
        + "For a result alone, use run().");
  }
}
