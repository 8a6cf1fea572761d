package dev.pinion;

import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** How to start an agent as a child process. */
public final class SpawnBuilder extends Builder<SpawnBuilder> {
  private static final boolean IS_WINDOWS = System.getProperty("os.name").startsWith("Windows");

  private final List<String> args = new ArrayList<>();
  private final Map<String, String> env = new HashMap<>();
  private List<String> command = List.of(IS_WINDOWS ? "pinion.cmd" : "pinion");
  private Path cwd;

  SpawnBuilder() {}

  /** A program and its first arguments, in place of the {@code pinion} on the PATH. */
  public SpawnBuilder command(String... command) {
    if (command.length == 0) throw new IllegalArgumentException("The command must name a program.");
    this.command = List.of(command);
    return this;
  }

  /** Adds flags, such as {@code --no-session}. */
  public SpawnBuilder args(String... args) {
    this.args.addAll(List.of(args));
    return this;
  }

  public SpawnBuilder cwd(Path cwd) {
    this.cwd = cwd;
    return this;
  }

  /** Adds a variable to those that the agent inherits. */
  public SpawnBuilder env(String name, String value) {
    env.put(name, value);
    return this;
  }

  @Override
  SpawnBuilder self() {
    return this;
  }

  @Override
  boolean ownsSession() {
    return true;
  }

  @Override
  Transport transport() {
    if (cwd != null && !Files.isDirectory(cwd)) {
      throw new PinionException("The agent's folder " + cwd + " does not exist.");
    }
    var line = new ArrayList<>(command);
    line.addAll(List.of("--mode", "rpc"));
    if (model != null) line.addAll(List.of("--model", model));
    line.addAll(args);
    line.forEach(word -> requirePassable(word, "An argument of the agent's"));
    env.forEach((name, value) -> requirePassable(name + value, "The variable " + name));
    var launch = new ProcessBuilder(line).directory(cwd == null ? null : cwd.toFile());
    launch.environment().putAll(env);
    return new ProcessTransport(launch);
  }

  /** The JVM would pass a question mark for each character that the locale lacks. */
  private static void requirePassable(String text, String what) {
    Charset charset = Charset.forName(System.getProperty("native.encoding"));
    if (IS_WINDOWS || charset.newEncoder().canEncode(text)) return;
    throw new PinionException(what + " has a character that " + charset + " lacks. Start Java with LC_ALL=C.UTF-8.");
  }
}
