import { type Model, type ModelThinkingLevel, modelsAreEqual } from "../ai/types/model.ts";
import type { Diagnostic } from "../base/diagnostic.ts";
import { messageOf, UsageError } from "../base/errors.ts";
import { matchesWildcard } from "../base/text/wildcard.ts";
import { findModelByName, fullName, type ScopedModel, splitLevel } from "./model-name.ts";
import type { ModelRuntime } from "./model-runtime.ts";

export interface ResolveModelScopeResult {
  scopedModels: ScopedModel[];
  /** A warning for each pattern that gave no usable model. */
  diagnostics: Diagnostic[];
}

/** The models to cycle through. A pattern is a name as `--model` takes it, or has `*` for any text. */
export async function resolveModelScopeWithDiagnostics(
  patterns: readonly string[],
  runtime: ModelRuntime,
): Promise<ResolveModelScopeResult> {
  return resolveModelScope(patterns, runtime);
}

export function resolveModelScope(
  patterns: readonly string[] | undefined,
  runtime: ModelRuntime,
): ResolveModelScopeResult {
  const scopedModels: ScopedModel[] = [];
  const diagnostics: Diagnostic[] = [];
  for (const pattern of patterns ?? []) {
    try {
      const matches = matching(runtime, pattern);
      scopedModels.push(
        ...matches.filter(({ model }) => !scopedModels.some((one) => modelsAreEqual(one.model, model))),
      );
    } catch (thrown) {
      diagnostics.push({ type: "warning", message: messageOf(thrown) });
    }
  }
  return { scopedModels, diagnostics };
}

function matching(runtime: ModelRuntime, pattern: string): ScopedModel[] {
  if (!pattern.includes("*")) {
    const { model, thinkingLevel } = findModelByName(runtime, pattern);
    runtime.assertUsable(model);
    return [{ model, thinkingLevel }];
  }
  const { stem, thinkingLevel } = splitLevel(pattern);
  const fits = (name: string): boolean => matchesWildcard(name.toLowerCase(), stem.toLowerCase());
  const models = runtime.getAvailableSnapshot().filter((model) => fits(model.id) || fits(fullName(model)));
  if (models.length === 0) throw new UsageError(`No model that has a key matches "${pattern}".`);
  return models.map((model) => ({ model, thinkingLevel }));
}

export interface ResolveCliModelResult {
  model: Model | undefined;
  thinkingLevel?: ModelThinkingLevel;
  warning: string | undefined;
  error: string | undefined;
}

/** What `--model` and `--provider` mean, for a program that takes the same flags. It never throws. */
export function resolveCliModel(options: {
  cliProvider?: string;
  cliModel?: string;
  cliThinking?: ModelThinkingLevel;
  inlineApiKey?: boolean;
  modelRuntime: ModelRuntime;
}): ResolveCliModelResult {
  const nothing = { model: undefined, warning: undefined, error: undefined };
  if (options.cliModel === undefined) return nothing;
  try {
    const named = findModelByName(options.modelRuntime, options.cliModel, options.cliProvider, options);
    return { ...nothing, ...named, thinkingLevel: options.cliThinking ?? named.thinkingLevel };
  } catch (thrown) {
    return { ...nothing, error: messageOf(thrown) };
  }
}
