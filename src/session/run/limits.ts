import { UsageError } from "../../base/errors.ts";
import { MAX_TIMER_MS } from "../../base/limits.ts";

/** What a run may spend, and the shape of its answer. */
export interface RunLimits {
  /** Replies from the model. */
  maxTurns?: number;
  /** US dollars. No request starts once this is reached, so the last one may pass it. */
  maxCost?: number;
  /** Also stops the request or the command that is under way. */
  maxTimeMs?: number;
  /** A JSON Schema that the answer must fit. */
  outputSchema?: object | boolean;
}

const LIMITS = {
  maxTurns: { expected: "a whole number above 0", accepts: Number.isSafeInteger },
  maxCost: { expected: "a number of dollars above 0", accepts: Number.isFinite },
  maxTimeMs: { expected: "above 0 and under 24 days", accepts: (ms: number): boolean => ms <= MAX_TIMER_MS },
};

/** A run's own terms over the session's. A limit that could never trip is refused. */
export function resolveLimits(defaults: RunLimits, own: RunLimits): RunLimits {
  const limits: RunLimits = { outputSchema: own.outputSchema ?? defaults.outputSchema };
  for (const name of Object.keys(LIMITS) as (keyof typeof LIMITS)[]) {
    const value = own[name] ?? defaults[name];
    if (value === undefined) continue;
    const { expected, accepts } = LIMITS[name];
    if (typeof value !== "number" || !(value > 0) || !accepts(value))
      throw new UsageError(`${name} must be ${expected}, not ${value}.`);
    limits[name] = value;
  }
  return limits;
}
