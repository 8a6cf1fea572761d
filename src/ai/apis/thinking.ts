import { clampThinkingLevel, type Model, type ModelThinkingLevel } from "../types/model.ts";
import type { StreamOptions, ThinkingBudgets } from "../types/request.ts";

const BUDGETS = { minimal: 1024, low: 2048, medium: 8192, high: 16_384 };
/** Thinking and the answer share the output limit. */
const ANSWER_TOKENS = 1024;

export interface ChosenLevel {
  level: ModelThinkingLevel;
  /** The provider's word for it, if the model or its family has one. */
  word: string | undefined;
}

/** The nearest level that the model has. One that cannot stop thinking gets its lowest. */
export function chooseLevel(
  model: Model,
  family: Model["thinkingLevelMap"],
  { reasoning }: StreamOptions,
): ChosenLevel {
  const thinkingLevelMap = { ...family, ...model.thinkingLevelMap };
  const level = clampThinkingLevel({ ...model, thinkingLevelMap }, reasoning ?? "off");
  return { level, word: thinkingLevelMap[level] ?? undefined };
}

export function thinkingBudget(level: ModelThinkingLevel, budgets: ThinkingBudgets | undefined): number {
  if (level === "off") return 0;
  const name = level === "xhigh" || level === "max" ? "high" : level;
  return budgets?.[name] ?? BUDGETS[name];
}

export function fitBudget(budget: number, maxTokens: number): number {
  return Math.min(budget, Math.max(0, maxTokens - ANSWER_TOKENS));
}

/** The request's parameters override the thinking level's, which override the model's. */
export function samplingParams(
  model: Model,
  level: ModelThinkingLevel,
  options: StreamOptions,
): Record<string, unknown> {
  return { ...model.samplingParams, ...model.samplingParamsByThinkingLevel?.[level], ...options.samplingParams };
}
