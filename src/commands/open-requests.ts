import { onAbort } from "../base/abort.ts";
import { MAX_TIMER_MS } from "../base/limits.ts";

export type Outcome<Answer> = { answer: Answer } | { ended: "timeout" | "aborted" | "disconnected" };

/** What the agent has asked of its client and not yet heard back about. Each request ends exactly once. */
export class OpenRequests<Request extends { id: string }, Answer> {
  readonly #open = new Map<string, { request: Request; end(outcome: Outcome<Answer>): void }>();
  readonly #send: (request: Request) => void;
  readonly #onEnd: (id: string, outcome: Outcome<Answer>) => void;
  #disconnected = false;

  constructor(send: (request: Request) => void, onEnd: (id: string, outcome: Outcome<Answer>) => void) {
    this.#send = send;
    this.#onEnd = onEnd;
  }

  ask(request: Request, timeoutMs?: number, signal?: AbortSignal): Promise<Outcome<Answer>> {
    if (this.#disconnected) return Promise.resolve({ ended: "disconnected" });
    if (signal?.aborted) return Promise.resolve({ ended: "aborted" });
    return new Promise((resolve) => {
      const end = (outcome: Outcome<Answer>): void => {
        this.#open.delete(request.id);
        clearTimeout(timer);
        stopListening();
        this.#onEnd(request.id, outcome);
        resolve(outcome);
      };
      const timer = timeoutMs ? setTimeout(end, Math.min(timeoutMs, MAX_TIMER_MS), { ended: "timeout" }) : undefined;
      const stopListening = onAbort(signal, () => end({ ended: "aborted" }));
      this.#open.set(request.id, { request, end });
      this.#send(request);
    });
  }

  get(id: string): Request | undefined {
    return this.#open.get(id)?.request;
  }

  list(): Request[] {
    return [...this.#open.values()].map(({ request }) => request);
  }

  /** Returns whether the request was still open. */
  answer(id: string, answer: Answer): boolean {
    const open = this.#open.get(id);
    open?.end({ answer });
    return open !== undefined;
  }

  abortAll(): void {
    for (const { end } of [...this.#open.values()]) end({ ended: "aborted" });
  }

  /** Ends the open requests, and every later one at once. */
  disconnect(): void {
    this.#disconnected = true;
    for (const { end } of [...this.#open.values()]) end({ ended: "disconnected" });
  }
}
