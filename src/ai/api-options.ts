import { isThinkingLevel } from "./types/model.ts";
import type { StreamOptions } from "./types/request.ts";

/** The options of `stream`, which may also ask for thinking in a wire API's own words. */
export interface ProviderStreamOptions extends StreamOptions {
  /** OpenAI. */
  reasoningEffort?: string;
  /** Anthropic. */
  thinkingEnabled?: boolean;
  effort?: string;
  thinkingBudgetTokens?: number;
  /** Google. */
  thinking?: { enabled: boolean; level?: string; budgetTokens?: number };
}

export function toSimpleOptions(options: ProviderStreamOptions = {}): StreamOptions {
  const { reasoningEffort, thinkingEnabled, effort, thinking } = options;
  const enabled = thinkingEnabled ?? thinking?.enabled;
  const level = reasoningEffort ?? (enabled ? (effort ?? thinking?.level?.toLowerCase() ?? "medium") : undefined);
  if (!isThinkingLevel(level) || level === "off") return options;
  const budget = options.thinkingBudgetTokens ?? thinking?.budgetTokens ?? 0;
  return { ...options, reasoning: level, ...(budget > 0 && { thinkingBudgets: { [level]: budget } }) };
}
