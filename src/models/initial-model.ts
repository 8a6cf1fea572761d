import {
  clampThinkingLevel,
  isThinkingLevel,
  type Model,
  type ModelThinkingLevel,
  modelsAreEqual,
} from "../ai/model.ts";
import { UsageError } from "../base/errors.ts";
import type { SettingsManager } from "../config/settings-manager.ts";
import { findModelByName, fullName, type ScopedModel } from "./model-name.ts";
import type { ModelRuntime } from "./model-runtime.ts";

export interface ModelWishes {
  model?: Model;
  thinkingLevel?: ModelThinkingLevel;
  scopedModels?: ScopedModel[];
  /** What a continued session last used. */
  stored?: { model: { provider: string; modelId: string } | null; thinkingLevel: string };
}

export interface InitialModel {
  model: Model | undefined;
  thinkingLevel: ModelThinkingLevel;
  /** Set when a continued session's model cannot be used. */
  fallbackMessage?: string;
}

export function noModelError(): UsageError {
  return new UsageError(
    "No model is set up. Add a provider and its key to models.json in the agent folder, or pass --model local to run one on this machine, with no key.",
  );
}

/** The model asked for; else the session's own; else the settings' default; else the first that has a key. */
export function chooseInitialModel(
  runtime: ModelRuntime,
  settings: SettingsManager,
  wishes: ModelWishes,
): InitialModel {
  const last = wishes.model ? undefined : wishes.stored?.model;
  const restored =
    last && runtime.hasConfiguredAuth(last.provider)
      ? (runtime.getModel(last.provider, last.modelId) ?? runtime.getUnlistedModel(last.provider, last.modelId))
      : undefined;
  const model = wishes.model ?? restored ?? defaultModel(runtime, settings, wishes.scopedModels ?? []);
  if (!model) return { model, thinkingLevel: "off" };

  const { modelThinkingLevels, defaultThinkingLevel } = settings.current;
  const levels = [
    wishes.thinkingLevel,
    wishes.stored?.thinkingLevel,
    wishes.scopedModels?.find((scoped) => modelsAreEqual(scoped.model, model))?.thinkingLevel,
    modelThinkingLevels?.[fullName(model)],
    defaultThinkingLevel,
  ];
  return {
    model,
    thinkingLevel: clampThinkingLevel(model, levels.find(isThinkingLevel) ?? "medium"),
    fallbackMessage:
      last && !restored
        ? `This session used ${last.provider}/${last.modelId}, which is not set up. It continues with ${fullName(model)}.`
        : undefined,
  };
}

/** A default that names nothing is an error: falling back would send the user's code to a provider they did not choose. */
function defaultModel(runtime: ModelRuntime, settings: SettingsManager, scope: ScopedModel[]): Model | undefined {
  const { defaultProvider, defaultModel: name } = settings.current;
  const inScope = scope.find(({ model }) => model.provider === defaultProvider && model.id === name) ?? scope[0];
  if (inScope) return inScope.model;
  if (!name)
    return runtime.getAvailableSnapshot().find(({ provider }) => !defaultProvider || provider === defaultProvider);
  try {
    return findModelByName(runtime, name, defaultProvider).model;
  } catch (thrown) {
    throw new UsageError(`The default model in settings.json cannot be used. ${(thrown as Error).message}`);
  }
}
