package dev.pinion;

import dev.pinion.Protocol.Event;
import dev.pinion.Protocol.MessageUpdateEvent;
import dev.pinion.Protocol.TextDeltaUpdate;

/** Most lines differ from the one before only in their piece of text, and the rest of such a line is not read again. */
final class DeltaReader {
  private static final String FIELD = "\"delta\":\"";
  private static final String TAIL = "\"}}";

  /** The line of {@link #last}, up to its text. */
  private String head;
  private MessageUpdateEvent last;

  /** Gives what {@link OnePassReader#event} would. */
  @Nullable Event event(String line) {
    String text = head != null && line.startsWith(head) ? plainText(line, head.length()) : null;
    if (text != null && last.assistantMessageEvent() instanceof TextDeltaUpdate before) {
      return new MessageUpdateEvent(last.usage(), new TextDeltaUpdate(before.contentIndex(), text));
    }
    Event event = OnePassReader.event(line);
    if (event instanceof MessageUpdateEvent update && update.assistantMessageEvent() instanceof TextDeltaUpdate piece) {
      int start = line.indexOf(FIELD) + FIELD.length();
      text = plainText(line, start);
      if (text != null && text.equals(piece.delta())) {
        head = line.substring(0, start);
        last = update;
      }
    }
    return event;
  }

  /** Gives null unless a text with no escapes begins at {@code start} and ends the record. */
  private static @Nullable String plainText(String line, int start) {
    int end = line.indexOf('"', start);
    boolean isPlain = end == line.length() - TAIL.length() && line.endsWith(TAIL) && line.indexOf('\\', start) < 0;
    return isPlain ? line.substring(start, end) : null;
  }
}
