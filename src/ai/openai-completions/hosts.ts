import type { Compat } from "../compat.ts";
import type { Model } from "../model.ts";

const USUAL: Compat = { supportsStore: true, supportsReasoningEffort: true, supportsUsageInStreaming: true };
const CLASSIC: Compat = { supportsStore: false, maxTokensField: "max_tokens" };
const THINKS_BY_DEFAULT: Compat = {
  ...CLASSIC,
  thinkingFormat: "deepseek",
  requiresReasoningContentOnAssistantMessages: true,
};
const KIMI: Compat = { ...THINKS_BY_DEFAULT, supportsReasoningEffort: false };
const GLM: Compat = { ...CLASSIC, thinkingFormat: "zai", supportsReasoningEffort: false };

/** By domain, which covers its subdomains. */
const HOSTS: Record<string, Compat> = {
  "api.openai.com": { supportsDeveloperRole: true, promptCacheKeyMode: "enabled", supportsLongCacheRetention: true },
  "openrouter.ai": {
    thinkingFormat: "openrouter",
    sendSessionAffinityHeaders: true,
    sessionAffinityFormat: "openrouter",
  },
  "deepseek.com": THINKS_BY_DEFAULT,
  "moonshot.ai": KIMI,
  "moonshot.cn": KIMI,
  "z.ai": GLM,
  "bigmodel.cn": GLM,
  "aliyuncs.com": { ...CLASSIC, thinkingFormat: "qwen", supportsReasoningEffort: false },
  "googleapis.com": CLASSIC,
  "groq.com": { supportsStore: false, supportsReasoningReplay: false },
  "x.ai": { supportsStore: false, supportsReasoningEffort: false },
  "mistral.ai": {
    ...CLASSIC,
    supportsReasoningEffort: false,
    supportsUsageInStreaming: false,
    requiresAssistantAfterToolResult: true,
    requiresShortToolCallIds: true,
  },
};

export function compatOf(model: Model): Compat {
  const host = URL.canParse(model.baseUrl) ? `.${new URL(model.baseUrl).hostname}` : "";
  const known = Object.entries(HOSTS).find(([domain]) => host.endsWith(`.${domain}`));
  return { ...USUAL, ...known?.[1], ...model.compat };
}
