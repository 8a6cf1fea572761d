package dev.pinion;

import com.google.gson.JsonObject;
import java.util.concurrent.CompletableFuture;

/** Carries records. An event came after a command took effect if its position is above the reply's. */
interface Transport {
  record Reply(JsonObject response, long position) {}

  /** Events, and the news that the agent is gone, go to the connection from now on. */
  void open(Connection connection);

  /** Sends a command after those before it, without waiting. */
  CompletableFuture<Reply> send(JsonObject command);

  void close();
}
