import { onAbort } from "../../base/async/abort.ts";
import { MAX_TIMER_MS } from "../../base/limits.ts";

/** Aborts a request when the caller aborts, or when the model makes no progress. */
export class Watchdog {
  stalled = false;
  readonly #stopListening: () => void;
  readonly #limitMs: number;
  #timer: NodeJS.Timeout | undefined;
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;
  readonly abort = (): void => this.#controller.abort();

  /** A limit of 0 waits for ever. */
  constructor(limitMs: number, signal: AbortSignal | undefined) {
    this.#limitMs = limitMs > 0 ? limitMs : Infinity;
    this.#stopListening = onAbort(signal, this.abort);
    this.restart();
  }

  /** Starts the wait again, for at most `atMostMs` this time. */
  restart(atMostMs: number = Infinity): void {
    const waitMs = Math.min(this.#limitMs, atMostMs);
    clearTimeout(this.#timer);
    if (waitMs === Infinity) return;
    const stall = (): void => {
      this.stalled = true;
      this.abort();
    };
    this.#timer = setTimeout(stall, Math.min(waitMs, MAX_TIMER_MS));
  }

  /** Stops the clock until the next `restart`. */
  pause(): void {
    clearTimeout(this.#timer);
  }

  close(): void {
    this.pause();
    this.#stopListening();
  }
}
