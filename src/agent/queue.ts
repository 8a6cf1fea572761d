import type { AgentMessage } from "./messages.ts";

export type QueueMode = "all" | "one-at-a-time";

/** Messages that wait for a turn. */
export class MessageQueue {
  mode: QueueMode;
  messages: AgentMessage[] = [];

  constructor(mode: QueueMode = "one-at-a-time") {
    this.mode = mode;
  }

  /** What `take` would give. */
  peek(): AgentMessage[] {
    return this.messages.slice(0, this.mode === "all" ? undefined : 1);
  }

  take(): AgentMessage[] {
    return this.messages.splice(0, this.peek().length);
  }
}
