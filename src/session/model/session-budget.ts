import { UsageError } from "../../base/errors.ts";
import type { SessionCore } from "../core.ts";
import { sessionStats } from "../stats.ts";
import { Budget } from "./budget.ts";

/** The budget that a session's requests are paid from: one that it shares, or a cap on all that it has ever spent. */
export class SessionBudget {
  readonly #core: SessionCore;
  readonly #shared: Budget | undefined;
  #cap: number | undefined;
  #ceiling = Infinity;
  #own: Budget | undefined;

  constructor(core: SessionCore, option: number | Budget | undefined) {
    this.#core = core;
    if (typeof option === "object") this.#shared = option;
    else if (option !== undefined) this.#cap = new Budget(option).limit;
  }

  /** In dollars. Absent with a shared budget. */
  get cap(): number | undefined {
    return this.#cap;
  }

  get shared(): Budget | undefined {
    return this.#shared;
  }

  get current(): Budget | undefined {
    if (this.#cap !== undefined && this.#own?.limit !== this.#cap)
      this.#own = new Budget(this.#cap, sessionStats(this.#core.history).cost, this.#lastCost());
    return this.#shared ?? this.#own;
  }

  /** Lowers the cap to `dollars`, if it is higher. No run can then raise it. */
  narrow(dollars: number): void {
    if (this.#shared) return;
    this.#ceiling = Math.min(dollars, this.#cap ?? dollars);
    this.#cap = this.#ceiling;
  }

  /** A run's own `budget` replaces the cap, from then on. */
  forRun(cap: number | undefined): Budget | undefined {
    if (cap !== undefined && this.#shared)
      throw new UsageError("This session shares a Budget, so a run cannot set one. Use maxCost to limit the run.");
    if (cap !== undefined) this.#cap = Math.min(cap, this.#ceiling);
    return this.current;
  }

  /** A run takes its cap before its last checks, and one that they refuse must leave the session's as it was. */
  async keepIfRefused<T>(startRun: () => Promise<T>): Promise<T> {
    const [cap, own] = [this.#cap, this.#own];
    try {
      return await startRun();
    } catch (thrown) {
      [this.#cap, this.#own] = [cap, own];
      throw thrown;
    }
  }

  #lastCost(): number {
    const replies = this.#core.agent.state.messages.filter((message) => message.role === "assistant");
    return replies.findLast(({ usage }) => usage.cost.total > 0)?.usage.cost.total ?? 0;
  }
}
