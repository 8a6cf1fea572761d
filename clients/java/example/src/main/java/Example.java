import dev.pinion.Pinion;

public class Example {
  record Input(int n) {}

  public static void main(String[] args) {
    var builder = Pinion.spawn().model("sonnet:high").tool("double", "Doubles n.", Input.class, input -> input.n() * 2);
    try (Pinion agent = builder.start()) {
      System.out.println(agent.run("Double 21.").text());
    }
  }
}
