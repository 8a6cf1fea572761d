package dev.pinion;

import com.google.gson.stream.JsonReader;
import dev.pinion.Protocol.Event;
import java.io.IOException;
import java.io.StringReader;
import java.util.Map;

/** Binds an event with no tree in between, which is possible when each union's tag is its first field. */
final class OnePassReader extends JsonReader {
  private boolean hasBegunMember;

  private OnePassReader(String text) {
    super(new StringReader(text));
  }

  /** Gives null for anything but a known event in that form. */
  static @Nullable Event event(String text) {
    try {
      return Json.WIRE.getAdapter(Event.class).read(new OnePassReader(text));
    } catch (IOException | RuntimeException needsTree) {
      return null;
    }
  }

  Object member(String field, Map<String, Class<?>> members) throws IOException {
    beginObject();
    Class<?> member = nextName().equals(field) ? members.get(nextString()) : null;
    if (member == null) throw new IOException("The first field is no known tag.");
    hasBegunMember = true;
    return Json.WIRE.getAdapter(member).read(this);
  }

  @Override
  public void beginObject() throws IOException {
    if (hasBegunMember) hasBegunMember = false;
    else super.beginObject();
  }
}
