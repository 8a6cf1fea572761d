package dev.pinion;

import dev.pinion.Protocol.Event;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** What a spawned agent and a server's session have in common. */
public abstract sealed class Builder<B extends Builder<B>> permits SpawnBuilder, ConnectBuilder {
  private final List<FunctionTool> tools = new ArrayList<>();
  private final List<Consumer<Event>> listeners = new ArrayList<>();
  private DialogHandler dialogs;
  String model;

  Builder() {}

  /** As for {@code --model}, such as {@code sonnet:high}. */
  public B model(String model) {
    this.model = model;
    return self();
  }

  /** Offers the model a function whose parameters are a record's components. */
  public <A extends Record> B tool(String name, String description, Class<A> arguments, FunctionTool.Body<A> body) {
    return tool(FunctionTool.of(name, description, arguments, body));
  }

  public B tool(FunctionTool tool) {
    tools.add(tool);
    return self();
  }

  /** Without a handler, every dialog is denied at once. */
  public B dialogs(DialogHandler handler) {
    dialogs = handler;
    return self();
  }

  /** As {@link Pinion#onEvent}, from the very first event. */
  public B onEvent(Consumer<Event> listener) {
    listeners.add(listener);
    return self();
  }

  /** Waits until the agent is ready, and has the tools. */
  public Pinion start() {
    Transport transport = transport();
    var connection = new Connection(transport, dialogs, ownsSession());
    var agent = new Pinion(connection);
    listeners.forEach(agent::onEvent);
    connection.requestHandler.tools = List.copyOf(tools);
    try {
      transport.open(connection);
      // Gson studies a type at its first use, which can happen while the agent starts.
      for (Class<?> type : Event.class.getPermittedSubclasses()) Json.WIRE.getAdapter(type);
      Threads.await(connection.send(tools.isEmpty() ? Json.command("get_state") : RequestHandler.registration(tools)));
      return agent;
    } catch (RuntimeException thrown) {
      agent.close();
      throw thrown;
    }
  }

  abstract B self();

  abstract Transport transport();

  /** One that only joins a session must not deny what its owner would allow. */
  abstract boolean ownsSession();
}
