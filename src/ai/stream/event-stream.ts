import type { AssistantMessage, ToolCall } from "../types/messages.ts";

type BlockEvent<Type extends string, Fields = unknown> = {
  type: Type;
  contentIndex: number;
  /** The one message that is being built, not a snapshot: it may be ahead of this event. */
  partial: AssistantMessage;
} & Fields;

export type AssistantMessageEvent =
  | { type: "start"; partial: AssistantMessage }
  | BlockEvent<"text_start">
  | BlockEvent<"text_delta", { delta: string }>
  | BlockEvent<"text_end", { content: string }>
  | BlockEvent<"thinking_start">
  | BlockEvent<"thinking_delta", { delta: string }>
  | BlockEvent<"thinking_end", { content: string }>
  | BlockEvent<"toolcall_start">
  | BlockEvent<"toolcall_delta", { delta: string }>
  | BlockEvent<"toolcall_end", { toolCall: ToolCall }>
  | { type: "done"; reason: "stop" | "length" | "toolUse" | "deferred"; message: AssistantMessage }
  | { type: "error"; reason: "aborted" | "error"; error: AssistantMessage };

/** What a reader needs of a stream. Structural, so that streams from another copy of this package fit. */
export interface ReadableEvents<T, R> extends AsyncIterable<T> {
  result(): Promise<R>;
  batches?(): AsyncIterable<T[]>;
}

/** A queue with one writer and one reader, which ends in a result. */
export class EventStream<T, R = T> implements ReadableEvents<T, R> {
  #queue: T[] = [];
  #ended = false;
  #wakeReader: (() => void) | undefined;
  #wakeWriter: (() => void) | undefined;
  #reading = false;
  #resolve!: (result: R | Promise<R>) => void;
  readonly #result = new Promise<R>((resolve) => {
    this.#resolve = resolve;
  });
  readonly #isLast: (event: T) => boolean;
  readonly #resultOf: (event: T) => R;

  constructor(isLast: (event: T) => boolean, resultOf: (event: T) => R) {
    this.#isLast = isLast;
    this.#resultOf = resultOf;
  }

  push(event: T): void {
    if (this.#ended) return;
    this.#queue.push(event);
    if (this.#isLast(event)) this.end(this.#resultOf(event));
    else this.#wake();
  }

  end(result?: R | Promise<R>): void {
    this.#ended = true;
    if (result !== undefined) this.#resolve(result);
    this.#wake();
  }

  result(): Promise<R> {
    return this.#result;
  }

  /** For the writer: a promise to wait on while a reader is behind, so that a slow reader slows the source. */
  drained(): Promise<void> | undefined {
    if (!this.#reading || this.#queue.length === 0) return undefined;
    return new Promise((resolve) => {
      this.#wakeWriter = resolve;
    });
  }

  /** All the events that are ready, at once. That costs one promise per network chunk, not one per event. */
  async *batches(): AsyncGenerator<T[]> {
    this.#reading = true;
    try {
      while (this.#queue.length > 0 || !this.#ended) {
        if (this.#queue.length === 0) {
          await new Promise<void>((resolve) => {
            this.#wakeReader = resolve;
          });
          continue;
        }
        const batch = this.#queue;
        this.#queue = [];
        this.#wakeWriter?.();
        yield batch;
      }
    } finally {
      this.#reading = false;
      this.#wakeWriter?.();
    }
  }

  async *[Symbol.asyncIterator](): AsyncIterator<T> {
    for await (const batch of this.batches()) yield* batch;
  }

  #wake(): void {
    this.#wakeReader?.();
    this.#wakeReader = undefined;
  }
}

type LastEvent = Extract<AssistantMessageEvent, { type: "done" | "error" }>;

export class AssistantMessageEventStream extends EventStream<AssistantMessageEvent, AssistantMessage> {
  constructor() {
    super(
      (event) => event.type === "done" || event.type === "error",
      (event) => {
        const last = event as LastEvent;
        return last.type === "done" ? last.message : last.error;
      },
    );
  }
}

export function createAssistantMessageEventStream(): AssistantMessageEventStream {
  return new AssistantMessageEventStream();
}

/** The events in batches, from a stream that may offer them only one by one. */
export function batchesOf<T>(events: ReadableEvents<T, unknown>): AsyncIterable<T[]> {
  async function* singly(): AsyncGenerator<T[]> {
    for await (const event of events) yield [event];
  }
  return events.batches?.() ?? singly();
}
