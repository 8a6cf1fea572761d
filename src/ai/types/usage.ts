import type { Usage } from "./messages.ts";
import type { Model } from "./model.ts";

const KINDS = ["input", "output", "cacheRead", "cacheWrite"] as const;

export function emptyUsage(): Usage {
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
  return { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0, cost };
}

/** Adds `usage` to `total`. Stored usage may come from another writer, so a missing figure counts as zero. */
export function addUsage(total: Usage, usage: Usage | undefined): Usage {
  if (!usage) return total;
  for (const kind of KINDS) {
    total[kind] += usage[kind] ?? 0;
    total.totalTokens += usage[kind] ?? 0;
    total.cost[kind] += usage.cost?.[kind] ?? 0;
  }
  total.cost.total += usage.cost?.total ?? 0;
  return total;
}

/** Fills in `usage.cost` from the model's prices, and returns it. */
export function calculateCost(model: Model, usage: Usage): Usage["cost"] {
  const input = usage.input + usage.cacheRead + usage.cacheWrite;
  const passed = model.cost.tiers?.filter((tier) => input > tier.inputTokensAbove);
  const rates = passed?.sort((a, b) => b.inputTokensAbove - a.inputTokensAbove)[0] ?? model.cost;
  const { cost } = usage;
  for (const kind of KINDS) cost[kind] = (rates[kind] * usage[kind]) / 1e6;
  // A write that lasts an hour costs twice the input price.
  cost.cacheWrite += ((2 * rates.input - rates.cacheWrite) * (usage.cacheWrite1h ?? 0)) / 1e6;
  cost.total = cost.input + cost.output + cost.cacheRead + cost.cacheWrite;
  return cost;
}

/** A figure from a server, which may be missing or no number at all. */
export function tokenCount(value: unknown): number {
  return Number.isFinite(Number(value)) ? Math.max(0, Number(value)) : 0;
}
