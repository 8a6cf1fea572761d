import { existsSync } from "node:fs";
import { shutdownDateOf } from "../ai/catalog/catalog.ts";
import { baseName, familyOf, simplified, withoutDate } from "../ai/catalog/ids.ts";
import { findCloud } from "../ai/providers/clouds.ts";
import { PROVIDERS } from "../ai/providers/table.ts";
import { isThinkingLevel, type Model, type ModelThinkingLevel, THINKING_LEVELS } from "../ai/types/model.ts";
import { UsageError } from "../base/errors.ts";
import { groupedBy } from "../base/group.ts";
import { didYouMean } from "../base/text/suggest.ts";
import { resolvePath } from "../config/paths.ts";
import { LOCAL_PROVIDER, localModel } from "./local/model.ts";
import { newestPriced, type Provider } from "./provider.ts";

export interface ScopedModel {
  model: Model;
  thinkingLevel?: ModelThinkingLevel;
}

export interface NamedModel extends ScopedModel {
  warning?: string;
}

/** What a search reads from a `ModelRuntime`. */
interface ModelLookup {
  getProviderIds(): string[];
  getProviders(): readonly Provider[];
  getProvider(id: string): Provider | undefined;
  getModels(provider?: string): readonly Model[];
  getModel(provider: string, id: string): Model | undefined;
  getAvailableSnapshot(): readonly Model[];
  hasConfiguredAuth(provider: string): boolean;
  isInProcess(provider: string): boolean;
}

interface Search {
  runtime: ModelLookup;
  provider: string | undefined;
  /** The caller brings a key. Whose it is must not depend on what other keys happen to be set. */
  inlineApiKey: boolean;
}

/** The model that `[provider/]name[:level]` means. Throws a `UsageError` that lists the candidates or the nearest. */
export function findModelByName(
  runtime: ModelLookup,
  text: string,
  providerName?: string,
  { inlineApiKey = false } = {},
): NamedModel {
  const provider = providerName === undefined ? undefined : findProvider(runtime, providerName);
  const { stem, thinkingLevel } = splitLevel(text);
  const hasLevel = thinkingLevel && !isConfiguredModel(runtime, text);
  const found = findWithoutLevel({ runtime, provider, inlineApiKey }, hasLevel ? stem : text);
  return hasLevel ? { ...found, thinkingLevel } : found;
}

/** An id may itself end in what looks like a level, as `phi3:medium` does. None in the catalog does. */
function isConfiguredModel(runtime: ModelLookup, text: string): boolean {
  return runtime
    .getProviders()
    .flatMap(({ id: provider, config }) => (config.models ?? []).flatMap(({ id }) => [id, fullName({ provider, id })]))
    .some((name) => name.toLowerCase() === text.toLowerCase());
}

export function splitLevel(text: string): { stem: string; thinkingLevel?: ModelThinkingLevel } {
  const [, stem = text, suffix] = /^(.+):([^:]+)$/.exec(text) ?? [];
  const thinkingLevel = suffix?.toLowerCase();
  return isThinkingLevel(thinkingLevel) ? { stem, thinkingLevel } : { stem: text };
}

/** The id of the provider that `name` means, in any letter case. */
export function findProvider(runtime: ModelLookup, name: string): string {
  const known = [...runtime.getProviderIds(), LOCAL_PROVIDER];
  const found = known.find((id) => id === name) ?? known.find((id) => id.toLowerCase() === name.toLowerCase());
  if (!found)
    throw new UsageError(`Unknown provider "${name}".${didYouMean(name, known) || ` Known: ${known.join(", ")}.`}`);
  return found;
}

function findWithoutLevel(search: Search, text: string): NamedModel {
  const { runtime, provider: named, inlineApiKey } = search;
  if (!text.trim()) throw new UsageError("The model's name is empty. Run pinion --list-models to see the names.");
  const { prefix, rest } = splitProvider(search, text);
  if (runtime.isInProcess(named ?? prefix.toLowerCase())) {
    const id = localId(prefix.toLowerCase() === LOCAL_PROVIDER ? rest : text);
    return { model: runtime.getModel(LOCAL_PROVIDER, id) ?? localModel(id) };
  }

  // `a/b` is provider a's model b, or else an id with a slash in it, as resellers have.
  const prefixed = rest ? runtime.getProviderIds().find((id) => id.toLowerCase() === prefix.toLowerCase()) : undefined;
  if (!prefixed || (named && named !== prefixed)) return findIn(search, text);
  let whole: readonly Model[] = [];
  if (named) whole = runtime.getModels(named);
  else if (!inlineApiKey && !runtime.hasConfiguredAuth(prefixed)) whole = runtime.getAvailableSnapshot();
  const matches = whole.filter((model) => isExactly(model, text));
  return matches.length > 0 ? { model: bestMatch(text, matches) } : findIn({ ...search, provider: prefixed }, rest);
}

/** Splits at the first slash, unless it is inside a provider's id: an extension may name a provider after its URL. */
function splitProvider({ runtime, provider }: Search, text: string): { prefix: string; rest: string } {
  const [longest] = (provider ? [provider] : runtime.getProviderIds())
    .filter((id) => text.toLowerCase().startsWith(`${id.toLowerCase()}/`))
    .sort((a, b) => b.length - a.length);
  const prefix = text.slice(0, longest?.length ?? text.search(/\/|$/));
  return { prefix, rest: text.slice(prefix.length + 1) };
}

