package dev.pinion;

import dev.pinion.Protocol.Event;
import dev.pinion.Protocol.ToolExecutionStartEvent;
import java.util.List;

/** The samples of docs/clients.md. */
final class Manual {
  static void output(Pinion agent) {
    record Review(boolean approved, @Description("One sentence each") List<String> problems) {}

    try {
      Review review = agent.run(Prompt.of("Review the diff.").maxTurns(20).maxCost(0.5), Review.class);
      System.out.println(review.problems());
    } catch (PinionException.Incomplete incomplete) {
      System.out.println(incomplete.result().status());
    }
  }

  static void events(Pinion agent) {
    try (Run run = agent.stream("Fix the failing test.")) {
      for (Event event : run) {
        if (event instanceof ToolExecutionStartEvent call && call.toolName().equals("edit")) {
          agent.steer("Keep the change small.");
        }
      }
      System.out.println(run.result().text());
    }
  }
}
