import type { AgentMessage } from "../agent/messages.ts";
import { contentText, type UserMessage } from "../ai/messages.ts";
import type { SessionCore } from "./core.ts";

export type Delivery = "steer" | "followUp";

export interface QueuedTexts {
  steering: string[];
  followUp: string[];
}

export interface QueuedMessage {
  delivery: Delivery;
  message: UserMessage;
}

/** The user's messages that wait for a turn. */
export class Inbox {
  readonly #core: SessionCore;
  readonly #waiting = new Map<AgentMessage, QueuedMessage & { text: string }>();

  constructor(core: SessionCore) {
    this.#core = core;
  }

  get size(): number {
    return this.#waiting.size;
  }

  texts(): QueuedTexts {
    const all = [...this.#waiting.values()];
    const of = (wanted: Delivery): string[] =>
      all.filter(({ delivery }) => delivery === wanted).map(({ text }) => text);
    return { steering: of("steer"), followUp: of("followUp") };
  }

  list(): QueuedMessage[] {
    return Array.from(this.#waiting.values(), ({ delivery, message }) => ({ delivery, message }));
  }

  add(delivery: Delivery, message: UserMessage): void {
    this.#waiting.set(message, { delivery, message, text: contentText(message.content) });
    this.#core.agent[delivery](message);
    this.#announce();
  }

  /** Notes that a message has entered the conversation. */
  delivered(message: AgentMessage): void {
    if (this.#waiting.delete(message)) this.#announce();
  }

  /** Empties both queues, and returns what was in them. */
  clear(): QueuedTexts {
    const texts = this.texts();
    this.#waiting.clear();
    this.#core.agent.clearAllQueues();
    this.#announce();
    return texts;
  }

  #announce(): void {
    const texts = this.texts();
    this.#core.jobs.setSteeringQueued(texts.steering.length > 0);
    this.#core.emit({ type: "queue_update", ...texts });
  }
}
