import type { ChatTemplateValue, Compat, ThinkingFormat } from "../../types/compat.ts";
import type { Model } from "../../types/model.ts";
import type { ThinkingBudgets } from "../../types/request.ts";
import { type ChosenLevel, fitBudget, thinkingBudget } from "../thinking.ts";

interface Thinking {
  enabled: boolean;
  /** The provider's word for the level. */
  effort: string | undefined;
  budget: number | undefined;
}

type Format = (thinking: Thinking, compat: Compat) => object;

const withEffort =
  (format: Format): Format =>
  (thinking, compat) => ({
    ...format(thinking, compat),
    reasoning_effort: thinking.enabled && compat.supportsReasoningEffort ? thinking.effort : undefined,
  });
const deepseek = withEffort(({ enabled }) => ({ thinking: { type: enabled ? "enabled" : "disabled" } }));

const FORMATS: Record<ThinkingFormat, Format> = {
  openai: ({ effort }, compat) => ({ reasoning_effort: compat.supportsReasoningEffort ? effort : undefined }),
  openrouter: ({ effort = "none" }) => ({ reasoning: { effort } }),
  deepseek,
  "ant-ling": deepseek,
  together: withEffort(({ enabled }) => ({ reasoning: { enabled } })),
  baseten: withEffort((thinking, compat) => ({ chat_template_args: fill(compat.chatTemplateArgs, thinking) })),
  zai: withEffort(({ enabled }) => ({
    thinking: enabled ? { type: "enabled", clear_thinking: false } : { type: "disabled" },
  })),
  qwen: withEffort(({ enabled }) => ({ enable_thinking: enabled })),
  "chat-template": (thinking, compat) => ({ chat_template_kwargs: fill(compat.chatTemplateKwargs, thinking) }),
  "qwen-chat-template": ({ enabled }) => ({
    chat_template_kwargs: { enable_thinking: enabled, preserve_thinking: true },
  }),
  "string-thinking": ({ effort = "none" }) => ({ thinking: effort }),
};

/** The request fields that set how much the model thinks. */
export function thinkingFields(
  model: Model,
  compat: Compat,
  { level, word, maxTokens, budgets }: ChosenLevel & { maxTokens: number; budgets: ThinkingBudgets | undefined },
): object {
  if (!model.reasoning) return {};
  const enabled = level !== "off";
  const budget = enabled ? fitBudget(thinkingBudget(level, budgets), maxTokens) : undefined;
  const effort = word ?? compat.reasoningEffortMap?.[level] ?? (enabled ? level : undefined);
  const budgetField =
    compat.thinkingTokenBudgetField ?? (compat.supportsThinkingTokenBudget && "thinking_token_budget");
  const name = compat.thinkingFormat ?? "openai";
  if (!Object.hasOwn(FORMATS, name))
    throw new Error(`Unknown compat.thinkingFormat "${name}". Use one of: ${Object.keys(FORMATS).join(", ")}.`);
  return {
    ...FORMATS[name]({ enabled, effort, budget }, compat),
    reasoning_format: compat.reasoningFormat,
    ...(budgetField && { [budgetField]: budget }),
  };
}

function fill(template: Record<string, ChatTemplateValue> | undefined, thinking: Thinking): object | undefined {
  const variables = {
    "thinking.enabled": thinking.enabled,
    "thinking.effort": thinking.effort,
    "thinking.budget": thinking.budget,
  };
  const resolve = (value: ChatTemplateValue): unknown => {
    if (typeof value !== "object" || value === null) return value;
    return value.omitWhenOff && !thinking.enabled ? undefined : variables[value.$var];
  };
  return template && Object.fromEntries(Object.entries(template).map(([name, value]) => [name, resolve(value)]));
}
