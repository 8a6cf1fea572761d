import type { AsyncLocalStorage } from "node:async_hooks";
import type { ModelRequest, ModelStage } from "../../agent/model-stages.ts";
import type { AssistantMessage, Usage } from "../../ai/types/messages.ts";
import { hasPrice } from "../../ai/types/model.ts";
import { onAbort } from "../../base/async/abort.ts";
import { PinionError, UsageError } from "../../base/errors.ts";
import { requestTokens, unreportedUsage } from "./estimate.ts";

/** Prices add up in binary fractions, which can miss the decimal limit by a hair. */
const ROUNDING = 1e-9;

/** A sum of US dollars for model requests, which any number of sessions in one process can share. */
export class Budget {
  readonly limit: number;
  #spent: number;
  #reserved = 0;
  #underWay = 0;
  #lastCost: number;
  #waiting: (() => void)[] = [];
  /** The measurements that the running code is part of, outermost first. */
  #meters: AsyncLocalStorage<{ spent: number }[]> | undefined;
  #measuring = 0;

  /** `spent` and `lastCost`, the cost of the latest request, carry on from an earlier process. */
  constructor(limit: number, spent = 0, lastCost = 0) {
    if (!Number.isFinite(limit) || limit <= 0)
      throw new UsageError(`A budget must be a number of dollars above 0, not ${limit}.`);
    this.limit = limit;
    this.#spent = spent;
    this.#lastCost = lastCost;
  }

  get spent(): number {
    return this.#spent;
  }

  get remaining(): number {
    return Math.max(0, this.limit - this.#spent);
  }

  /** Whether too little is left for another request like the latest. */
  get isExhausted(): boolean {
    return this.remaining <= ROUNDING || this.#lastCost > this.remaining + ROUNDING;
  }

  charge(dollars: number): void {
    this.#spent += dollars;
    for (const meter of this.#meters?.getStore() ?? []) meter.spent += dollars;
  }

  /** Runs `work`, and tells how much it has charged to this budget, apart from all that ran beside it. */
  async measure<T>(work: () => Promise<T>): Promise<{ value: T; spent: number }> {
    this.#meters ??= new (process.getBuiltinModule("node:async_hooks").AsyncLocalStorage)();
    const meter = { spent: 0 };
    this.#measuring++;
    try {
      const value = await this.#meters.run([...(this.#meters.getStore() ?? []), meter], work);
      return { value, spent: meter.spent };
    } finally {
      // While it is on, every promise of the process is slower.
      if (--this.#measuring === 0) this.#meters.disable();
    }
  }

  /**
   * Sets money aside for a request, and resolves to the function that settles it, or to nothing if the budget is
   * exhausted. While the requests under way might use up the rest, it waits to see what they cost.
   */
  async reserve(worstCase: number, signal?: AbortSignal): Promise<((cost: number) => void) | undefined> {
    const amount = (): number => Math.max(worstCase, this.#lastCost);
    while (this.#underWay > 0 && this.#reserved + amount() > this.remaining && !this.isExhausted) {
      let stopListening: (() => void) | undefined;
      await new Promise<void>((wake) => {
        this.#waiting.push(wake);
        stopListening = onAbort(signal, wake);
      });
      stopListening?.();
      signal?.throwIfAborted();
    }
    if (this.isExhausted) return undefined;
    const reserved = amount();
    this.#reserved += reserved;
    this.#underWay++;
    return (cost) => {
      this.#reserved -= reserved;
      this.#underWay--;
      this.charge(cost);
      this.#lastCost = cost || this.#lastCost;
      for (const wake of this.#waiting.splice(0)) wake();
    };
  }
}

export function exhaustedMessage({ limit, spent }: Budget): string {
  return `The budget of $${limit} allows no further request: $${Number(spent.toFixed(4))} is spent.`;
}

/** The stage that pays for each request, a summary's too, from the session's budget. */
export function payFromBudget(
  budgetOf: () => Budget | undefined,
  onExhausted: (budget: Budget) => void,
  onEstimate: (reply: AssistantMessage, usage: Usage) => void,
): ModelStage {
  // A run stops after a reply of unknown cost, but the budget also pays for the next run.
  const costOf = (request: ModelRequest, reply: AssistantMessage): number => {
    const { cost } = reply.usage;
    if (!cost.unknown || !hasPrice(request.model)) return cost.total;
    const estimate = unreportedUsage(request, reply);
    onEstimate(reply, estimate);
    return cost.total + estimate.cost.total;
  };
  return async (request, next) => {
    const budget = budgetOf();
    if (!budget) return next(request);
    // With no price, the request might take all that is left.
    const worstCase = hasPrice(request.model) ? worstCaseCost(request) : budget.remaining;
    const settle = await budget.reserve(worstCase, request.options.signal);
    if (!settle) {
      onExhausted(budget);
      throw new PinionError(exhaustedMessage(budget));
    }
    const stream = next(request);
    const cost = stream.then(async (events) => costOf(request, await events.result()));
    void cost.catch(() => 0).then(settle);
    return stream;
  };
}

function worstCaseCost(request: ModelRequest): number {
  const { model, options } = request;
  const { input, cacheWrite, output } = model.cost;
  const dollarsPerMillion =
    requestTokens(request) * Math.max(input, cacheWrite) + (options.maxTokens ?? model.maxTokens) * output;
  return dollarsPerMillion / 1e6;
}
