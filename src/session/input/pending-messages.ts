import type { AgentMessage } from "../../agent/messages.ts";
import { contentText, type UserMessage } from "../../ai/types/messages.ts";
import type { SessionCore } from "../core.ts";
import type { Delivery } from "../hooks.ts";

export interface QueuedTexts {
  steering: string[];
  followUp: string[];
}

export interface QueuedMessage {
  delivery: Delivery;
  message: UserMessage;
}

/** The user's messages that wait for a turn. */
export class PendingMessages {
  readonly #core: SessionCore;
  readonly #waiting = new Map<AgentMessage, QueuedMessage & { text: string }>();

  constructor(core: SessionCore) {
    this.#core = core;
  }

  get size(): number {
    return this.#waiting.size;
  }

  texts(): QueuedTexts {
    return textsOf([...this.#waiting.values()]);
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

  /** Takes back what is still queued. A message that the loop has taken is on its way, and is not handed back. */
  clear(): QueuedTexts {
    const taken = this.#core.agent.takeQueuedMessages().flatMap((message) => this.#waiting.get(message) ?? []);
    for (const { message } of taken) this.#waiting.delete(message);
    this.#announce();
    return textsOf(taken);
  }

  #announce(): void {
    const texts = this.texts();
    this.#core.jobs.setSteeringQueued(texts.steering.length > 0);
    this.#core.emit({ type: "queue_update", ...texts });
  }
}

function textsOf(all: { delivery: Delivery; text: string }[]): QueuedTexts {
  const of = (wanted: Delivery): string[] => all.filter(({ delivery }) => delivery === wanted).map(({ text }) => text);
  return { steering: of("steer"), followUp: of("followUp") };
}
