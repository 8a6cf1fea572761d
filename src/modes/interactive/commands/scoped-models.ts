import type { Model } from "../../../ai/types/model.ts";
import { counted } from "../../../base/text/format.ts";
import { fullName, type ScopedModel } from "../../../models/model-name.ts";
import { theme } from "../../../tui/theme/current.ts";
import type { App } from "../app.ts";
import { searchModels } from "./model.ts";
import { pick, saved } from "./shared.ts";

/** Each change holds at once, for this session. With none ticked, every model is in the cycle. */
export async function chooseScope(app: App): Promise<void> {
  const { session } = app;
  const available = session.modelRuntime.getAvailableSnapshot().map((model): ScopedModel => ({ model }));
  // The scope's own entries come last, so that their thinking levels are kept.
  const entries = new Map([...available, ...session.scopedModels].map((entry) => [fullName(entry.model), entry]));
  const modelOf = (entry: ScopedModel): Model => entries.get(fullName(entry.model))?.model ?? entry.model;
  const ticked = (): Model[] => session.scopedModels.map(modelOf);
  const tick = (models: Model[]): void =>
    session.setScopedModels([...new Set(models)].flatMap((model) => entries.get(fullName(model)) ?? []));
  const untick = (models: readonly Model[]): void => tick(ticked().filter((model) => !models.includes(model)));
  const toggle = (models: Model[]): void =>
    models.every((model) => ticked().includes(model)) ? untick(models) : tick([...ticked(), ...models]);
  const all = [...entries.values()].map(modelOf);
  const move = (model: Model | undefined, step: number): void => {
    const order = ticked();
    const at = model ? order.indexOf(model) : -1;
    if (model && at >= 0 && order[at + step]) tick(order.toSpliced(at, 1).toSpliced(at + step, 0, model));
  };

  const choice = await pick<Model>(app, {
    title: () => `Models to cycle through: ${ticked().length || "all"}`,
    items: (query) => searchModels([...new Set([...ticked(), ...all])], query),
    row: (model) => ({
      lead: ticked().includes(model) ? theme.fg("success", "[x] ") : theme.fg("dim", "[ ] "),
      label: model.id,
      detail: model.provider,
    }),
    empty: "No model has a key. Use /login",
    keys: [
      { key: "tui.select.confirm", hint: "tick", run: (model) => model && toggle([model]) },
      { key: "app.models.enableAll", hint: "all", run: (_, shown) => tick([...ticked(), ...shown]) },
      { key: "app.models.clearAll", hint: "none", run: (_, shown) => untick(shown) },
      {
        key: "app.models.toggleProvider",
        hint: "provider",
        run: (model) => toggle(all.filter(({ provider }) => provider === model?.provider)),
      },
      { key: "app.models.reorderUp", hint: "earlier", run: (model) => move(model, -1) },
      { key: "app.models.reorderDown", hint: "later", run: (model) => move(model, 1) },
      { key: "app.models.save", hint: "save" },
    ],
  });
  if (!choice) return;
  const names = session.scopedModels.map(({ model, thinkingLevel }) =>
    thinkingLevel ? `${fullName(model)}:${thinkingLevel}` : fullName(model),
  );
  session.settingsManager.setEnabledModels(names.length > 0 ? names : undefined);
  await saved(app);
  app.notify(`Saved: new sessions cycle through ${names.length > 0 ? counted(names.length, "model") : "all models"}`);
}
