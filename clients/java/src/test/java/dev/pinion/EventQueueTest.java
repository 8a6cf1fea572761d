package dev.pinion;

import static org.junit.jupiter.api.Assertions.*;

import dev.pinion.Protocol.*;
import org.junit.jupiter.api.Test;

class EventQueueTest {
  private static final int MEGABYTE = 1 << 20;

  private static Event event(int number) {
    return new MessageUpdateEvent(null, new TextDeltaUpdate(number, "text"));
  }

  @Test
  void aReaderThatIsOnlySlowLosesNothing() throws Exception {
    var queue = new EventQueue();
    int read = 0;
    for (int n = 0; n < 1000; n++) {
      queue.add(event(n), MEGABYTE);
      if (n % 100 == 0) assertEquals(event(read++), queue.take().orElseThrow());
    }
    queue.end();
    while (read < 1000) assertEquals(event(read++), queue.take().orElseThrow());
    assertTrue(queue.take().isEmpty());
  }

  @Test
  void eventsThatNobodyReadsAreDroppedAndALateReaderIsTold() {
    var queue = new EventQueue();
    for (int n = 0; n < 300; n++) queue.add(event(n), MEGABYTE);
    for (int attempt = 0; attempt < 3; attempt++) {
      assertTrue(assertThrows(PinionException.class, queue::take).getMessage().contains("none was read"));
    }
  }
}