/** Providers that have a key come first. The others are searched only so that the error can name the missing key. */
function findIn({ runtime, provider, inlineApiKey }: Search, name: string): NamedModel {
  const all = (): readonly Model[] => runtime.getModels(provider);
  const usable = provider || inlineApiKey ? all() : withoutCloudCopies(runtime.getAvailableSnapshot(), name);
  // Dated snapshots and models that were shut down are in no list.
  const unlisted = (ids: string[]): Model[] =>
    /\d/.test(name) ? ids.flatMap((id) => runtime.getModel(id, name) ?? []) : [];
  const loose = (): Model[] => looseMatches(usable, name);
  const searches = [
    () => usable.filter((model) => isExactly(model, name)),
    () => unlisted([...new Set(usable.map((model) => model.provider))]),
    () => loose().filter(({ id }) => baseName(id) === simplified(name)),
    // A full id is not a loose name for some other model.
    () => (/\d/.test(name) ? all().filter((model) => isExactly(model, name)) : []),
    () => unlisted(provider ? [] : runtime.getProviderIds()),
    loose,
    () => looseMatches(all(), name),
  ];
  for (const search of searches) {
    const matches = search();
    if (matches.length > 0) return withShutdownWarning(runtime, bestMatch(name, matches));
  }

  const idsOf = (models: readonly Model[]): string[] => models.map(({ id }) => id);
  const wrongLevel = levelHint(all(), name);
  const hint = wrongLevel || didYouMean(name, idsOf(usable.length > 0 ? usable : all()));
  const owner = provider ? runtime.getProvider(provider) : undefined;
  // A near miss in the user's own list is a typo. In the catalog it is as likely to be a newer version.
  if (!owner || wrongLevel || (hint && !owner.builtIn)) {
    const fix = hint || " Run pinion --list-models to see the names, or write it as provider/id.";
    throw new UsageError(`No model matches "${name}".${fix}`);
  }
  const isOwnServer = owner.builtIn && !owner.builtIn.keyVariables;
  const warning = `"${provider}" does not list the model "${name}", so its price is unknown and its limits are assumed.${hint}`;
  return { model: owner.getUnlistedModel(name), warning: isOwnServer ? undefined : warning };
}

/** Vertex has the makers' own ids, which must not draw a name away from a reseller that has a key. */
function withoutCloudCopies(models: readonly Model[], name: string): readonly Model[] {
  const others = models.filter(({ provider }) => !findCloud(provider));
  return others.length < models.length && others.some(({ id }) => baseName(id) === simplified(name)) ? others : models;
}

/** A gateway at an address of the user's own may still serve the model. */
function withShutdownWarning(runtime: ModelLookup, model: Model): NamedModel {
  const date = !runtime.getProvider(model.provider)?.config.baseUrl && shutdownDateOf(model.provider, model.id);
  if (!date) return { model };
  return {
    model,
    warning: `${fullName(model)} was due to shut down on ${date}. Run pinion --list-models to see the current models.`,
  };
}

function localId(reference: string): string {
  if (!reference) return localModel().id;
  const path = resolvePath(reference, process.cwd());
  return /\.gguf$/i.test(path) && existsSync(path) ? path : reference;
}

function isExactly(model: Model, name: string): boolean {
  return model.id.toLowerCase() === name.toLowerCase();
}

function looseMatches(models: readonly Model[], name: string): Model[] {
  const wanted = simplified(name);
  return models.filter((model) => simplified(`${model.id}\0${model.name}`).includes(wanted));
}

function levelHint(pool: readonly Model[], name: string): string {
  const [, stem, suffix = ""] = /^(.+):([a-z]+)$/i.exec(name) ?? [];
  if (!stem || looseMatches(pool, stem).length === 0) return "";
  const nearest = didYouMean(suffix, THINKING_LEVELS);
  // Tags such as `:free` and `:latest` are part of an id.
  return /^(free|latest|nitro|floor|online|exacto|thinking|batch)$/.test(suffix)
    ? ""
    : ` "${suffix}" is not a thinking level.${nearest}`;
}

const MAX_LISTED = 12;

export const fullName = ({ provider, id }: Pick<Model, "provider" | "id">): string => `${provider}/${id}`;

/** The one of `matches` that `name` means. Matches that differ only in their numbers are versions of one model. */
function bestMatch(name: string, matches: readonly Model[]): Model {
  if (matches[0] && matches.length === 1) return matches[0];
  const wanted = simplified(name);
  const nicknamed = [...PROVIDERS.values()].find(({ nicknames }) => nicknames?.includes(wanted))?.defaultFamily;
  const words = (text: string): string => `-${simplified(text).replaceAll("/", "-")}-`;
  const preferences: ((model: Model) => boolean)[] = [
    // `mini` is not meant as a part of `gemini`.
    ({ id }) => words(id).includes(words(name)),
    ({ provider }) => !PROVIDERS.get(provider)?.secondary,
    // A cloud's variables are often set for other work.
    ({ provider }) => !findCloud(provider),
    ({ id }) => familyOf(id) === nicknamed,
    // `sonnet-5` is not 5.5, and `flash` is not `flash-lite`.
    ({ id }) => words(/\d/.test(name) ? withoutDate(id) : familyOf(id)).endsWith(words(name)),
  ];
  const kept = preferences.reduce((left, prefers) => (left.some(prefers) ? left.filter(prefers) : left), matches);

  const families = groupedBy(kept, (model) => fullName(model).replace(/[^/]*$/, "") + familyOf(model.id));
  const candidates = [...families.values()].flatMap((versions) => newestPriced(versions) ?? []);
  if (candidates[0] && candidates.length === 1) return candidates[0];
  const more = candidates.length > MAX_LISTED ? ` and ${candidates.length - MAX_LISTED} more` : "";
  const listed = candidates.slice(0, MAX_LISTED).map(fullName).join(", ");
  throw new UsageError(`"${name}" matches several models: ${listed}${more}. Name one of them.`);
}
