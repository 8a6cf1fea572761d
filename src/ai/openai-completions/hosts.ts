// The one place where each server's quirks stand, whichever wire API it is asked in.
import type { Compat } from "../compat.ts";
import { type Family, geminiFamily, gptFamily, groqFamily } from "../families.ts";
import type { Model } from "../model.ts";

const USUAL: Compat = { supportsStore: true, supportsReasoningEffort: true, supportsUsageInStreaming: true };
const CLASSIC: Compat = { supportsStore: false, maxTokensField: "max_tokens" };
const THINKS_BY_DEFAULT: Compat = {
  ...CLASSIC,
  thinkingFormat: "deepseek",
  requiresReasoningContentOnAssistantMessages: true,
};
/** Chat templates differ in the variable that they read, and ignore the others. */
const TEMPLATED: Compat = {
  ...CLASSIC,
  thinkingFormat: "chat-template",
  chatTemplateKwargs: {
    enable_thinking: { $var: "thinking.enabled" },
    thinking: { $var: "thinking.enabled" },
    reasoning_effort: { $var: "thinking.effort", omitWhenOff: true },
  },
};

export type Server =
  | "openai"
  | "azure"
  | "openrouter"
  | "deepseek"
  | "kimi"
  | "glm"
  | "dashscope"
  | "gemini"
  | "groq"
  | "xai"
  | "mistral"
  | "cerebras"
  | "together"
  | "nvidia"
  | "baseten"
  | "xiaomi"
  | "vllm"
  | "sglang"
  | "llamacpp"
  | "ollama"
  | "lmstudio";

export const SERVER_COMPAT: Readonly<Record<Server, Compat>> = {
  openai: { supportsDeveloperRole: true, promptCacheKeyMode: "enabled", supportsLongCacheRetention: true },
  azure: { apiKeyHeader: "api-key" },
  openrouter: {
    thinkingFormat: "openrouter",
    sendSessionAffinityHeaders: true,
    sessionAffinityFormat: "openrouter",
    requiresThoughtSignature: false,
  },
  deepseek: THINKS_BY_DEFAULT,
  kimi: { ...THINKS_BY_DEFAULT, supportsReasoningEffort: false },
  glm: { ...CLASSIC, thinkingFormat: "zai", supportsReasoningEffort: false },
  dashscope: { ...CLASSIC, thinkingFormat: "qwen", supportsReasoningEffort: false },
  gemini: CLASSIC,
  groq: { supportsStore: false, supportsReasoningReplay: false },
  xai: {
    supportsReasoningEffort: false,
    supportsLongCacheRetention: false,
    sendSessionAffinityHeaders: true,
    sessionAffinityFormat: "xai",
    supportsStore: false,
  },
  mistral: {
    ...CLASSIC,
    supportsReasoningEffort: false,
    supportsUsageInStreaming: false,
    requiresAssistantAfterToolResult: true,
    requiresShortToolCallIds: true,
    promptCacheKeyMode: "enabled",
  },
  cerebras: { supportsStore: false, reasoningEffortMap: { minimal: "low" } },
  together: { ...CLASSIC, thinkingFormat: "together", supportsReasoningEffort: false },
  nvidia: { ...CLASSIC, supportsReasoningEffort: false },
  baseten: CLASSIC,
  xiaomi: {
    supportsReasoningEffort: false,
    thinkingFormat: "deepseek",
    requiresReasoningContentOnAssistantMessages: true,
  },
  vllm: TEMPLATED,
  sglang: TEMPLATED,
  llamacpp: TEMPLATED,
  ollama: { ...CLASSIC, reasoningEffortMap: { off: "none", minimal: "low" } },
  lmstudio: { ...CLASSIC, emptyReplyMeansOverflow: true },
};

/** A domain covers its subdomains. */
const DOMAINS: Record<string, Server> = {
  "api.openai.com": "openai",
  "openai.azure.com": "azure",
  "cognitiveservices.azure.com": "azure",
  "services.ai.azure.com": "azure",
  "openrouter.ai": "openrouter",
  "deepseek.com": "deepseek",
  "moonshot.ai": "kimi",
  "moonshot.cn": "kimi",
  "z.ai": "glm",
  "bigmodel.cn": "glm",
  "aliyuncs.com": "dashscope",
  "googleapis.com": "gemini",
  "groq.com": "groq",
  "x.ai": "xai",
  "mistral.ai": "mistral",
  "cerebras.ai": "cerebras",
  "together.ai": "together",
  "together.xyz": "together",
  "api.nvidia.com": "nvidia",
  "baseten.co": "baseten",
  "xiaomimimo.com": "xiaomi",
};
/** By the letters of a provider's id, for a local server, or a hosted one behind a proxy. */
const PROVIDERS: ReadonlyMap<string, Server> = new Map([
  ...(["vllm", "sglang", "llamacpp", "ollama", "lmstudio"] as const).map((name) => [name, name] as const),
  ...(["azure", "openrouter", "deepseek", "dashscope", "groq", "xai", "mistral"] as const).map(
    (name) => [name, name] as const,
  ),
  ["moonshotai", "kimi"],
  ["moonshot", "kimi"],
  ["zai", "glm"],
  ["zaiapi", "glm"],
  ["google", "gemini"],
]);

export function serverOf({ baseUrl, provider }: Pick<Model, "baseUrl" | "provider">): Server | undefined {
  const host = URL.canParse(baseUrl) ? `.${new URL(baseUrl).hostname}` : "";
  const id = provider.toLowerCase().replace(/[^a-z]/g, "");
  return Object.entries(DOMAINS).find(([domain]) => host.endsWith(`.${domain}`))?.[1] ?? PROVIDERS.get(id);
}

/** `defaults`, under the server's quirks, under the model's own. */
export function resolveCompat(model: Model, defaults: Compat): Compat {
  const server = serverOf(model);
  return { ...defaults, ...(server && SERVER_COMPAT[server]), ...model.compat };
}

/** What an id means depends on the server: a gateway has its own words for the levels. */
const FAMILIES: Partial<Record<Server, (id: string) => Family>> = {
  openai: gptFamily,
  azure: gptFamily,
  gemini: geminiFamily,
  groq: groqFamily,
};

export function chatFamily(model: Model): Family | undefined {
  const server = serverOf(model);
  return server && FAMILIES[server]?.(model.id);
}

export function compatOf(model: Model): Compat {
  const { requiresThoughtSignature } = geminiFamily(model.id).compat;
  return resolveCompat(model, { ...USUAL, requiresThoughtSignature, ...chatFamily(model)?.compat });
}
