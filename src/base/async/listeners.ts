import { messageOf } from "../errors.ts";

declare function reportError(error: unknown): void;

export function warnOfListener(thrown: unknown): void {
  const warning = `A subscriber failed: ${messageOf(thrown)}`;
  // The client also runs in browsers, which have no `process`.
  if (globalThis.process?.emitWarning) globalThis.process.emitWarning(warning, "PinionWarning");
  else reportError(new Error(warning, { cause: thrown }));
}

/** Subscribers, called in order. One that throws or rejects is reported, and the others are still called. */
export class Listeners<Args extends unknown[]> {
  // Replaced, never changed, so that subscribing during a call does not disturb it.
  #all: readonly { call: (...args: Args) => unknown }[] = [];

  add(call: (...args: Args) => unknown): () => void {
    const listener = { call };
    this.#all = [...this.#all, listener];
    return () => {
      this.#all = this.#all.filter((other) => other !== listener);
    };
  }

  clear(): void {
    this.#all = [];
  }

  /** Calls each one without waiting for any. */
  notify(...args: Args): void {
    for (const { call } of this.#all) void guarded(call, args);
  }

  /** Waits for each one before calling the next. Returns no promise when none did: a stream has many events. */
  notifyInTurn(...args: Args): Promise<void> | undefined {
    const all = this.#all;
    const from = (first: number): Promise<void> | undefined => {
      for (let at = first; at < all.length; at++) {
        const pending = guarded(all[at]?.call, args);
        if (pending) return pending.then(() => from(at + 1));
      }
      return undefined;
    };
    return from(0);
  }
}

function guarded<Args extends unknown[]>(
  call: ((...args: Args) => unknown) | undefined,
  args: Args,
): Promise<unknown> | undefined {
  try {
    const returned = call?.(...args);
    return returned instanceof Promise ? returned.catch(warnOfListener) : undefined;
  } catch (thrown) {
    warnOfListener(thrown);
    return undefined;
  }
}
