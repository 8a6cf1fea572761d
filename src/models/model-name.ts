import { existsSync } from "node:fs";
import { isThinkingLevel, type Model, type ModelThinkingLevel, THINKING_LEVELS } from "../ai/model.ts";
import { UsageError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { resolvePath } from "../config/paths.ts";
import { LOCAL_PROVIDER, localModel } from "./local/model.ts";
import type { ModelRuntime } from "./model-runtime.ts";

export interface ScopedModel {
  model: Model;
  thinkingLevel?: ModelThinkingLevel;
}

export interface NamedModel extends ScopedModel {
  warning?: string;
}

export const fullName = ({ provider, id }: Model): string => `${provider}/${id}`;

/** The model that `[provider/]name[:level]` means. Throws a `UsageError` that lists the candidates or the nearest. */
export function findModelByName(runtime: ModelRuntime, text: string, providerName?: string): NamedModel {
  const provider = providerName === undefined ? undefined : findProvider(runtime, providerName);
  const [, stem = text, suffix] = /^(.+):([^:]+)$/.exec(text) ?? [];
  const level = suffix?.toLowerCase();
  // An id may itself end in what looks like a level.
  const hasLevel = isThinkingLevel(level) && !runtime.getModels(provider).some((model) => isExactly(model, text));
  const found = findWithoutLevel(runtime, hasLevel ? stem : text, provider);
  return hasLevel ? { ...found, thinkingLevel: level } : found;
}

function findProvider(runtime: ModelRuntime, name: string): string {
  const known = [...runtime.getProviderIds(), LOCAL_PROVIDER];
  const found = known.find((id) => id === name) ?? known.find((id) => id.toLowerCase() === name.toLowerCase());
  if (!found)
    throw new UsageError(`Unknown provider "${name}".${didYouMean(name, known) || ` Known: ${known.join(", ")}.`}`);
  return found;
}

function findWithoutLevel(runtime: ModelRuntime, text: string, named: string | undefined): NamedModel {
  if (!text.trim()) throw new UsageError("The model's name is empty. Run pinion --list-models to see the names.");
  const [, prefix = "", rest = ""] = /^([^/]+)\/?(.*)$/s.exec(text) ?? [];
  if (runtime.isInProcess(named ?? prefix.toLowerCase())) {
    return { model: localModelFrom(prefix.toLowerCase() === LOCAL_PROVIDER ? rest : text) };
  }

  // `a/b` is provider a's model b, or else an id with a slash in it.
  const prefixed = rest ? runtime.getProviderIds().find((id) => id.toLowerCase() === prefix.toLowerCase()) : undefined;
  const [provider, name] = prefixed && (!named || named === prefixed) ? [prefixed, rest] : [named, text];
  const pool = runtime.getModels(provider);
  const searches = [
    () => pool.filter((model) => isExactly(model, name)),
    () => runtime.getModels(named).filter((model) => isExactly(model, text)),
    () => pool.filter((model) => isLoosely(model, name)),
  ];
  for (const search of searches) {
    const matches = search();
    if (matches.length > 0) return { model: onlyOne(runtime, text, matches) };
  }

  const hint =
    levelHint(pool, name) ||
    didYouMean(
      name,
      pool.map(({ id }) => id),
    );
  const unlisted = provider && !hint ? runtime.getUnlistedModel(provider, name) : undefined;
  if (!unlisted)
    throw new UsageError(`No model matches "${text}".${hint || " Run pinion --list-models to see the names."}`);
  return {
    model: unlisted,
    warning: `"${provider}" does not list the model "${name}", so its limits and prices are unknown.`,
  };
}

function localModelFrom(reference: string): Model {
  if (!reference) return localModel();
  const path = resolvePath(reference, process.cwd());
  return localModel(/\.gguf$/i.test(path) && existsSync(path) ? path : reference);
}

function isExactly(model: Model, name: string): boolean {
  return model.id.toLowerCase() === name.toLowerCase();
}

function isLoosely(model: Model, name: string): boolean {
  const simplified = (text: string): string => text.toLowerCase().replace(/[\s._-]+/g, "-");
  return [model.id, model.name].some((candidate) => simplified(candidate).includes(simplified(name)));
}

/** Matches that differ only in their numbers are versions of one model, and the newest is meant. */
function onlyOne(runtime: ModelRuntime, text: string, matches: Model[]): Model {
  const usable = matches.filter((model) => runtime.hasConfiguredAuth(model.provider));
  const candidates = usable.length > 0 ? usable : matches;
  const families = new Set(candidates.map((model) => fullName(model).replace(/[-.]?\d+(?![\db])/gi, "")));
  const [newest] =
    candidates.length > 1
      ? candidates.toSorted((a, b) => b.id.localeCompare(a.id, "en", { numeric: true }))
      : candidates;
  if (newest && families.size === 1) return newest;
  throw new UsageError(`"${text}" matches several models: ${candidates.map(fullName).join(", ")}. Name one of them.`);
}

function levelHint(pool: readonly Model[], name: string): string {
  const [, stem, suffix = ""] = /^(.+):([a-z]+)$/i.exec(name) ?? [];
  if (!stem || !pool.some((model) => isLoosely(model, stem))) return "";
  return ` "${suffix}" is not a thinking level.${didYouMean(suffix, THINKING_LEVELS)}`;
}
