import { onAbort } from "../base/async/abort.ts";
import { MAX_TIMER_MS } from "../base/limits.ts";

export type Outcome<Answer> = { answer: Answer } | { ended: "timeout" | "aborted" | "disconnected" };

/** A request as another process needs it, to ask it again unnoticed. */
export interface KeptRequest<Request, Answer> {
  request: Request;
  /** The tool call that it is about. */
  subject?: string;
  askedAt: number;
  answer?: Answer;
}

/** What the agent has asked of its client and not yet heard back about. Each request ends exactly once. */
export class OpenRequests<Request extends { id: string }, Answer> {
  /** Names the tool call that a new request is about. Answers about a call are kept until `forget`. */
  subjectOf: ((request: Request) => string | undefined) | undefined;
  readonly #open = new Map<string, { request: Request; end(outcome: Outcome<Answer>): void }>();
  readonly #kept = new Set<KeptRequest<Request, Answer>>();
  /** Those of an earlier process that have not been asked again. */
  readonly #inherited = new Set<KeptRequest<Request, Answer>>();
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
    const subject = this.subjectOf?.(request);
    const earlier = this.#claim(request, subject);
    if (earlier?.answer) return Promise.resolve({ answer: earlier.answer });
    const kept = earlier ?? { request, subject, askedAt: Date.now() };
    const leftMs = timeoutMs && Math.max(1, timeoutMs - (Date.now() - kept.askedAt));
    return new Promise((resolve) => {
      const end = this.#hold(kept, (outcome) => {
        clearTimeout(timer);
        stopListening();
        resolve(outcome);
      });
      const timer = leftMs ? setTimeout(end, Math.min(leftMs, MAX_TIMER_MS), { ended: "timeout" }) : undefined;
      const stopListening = onAbort(signal, () => end({ ended: "aborted" }));
      if (!earlier) this.#send(request);
    });
  }

  /** The open requests, and the answers that a repeat of the present turn would ask for. */
  get kept(): KeptRequest<Request, Answer>[] {
    return [...this.#kept];
  }

  /** Opens an earlier process's requests. Asking one of them again joins it, under its old id. */
  inherit(requests: KeptRequest<Request, Answer>[]): void {
    for (const kept of requests) {
      this.#inherited.add(kept);
      if (kept.answer) this.#kept.add(kept);
      else this.#hold(kept);
    }
  }

  /** Drops the kept answers, and ends the inherited requests that nobody has asked again. */
  forget(): void {
    for (const { request } of this.#inherited) this.#open.get(request.id)?.end({ ended: "aborted" });
    this.#inherited.clear();
    for (const kept of this.#kept) if (kept.answer) this.#kept.delete(kept);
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

  /** Opens the request, and returns the function that ends it. */
  #hold(
    kept: KeptRequest<Request, Answer>,
    then?: (outcome: Outcome<Answer>) => void,
  ): (outcome: Outcome<Answer>) => void {
    const { request } = kept;
    const end = (outcome: Outcome<Answer>): void => {
      this.#open.delete(request.id);
      if ("answer" in outcome) kept.answer = outcome.answer;
      else this.#inherited.delete(kept);
      if (!kept.answer || kept.subject === undefined) this.#kept.delete(kept);
      this.#onEnd(request.id, outcome);
      then?.(outcome);
    };
    this.#kept.add(kept);
    this.#open.set(request.id, { request, end });
    return end;
  }

  #claim(request: Request, subject: string | undefined): KeptRequest<Request, Answer> | undefined {
    // The message already holds an approval's arguments, and its diff may have changed with the file.
    const textOf = (one: Request): string => JSON.stringify({ ...one, id: undefined, approval: undefined });
    for (const kept of this.#inherited) {
      if (kept.subject !== subject || textOf(kept.request) !== textOf(request)) continue;
      this.#inherited.delete(kept);
      return kept;
    }
    return undefined;
  }
}
