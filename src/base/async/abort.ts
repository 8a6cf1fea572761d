import { MAX_TIMER_MS } from "../limits.ts";

/** Calls `action` when the signal aborts, or at once if it has. Returns a function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, action: () => void): () => void {
  if (signal?.aborted) action();
  else signal?.addEventListener("abort", action, { once: true });
  return () => signal?.removeEventListener("abort", action);
}

const sharers = new WeakMap<AbortSignal, { actions: Set<() => void>; stopListening: () => void }>();

/** As `onAbort`, for a caller's signal. All share one listener, since Node takes more than ten for a leak. */
export function onSharedAbort(signal: AbortSignal | undefined, action: () => void): () => void {
  if (!signal || signal.aborted) return onAbort(signal, action);
  const actions = sharers.get(signal)?.actions ?? new Set();
  if (actions.size === 0) {
    const stopListening = onAbort(signal, () => {
      for (const each of actions) each();
    });
    sharers.set(signal, { actions, stopListening });
  }
  actions.add(action);
  return () => {
    if (actions.delete(action) && actions.size === 0) sharers.get(signal)?.stopListening();
  };
}

export function whenAborted(signal: AbortSignal): Promise<undefined> {
  return new Promise((resolve) => onAbort(signal, () => resolve(undefined)));
}

/** Waits for `work`, but no longer than `graceMs` after an abort: code from outside may ignore its signal. */
export function unlessAborted<T>(work: T | Promise<T>, signal: AbortSignal | undefined, graceMs = 0): Promise<T> {
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    const stopListening = onAbort(signal, () => {
      timer = setTimeout(reject, graceMs, new Error("The operation was aborted."));
    });
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => {
        clearTimeout(timer);
        stopListening();
      });
  });
}

/** Resolves after `ms`, or as soon as the signal aborts. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(
      () => {
        stopListening();
        resolve();
      },
      Math.min(ms, MAX_TIMER_MS),
    );
    const stopListening = onAbort(signal, () => {
      clearTimeout(timer);
      resolve();
    });
  });
}
