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
    if (this.#cap !== undefined) this.#own = this.#withCap(this.#cap);
    return this.#shared ?? this.#own;
  }

  /** Lowers the cap to `dollars`, if it is higher. No run can then raise it. */
  narrow(dollars: number): void {
    if (this.#shared) return;
    this.#ceiling = Math.min(dollars, this.#cap ?? dollars);
    this.#cap = this.#ceiling;
  }

  /** The budget that a run with this `cap` of its own would have. It changes nothing, since the run may be refused. */
  forRun(cap: number | undefined): Budget | undefined {
    if (cap === undefined) return this.current;
    if (this.#shared)
      throw new UsageError("This session shares a Budget, so a run cannot set one. Use maxCost to limit the run.");
    return this.#withCap(Math.min(cap, this.#ceiling));
  }

  /** An accepted run's own `cap` replaces the session's, from then on. */
  accept(cap: number | undefined): Budget | undefined {
    if (cap !== undefined && !this.#shared) this.#cap = Math.min(cap, this.#ceiling);
    return this.current;
  }

  #withCap(cap: number): Budget {
    return this.#own?.limit === cap
      ? this.#own
      : new Budget(cap, sessionStats(this.#core.history).cost, this.#lastCost());
  }

  #lastCost(): number {
    const replies = this.#core.agent.state.messages.filter((message) => message.role === "assistant");
    return replies.findLast(({ usage }) => usage.cost.total > 0)?.usage.cost.total ?? 0;
  }
}
