import catalog from "virtual:catalog";
import { PROVIDERS } from "../providers/table.ts";
import type { Model, ModelCostRates } from "../types/model.ts";
import { withoutDate } from "./ids.ts";
import { type CatalogRow, familyTraits, type Rates } from "./traits.ts";

/** What is assumed of a model that nothing describes. */
export function modelDefaults(): Pick<Model, "input" | "cost" | "contextWindow" | "maxTokens" | "reasoning"> {
  return { input: ["text"], cost: costOf([0, 0, 0, 0]), contextWindow: 128_000, maxTokens: 16_384, reasoning: false };
}

export function getProviders(): string[] {
  return [...PROVIDERS.keys()];
}

/** A built-in provider's models. They are new objects on each call, so the caller may change them. */
export function getModels(provider: string): Model[] {
  return rowsOf(provider).map((row) => modelOf(provider, row));
}

/** A dated id, such as `claude-haiku-4-5-20251001`, has its alias's limits and prices. */
export function findModel(provider: string, id: string): Model | undefined {
  const rows = rowsOf(provider);
  const row = rows.find(([listed]) => listed === id) ?? rows.find(([listed]) => listed === withoutDate(id));
  return row && { ...modelOf(provider, row), id };
}

/** A model that the catalog lacks, with what its provider and its family imply. It has no price. */
export function unlistedModel(provider: string, id: string): Model {
  const isHosted = PROVIDERS.get(provider)?.keyVariables;
  return { ...bareModel(provider, id), ...(isHosted && familyTraits(provider, id)) };
}

function bareModel(provider: string, id: string): Model {
  const { api = "openai-completions", baseUrl = "" } = PROVIDERS.get(provider) ?? {};
  return { id, name: id, api, provider, baseUrl, ...modelDefaults() };
}

function rowsOf(provider: string): CatalogRow[] {
  const known = PROVIDERS.get(provider);
  return known ? JSON.parse(catalog[known.catalog ?? provider] ?? "[]") : [];
}

function modelOf(provider: string, row: CatalogRow): Model {
  const [id, name, contextWindow, maxTokens, traits, rates, ...higher] = row;
  const model = bareModel(provider, id);
  const tiers = higher.map(([inputTokensAbove, ...tier]) => ({ inputTokensAbove, ...costOf(tier) }));
  return {
    ...model,
    name,
    contextWindow,
    maxTokens: maxTokens || Math.min(model.maxTokens, contextWindow),
    ...traits,
    cost: { ...costOf(rates), ...(tiers.length > 0 && { tiers }) },
  };
}

function costOf([input, output, cacheRead, cacheWrite]: Rates): ModelCostRates {
  return { input, output, cacheRead, cacheWrite };
}
