import { setMaxListeners } from "node:events";
import { onAbort } from "../base/async/abort.ts";
import { messageOf, PinionError } from "../base/errors.ts";
import { isRecord } from "../base/json/json.ts";
import { ensure } from "./checks.ts";
import type {
  Extension,
  ExtensionError,
  ExtensionEvent,
  ExtensionEventOf,
  ExtensionEventType,
  ExtensionResultOf,
} from "./types.ts";

/** How long a handler may take to return after an abort. It is then left to itself. */
const ABORT_GRACE_MS = 300;
const ABANDONED = Symbol("abandoned");

export interface DispatchOptions<Type extends ExtensionEventType> {
  /** Takes one handler's answer, if it gave one. Throws when it is unusable, and returns `true` to ask nobody else. */
  take?(answer: ExtensionResultOf<Type> | undefined): unknown;
  /** For a guard: a handler that fails makes the dispatch fail. */
  strict?: boolean;
  /** Hears of a handler that throws, as opposed to one whose answer is unusable. */
  onThrow?(extensionPath: string, thrown: unknown): void;
  signal?: AbortSignal;
  graceMs?: number;
}

interface DispatchHost {
  context(): unknown;
  runSignal(): AbortSignal | undefined;
  onError(error: ExtensionError): void;
}

/** Calls extensions' code. Whatever that throws is reported, and no wait for it outlasts an abort. */
export class Dispatch {
  readonly #extensions: readonly Extension[];
  readonly #host: DispatchHost;
  #interruption = unlimitedController();

  constructor(extensions: readonly Extension[], host: DispatchHost) {
    this.#extensions = extensions;
    this.#host = host;
  }

  has(type: ExtensionEventType): boolean {
    return this.#extensions.some(({ handlers }) => handlers.get(type)?.length);
  }

  /** Aborts at the next `interrupt`. */
  get interruption(): AbortSignal {
    return this.#interruption.signal;
  }

  interrupt(): void {
    const current = this.#interruption;
    this.#interruption = unlimitedController();
    current.abort();
  }

  report(extensionPath: string, event: string, thrown: unknown): void {
    this.#host.onError({ extensionPath, event, error: messageOf(thrown), stack: (thrown as Error | undefined)?.stack });
  }

  /** Tells every handler, in turn. Returns no promise when there is none: a stream has many events. */
  notify(event: ExtensionEvent, signal?: AbortSignal): Promise<void> | undefined {
    return this.has(event.type) ? this.ask(event.type, () => event, { signal }).then(() => {}) : undefined;
  }

  /** Asks each handler in turn, with the event as it then stands. Resolves to false when a wait was given up. */
  async ask<Type extends ExtensionEventType>(
    type: Type,
    event: () => ExtensionEventOf<Type>,
    { take, strict, onThrow, signal, graceMs }: DispatchOptions<Type>,
  ): Promise<boolean> {
    const handlers = this.#extensions.flatMap(({ path, handlers }) =>
      (handlers.get(type) ?? []).map((handler) => ({ path, handler })),
    );
    const signals = [signal, this.interruption, this.#host.runSignal()];
    let isComplete = true;
    for (const { path, handler } of handlers) {
      let hasAnswered = false;
      try {
        const answer = await this.wait(
          handler(event(), this.#host.context()),
          signals,
          (late) => this.report(path, type, late),
          graceMs,
        );
        hasAnswered = true;
        if (answer === ABANDONED) isComplete = false;
        else if (take?.(checked(type, answer) as ExtensionResultOf<Type>) === true) break;
      } catch (thrown) {
        this.report(path, type, thrown);
        if (!hasAnswered) onThrow?.(path, thrown);
        if (strict)
          throw new PinionError(`The extension ${path} failed in ${type}, so this did not run: ${messageOf(thrown)}`);
      }
    }
    return isComplete;
  }

  /** Waits for what a handler returned, until shortly after any of the signals. `onLate` hears of a later failure. */
  wait(
    returned: unknown,
    signals: (AbortSignal | undefined)[],
    onLate: (thrown: unknown) => void,
    graceMs: number = ABORT_GRACE_MS,
  ): unknown {
    if (typeof (returned as PromiseLike<unknown> | undefined)?.then !== "function") return returned;
    return new Promise((resolve, reject) => {
      let timer: NodeJS.Timeout | undefined;
      let fail = reject;
      const giveUp = (): void => {
        fail = onLate;
        resolve(ABANDONED);
      };
      const listening = signals.map((signal) =>
        onAbort(signal, () => {
          timer ??= setTimeout(giveUp, graceMs);
        }),
      );
      void Promise.resolve(returned)
        .then(resolve, (thrown: unknown) => fail(thrown))
        .finally(() => {
          clearTimeout(timer);
          for (const stopListening of listening) stopListening();
        });
    });
  }
}

/** A short arrow function returns its expression by chance, so only an answer that looks meant is refused. */
function checked(type: ExtensionEventType, answer: unknown): unknown {
  if (type === "before_provider_request" || isRecord(answer)) return answer;
  ensure(!Array.isArray(answer) || !type.startsWith("context"), "Return { messages }, and not the list itself.");
  return undefined;
}

function unlimitedController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}
