import type { Order } from "./order.ts";

/** A long command that ends within this time is seen by the read sent straight after it. */
const LONG_AFTER_MS = 250;

interface QueuedCommand {
  order: Order;
  signal: AbortSignal | undefined;
  begin(end: () => void): void;
}

/** Runs commands one at a time, in order, except that some may run beside a long-running one. */
export class CommandQueue {
  readonly #waiting: QueuedCommand[] = [];
  readonly #long = new Set<QueuedCommand>();
  #current: QueuedCommand | undefined;

  /** Resolves when the command may begin, to the function that ends its turn. */
  turn(order: Order, signal?: AbortSignal): Promise<() => void> {
    return new Promise((begin) => {
      this.#waiting.push({ order, signal, begin });
      this.#advance();
    });
  }

  /** Treats the current command as a long one from now on. */
  markLongRunning(): void {
    if (this.#current) this.#long.add(this.#current);
    this.#current = undefined;
    this.#advance();
  }

  #advance(): void {
    if (this.#current) return;
    const index = this.#nextIndex();
    if (index === -1) return;
    const turn = (index === 0 ? this.#waiting.shift() : this.#waiting.splice(index, 1)[0]) as QueuedCommand;
    this.#current = turn;
    const timer =
      turn.order === "long"
        ? setTimeout(() => this.#current === turn && this.markLongRunning(), LONG_AFTER_MS)
        : undefined;
    turn.begin(() => {
      clearTimeout(timer);
      this.#long.delete(turn);
      if (this.#current === turn) this.#current = undefined;
      this.#advance();
    });
  }

  #nextIndex(): number {
    const first = this.#waiting[0];
    if (!first) return -1;
    // A command that has been stopped has only its ending to report.
    if (this.#long.size === 0 || first.order === "write" || first.signal?.aborted) return 0;
    return this.#waiting.findIndex(({ order }) => order === "read");
  }
}
