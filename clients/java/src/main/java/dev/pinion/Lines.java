package dev.pinion;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.util.function.Consumer;

/** Cuts bytes into lines of UTF-8 at LF alone. The JDK's readers also cut at CR. */
final class Lines {
  private final Consumer<String> onLine;
  private ByteArrayOutputStream begun = new ByteArrayOutputStream();

  Lines(Consumer<String> onLine) {
    this.onLine = onLine;
  }

  void push(byte[] chunk, int length) {
    int start = 0;
    for (int end = lineEnd(chunk, start, length); end < length; end = lineEnd(chunk, start, length)) {
      begun.write(chunk, start, end - start);
      String line = begun.toString(UTF_8);
      // A long line's buffer is not kept.
      if (begun.size() > chunk.length) begun = new ByteArrayOutputStream();
      else begun.reset();
      onLine.accept(line);
      start = end + 1;
    }
    begun.write(chunk, start, length - start);
  }

  private static int lineEnd(byte[] chunk, int start, int length) {
    int end = start;
    while (end < length && chunk[end] != '\n') end++;
    return end;
  }
}
