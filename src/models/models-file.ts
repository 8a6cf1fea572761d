import { COMPAT_FIELDS } from "../ai/types/compat.ts";
import type { Diagnostic } from "../base/diagnostic.ts";
import { UsageError } from "../base/errors.ts";
import { type Fields, isRecord } from "../base/json/json.ts";
import { expectObject } from "../base/json/jsonc.ts";
import {
  anyObject,
  anything,
  array,
  boolean,
  choice,
  describeSchema,
  dictionary,
  fastValidate,
  integer,
  number,
  object,
  partial,
  refine,
  type Schema,
  string,
} from "../base/json/schema.ts";
import { didYouMean } from "../base/text/suggest.ts";
import { readJsonFile } from "../config/json-file.ts";
import type { ProviderConfig } from "./provider.ts";

const described = (schema: Schema, description: string): Schema => refine(schema, { description });
const tokens = refine(integer, { minimum: 1, description: "a whole number above 0" });
const price = refine(number, { minimum: 0 });
const RATES = { input: price, output: price, cacheRead: price, cacheWrite: price };

const SHARED: Record<string, Schema> = {
  name: string,
  api: string,
  baseUrl: described(string, "a URL that starts with http:// or https://"),
  headers: described(dictionary(string), "an object of strings"),
  compat: anyObject,
};

const MODEL: Record<string, Schema> = {
  ...SHARED,
  id: refine(string, { minLength: 1, description: "a model's id" }),
  type: string,
  reasoning: boolean,
  smallModel: boolean,
  input: described(array(choice("text", "image")), 'a list of "text" and "image"'),
  contextWindow: tokens,
  maxTokens: tokens,
  cost: described(
    partial({ ...RATES, tiers: array(object({ ...RATES, inputTokensAbove: price })) }),
    "an object of prices in dollars per million tokens: input, output, cacheRead, cacheWrite and tiers",
  ),
  thinkingLevelMap: anyObject,
  samplingParams: anyObject,
  samplingParamsByThinkingLevel: anyObject,
  output: anything,
};

const PROVIDER: Record<string, Schema> = {
  ...SHARED,
  apiKey: string,
  authHeader: boolean,
  models: described(array(anyObject), 'a list of objects, each with an "id"'),
  modelOverrides: described(dictionary(anyObject), "an object of objects"),
  oauth: anything,
  imageModelOverrides: anything,
  classifierModelOverrides: anything,
};

const isHttpUrl = (value: unknown): boolean =>
  typeof value === "string" && /^https?:\/\//i.test(value) && URL.canParse(value);

/** The providers of a `models.json`. A wrong value is refused by its path; values are not shown, as some are keys. */
export function readModelsFile(path: string, diagnostics: Diagnostic[]): Record<string, ProviderConfig> {
  const check = (fields: unknown, rules: Record<string, Schema>, where: string): Fields => {
    if (!isRecord(fields)) throw new UsageError(`${path}: "${where}" must be an object.`);
    const usable: Fields = {};
    for (const [key, value] of Object.entries(fields)) {
      const name = where ? `${where}.${key}` : key;
      const expected = ruleFor(key, rules, `${path}: "${name}"`);
      // Requests that were meant for a gateway would go to the provider itself.
      if (!expected && rules.baseUrl && isHttpUrl(value) && !fields.baseUrl && /url|base|endpoint|host/i.test(key))
        throw new UsageError(`${path}: "${name}" has no effect. A server's address goes in "baseUrl".`);
      // Turning off a feature that Pinion lacks needs no warning.
      if (!expected && value !== false) {
        const message = `${path}: "${name}" has no effect.${didYouMean(key, Object.keys(rules))}`;
        diagnostics.push({ type: "warning", message });
      }
      if (!expected || value === null) continue;
      if (!fastValidate(expected, value) || (key === "baseUrl" && !isHttpUrl(value)))
        throw new UsageError(`${path}: "${name}" must be ${describeSchema(expected)}.`);
      // Its unknown keys stay, since an extension's own wire API may read them.
      if (key === "compat") check(value, COMPAT_FIELDS, name);
      usable[key] = value;
    }
    return usable;
  };
  const checkEach = (all: unknown, where: string, one: (fields: unknown, where: string) => Fields): Fields =>
    Object.fromEntries(Object.entries(all ?? {}).map(([key, fields]) => [key, one(fields, `${where}.${key}`)]));
  const checkModel = (fields: unknown, where: string): Fields => check(fields, MODEL, where);

  const { providers } = check(expectObject(readJsonFile(path), path), { $schema: anything, providers: anyObject }, "");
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
function ruleFor(key: string, rules: Record<string, Schema>, place: string): Schema | undefined {
  const plain = key.toLowerCase().replace(/[-_]/g, "");
  const meant = Object.keys(rules).find((known) => known.toLowerCase() === plain);
  if (meant && meant !== key) throw new UsageError(`${place} must be spelt "${meant}".`);
  return meant ? rules[meant] : undefined;
}
