import dev.pinion.Pinion;
import dev.pinion.Protocol.MessageUpdateEvent;
import dev.pinion.Protocol.TextDeltaUpdate;
import java.nio.file.Path;
import java.util.Arrays;

public class Read {
  public static void main(String[] args) {
    String[] command = Arrays.copyOfRange(args, 1, args.length);
    try (var agent = Pinion.spawn().cwd(Path.of(args[0])).command(command).start()) {
      int deltas = 0;
      long start = System.nanoTime();
      for (var event : agent.stream("Go")) {
        if (event instanceof MessageUpdateEvent update && update.assistantMessageEvent() instanceof TextDeltaUpdate) {
          deltas++;
        }
      }
      long nanos = System.nanoTime() - start;
      System.out.println(deltas + " " + nanos / 1e6);
    }
  }
}
