import type { Diagnostic } from "../base/diagnostic.ts";
import { UsageError } from "../base/errors.ts";
import { isRecord } from "../base/json/json.ts";
import { expectObject } from "../base/json/jsonc.ts";
import { didYouMean } from "../base/text/suggest.ts";
import { readJsonFile } from "../config/json-file.ts";
import { flag, hasFields, listOf, oneOf, type Rule, rule, text } from "../config/settings/rules.ts";
import { COMPAT_RULES } from "./compat-rules.ts";
import type { ProviderConfig } from "./provider-config.ts";

type Fields = Record<string, unknown>;

const object: Rule = rule("an object", isRecord);
const anything: Rule = rule("anything", () => true);
const tokens: Rule = rule("a whole number above 0", (value) => Number.isSafeInteger(value) && (value as number) > 0);
const price: Rule = rule("a price", (value) => typeof value === "number" && value >= 0);
const RATES = { input: price, output: price, cacheRead: price, cacheWrite: price };
const tier: Rule = rule(
  "a tier",
  (value) => isRecord(value) && ["inputTokensAbove", ...Object.keys(RATES)].every((key) => price.accepts(value[key])),
);

const SHARED: Record<string, Rule> = {
  name: text,
  api: text,
  baseUrl: rule(
    "a URL that starts with http:// or https://",
    (value) => text.accepts(value) && /^https?:\/\//i.test(value) && URL.canParse(value),
  ),
  headers: rule("an object of strings", (value) => isRecord(value) && Object.values(value).every(text.accepts)),
  compat: object,
};

const MODEL: Record<string, Rule> = {
  ...SHARED,
  id: rule("a model's id", (value) => text.accepts(value) && value !== ""),
  type: text,
  reasoning: flag,
  input: listOf(oneOf("text", "image"), 'a list of "text" and "image"'),
  contextWindow: tokens,
  maxTokens: tokens,
  cost: rule(
    "an object of prices in dollars per million tokens: input, output, cacheRead, cacheWrite and tiers",
    (value) => hasFields(value, { ...RATES, tiers: listOf(tier, "tiers") }),
  ),
  thinkingLevelMap: object,
  samplingParams: object,
  samplingParamsByThinkingLevel: object,
  output: anything,
};

const PROVIDER: Record<string, Rule> = {
  ...SHARED,
  apiKey: text,
  authHeader: flag,
  models: listOf(object, 'a list of objects, each with an "id"'),
  modelOverrides: rule("an object of objects", (value) => isRecord(value) && Object.values(value).every(isRecord)),
  oauth: anything,
  imageModelOverrides: anything,
  classifierModelOverrides: anything,
};

/** The providers of a `models.json`. A wrong value is refused by its path; values are not shown, as some are keys. */
export function readModelsFile(path: string, diagnostics: Diagnostic[]): Record<string, ProviderConfig> {
  const check = (fields: unknown, rules: Record<string, Rule>, where: string): Fields => {
    if (!isRecord(fields)) throw new UsageError(`${path}: "${where}" must be an object.`);
    const usable: Fields = {};
    for (const [key, value] of Object.entries(fields)) {
      const name = where ? `${where}.${key}` : key;
      const expected = ruleFor(key, rules, `${path}: "${name}"`);
      // Requests that were meant for a gateway would go to the provider itself.
      if (!expected && rules.baseUrl?.accepts(value) && !fields.baseUrl && /url|base|endpoint|host/i.test(key))
        throw new UsageError(`${path}: "${name}" has no effect. A server's address goes in "baseUrl".`);
      // To turn off what Pinion lacks asks for nothing.
      if (!expected && value !== false) {
        const message = `${path}: "${name}" has no effect.${didYouMean(key, Object.keys(rules))}`;
        diagnostics.push({ type: "warning", message });
      }
      if (!expected || value === null) continue;
      if (!expected.accepts(value)) throw new UsageError(`${path}: "${name}" must be ${expected.expected}.`);
      // Its unknown keys stay, since an extension's own wire API may read them.
      if (key === "compat") check(value, COMPAT_RULES, name);
      usable[key] = value;
    }
    return usable;
  };
  const checkEach = (all: unknown, where: string, one: (fields: unknown, where: string) => Fields): Fields =>
    Object.fromEntries(Object.entries(all ?? {}).map(([key, fields]) => [key, one(fields, `${where}.${key}`)]));
  const checkModel = (fields: unknown, where: string): Fields => check(fields, MODEL, where);

  const { providers } = check(expectObject(readJsonFile(path), path), { $schema: anything, providers: object }, "");
  return checkEach(providers, "providers", (fields, where) => {
    const provider = check(fields, PROVIDER, where);
    const models = Object.values(checkEach(provider.models, `${where}.models`, checkModel)) as Fields[];
    const nameless = models.findIndex((model) => !model.id);
    if (nameless >= 0) throw new UsageError(`${path}: "${where}.models.${nameless}" needs an "id".`);
    return {
      ...provider,
      models,
      modelOverrides: checkEach(provider.modelOverrides, `${where}.modelOverrides`, checkModel),
    };
  }) as Record<string, ProviderConfig>;
}

/** A misspelt key would leave a model with the wrong address or limit, so one that differs in case alone is refused. */
function ruleFor(key: string, rules: Record<string, Rule>, place: string): Rule | undefined {
  const plain = key.toLowerCase().replace(/[-_]/g, "");
  const meant = Object.keys(rules).find((known) => known.toLowerCase() === plain);
  if (meant && meant !== key) throw new UsageError(`${place} must be spelt "${meant}".`);
  return meant ? rules[meant] : undefined;
}
