import type { ThinkingLevel } from "../../../agent/hooks.ts";
import { type Model, modelsAreEqual } from "../../../ai/types/model.ts";
import { UsageError } from "../../../base/errors.ts";
import { LOCAL_MODEL_SIZE, localModel } from "../../../models/local/model.ts";
import { findModelByName, fullName, type ScopedModel } from "../../../models/model-name.ts";
import type { AutocompleteItem } from "../../../tui/editor/autocomplete.ts";
import { fuzzyFilter } from "../../../tui/text/fuzzy.ts";
import { theme } from "../../../tui/theme/current.ts";
import type { App } from "../app.ts";
import { pick, saved } from "./shared.ts";

export async function chooseModel(app: App, name: string): Promise<void> {
  const { session } = app;
  const { errors } = await session.modelRuntime.refresh({ allowNetwork: false });
  for (const { message } of errors.values()) app.notify(message, "warning");
  if (name) return useModel(app, findModelByName(session.modelRuntime, name), false);

  const models = offeredModels(app);
  const choice = await pick(app, {
    title: "Model",
    items: (query) => searchModels(models, query),
    row: (model) => ({
      lead: modelsAreEqual(model, session.model) ? theme.fg("success", "✓ ") : "  ",
      label: model.provider === "local" ? model.name : model.id,
      detail: model.provider,
    }),
    about: (model) => describe(app, model),
    keys: [{ key: "app.models.save", hint: "choose and make the default" }],
  });
  if (choice) await useModel(app, { model: choice.item }, choice.key === "app.models.save");
}

export function completeModel(app: App, prefix: string): AutocompleteItem[] {
  return searchModels(offeredModels(app), prefix).map((model) => ({
    value: fullName(model),
    label: model.id,
    description: model.provider,
  }));
}

export function searchModels(models: Model[], query: string): Model[] {
  return fuzzyFilter(models, query, ({ id, provider }) => `${id} ${provider}`);
}

export async function useModel(app: App, { model, thinkingLevel }: ScopedModel, persist: boolean): Promise<void> {
  await app.session.setModel(model, { persist });
  if (thinkingLevel) app.session.setThinkingLevel(thinkingLevel);
  if (persist) await saved(app);
  app.notify(`Model: ${fullName(model)}${persist ? ", now the default" : ""}`);
}

/** The current model, then those of the scope, then all others that have a key, then the local one. */
function offeredModels({ session }: App): Model[] {
  const { model, scopedModels, modelRuntime } = session;
  const local = modelRuntime.isInProcess("local") ? localModel() : [];
  const all = [model ?? [], scopedModels.map((scoped) => scoped.model), modelRuntime.getAvailableSnapshot(), local];
  return [...new Map(all.flat().map((one) => [fullName(one), one])).values()];
}

function describe({ session }: App, model: Model): string {
  if (session.modelRuntime.isInProcess(model.provider) && model.id === localModel().id)
    return `Runs on this machine. Its first use downloads ${LOCAL_MODEL_SIZE}.`;
  const { contextWindow, cost, reasoning, input } = model;
  const price = (dollars: number): string => `$${Number(dollars.toFixed(3))}`;
  return [
    `${new Intl.NumberFormat("en-US", { notation: "compact" }).format(contextWindow)} context`,
    (cost.input || cost.output) && `${price(cost.input)} in, ${price(cost.output)} out per million`,
    reasoning && "thinks",
    input.includes("image") && "sees images",
  ]
    .filter(Boolean)
    .join(" · ");
}

const LEVEL_DESCRIPTIONS: Record<ThinkingLevel, string> = {
  off: "Answers at once",
  minimal: "A moment's thought",
  low: "For routine work",
  medium: "For most work",
  high: "For hard problems",
  xhigh: "Longer still",
  max: "All that the model allows",
};

export async function chooseThinking(app: App, name: string): Promise<void> {
  const { session } = app;
  if (!session.supportsThinking()) throw new UsageError("This model does not reason. Choose another with /model.");
  const levels = session.getAvailableThinkingLevels();
  if (name) {
    const level = levels.find((one) => one === name.toLowerCase());
    if (!level) throw new UsageError(`This model has no level "${name}". It has ${levels.join(", ")}.`);
    return useLevel(app, level, false);
  }
  const choice = await pick(app, {
    title: "Thinking level",
    items: (query) => fuzzyFilter(levels, query, String),
    row: (level) => ({
      lead: level === session.thinkingLevel ? theme.fg("success", "✓ ") : "  ",
      label: level,
      detail: LEVEL_DESCRIPTIONS[level],
    }),
    start: session.thinkingLevel,
    keys: [{ key: "app.thinking.save", hint: "choose and make the default" }],
  });
  if (choice) await useLevel(app, choice.item, choice.key === "app.thinking.save");
}

export function completeLevel({ session }: App, prefix: string): AutocompleteItem[] {
  const levels = fuzzyFilter(session.getAvailableThinkingLevels(), prefix, String);
  return levels.map((level) => ({ value: level, label: level, description: LEVEL_DESCRIPTIONS[level] }));
}

async function useLevel(app: App, level: ThinkingLevel, persist: boolean): Promise<void> {
  app.session.setThinkingLevel(level, { persist });
  if (persist) await saved(app);
  app.notify(`Thinking: ${level}${persist ? ", now the default" : ""}`);
}
