import { pause } from "../../base/async/abort.ts";
import { CommandQueue } from "../../protocol/command-queue.ts";
import type { Ordering } from "../../protocol/order.ts";
import { COMMAND_TRAITS } from "./command-traits.ts";

const REPEAT_ABORT_MS = 100;
const ABORTS = ["abort", "abort_bash"];

interface PendingCommand {
  stoppedBy: Ordering["stoppedBy"];
  stopping: AbortController;
}

/** Requests can overtake each other. This sends them so that commands take effect as they would on one stream. */
export class CommandOrder {
  readonly #queue = new CommandQueue();
  readonly #unanswered = new Map<PendingCommand, Promise<unknown>>();
  /** Later commands wait for this, or an abort that came late would end them too. */
  #aborts: Promise<unknown> = Promise.resolve();

  /** Calls `send` when it is the command's turn. The turn lasts until its promise settles. */
  run<T>(type: string, send: () => Promise<T>): Promise<T> {
    const { order = "write", stoppedBy } = COMMAND_TRAITS.get(type) ?? {};
    if (ABORTS.includes(type)) return this.#abort(type, send);
    if (order === "immediate") return send();
    const job = { stoppedBy, stopping: new AbortController() };
    const answered = this.#aborts
      .then(() => this.#queue.turn(order, job.stopping.signal))
      .then((endTurn) => send().finally(endTurn))
      .finally(() => this.#unanswered.delete(job));
    this.#unanswered.set(job, answered);
    return answered;
  }

  /** The current command may wait for a dialog, whose handler may need to read before it can answer. */
  markLongRunning(): void {
    this.#queue.markLongRunning();
  }

  /** Nothing tells whether an unanswered command has arrived, so the abort is repeated until each is answered. */
  #abort<T>(type: string, send: () => Promise<T>): Promise<T> {
    const targets = [...this.#unanswered].filter(([{ stoppedBy }]) => stoppedBy === type);
    const answered = new AbortController();
    for (const [{ stopping }] of targets) stopping.abort();
    void Promise.allSettled(targets.map(([, answer]) => answer)).then(() => answered.abort());
    const repeat = async (): Promise<T> => {
      while (targets.length > 0 && !answered.signal.aborted) {
        await send();
        await pause(REPEAT_ABORT_MS, answered.signal);
      }
      return send();
    };
    const done = repeat();
    this.#aborts = Promise.allSettled([this.#aborts, done]).then(() => {});
    return done;
  }
}
