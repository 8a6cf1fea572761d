import type { ThinkingLevel } from "../../agent/hooks.ts";
import { NO_MODEL } from "../../agent/state.ts";
import {
  clampThinkingLevel,
  getSupportedThinkingLevels,
  isThinkingLevel,
  type Model,
  modelsAreEqual,
} from "../../ai/types/model.ts";
import { isVirtualModel } from "../../ai/types/virtual.ts";
import { UsageError } from "../../base/errors.ts";
import { fullName, type ScopedModel } from "../../models/model-name.ts";
import { latestRoute, type RoutedModel } from "../../models/virtual-models.ts";
import type { SessionCore } from "../core.ts";
import { storedVirtualModel } from "./routing.ts";

export interface ModelMutationOptions {
  /** Also saves the choice as the user's default. */
  persist?: boolean;
}

export interface ModelCycleResult extends Required<ScopedModel> {
  isScoped: boolean;
}

/** The session's model and thinking level. Each change is stored, so that a continued session gets them back. */
export class ModelSelection {
  scope: readonly ScopedModel[];
  readonly #core: SessionCore;
  /** Kept apart from the level in force, so that passing through a model that cannot think does not lose it. */
  #wantedLevel: ThinkingLevel;

  constructor(core: SessionCore, scope: ScopedModel[] = []) {
    this.#core = core;
    this.scope = scope;
    const { model, thinkingLevel } = core.agent.state;
    this.#wantedLevel = model.reasoning ? thinkingLevel : (core.settings.current.defaultThinkingLevel ?? "medium");
  }

  get model(): Model | undefined {
    const { model } = this.#core.agent.state;
    return model === NO_MODEL ? undefined : model;
  }

  get routed(): RoutedModel | undefined {
    const { model, messages } = this.#core.agent.state;
    return isVirtualModel(model) ? latestRoute(this.#core.models, messages) : undefined;
  }

  /** Stores what the session starts with, where the history says otherwise. */
  recordInitial(): void {
    const { history, agent } = this.#core;
    const { model, thinkingLevel } = agent.state;
    if (model === NO_MODEL) return;
    const stored = history.buildSessionContext();
    const selected = storedVirtualModel(history, this.#core.models) ?? stored.model;
    if (selected?.provider !== model.provider || selected.modelId !== model.id)
      history.appendModelChange(model.provider, model.id);
    if (!stored.model || stored.thinkingLevel !== thinkingLevel) history.appendThinkingLevelChange(thinkingLevel);
  }

  async setModel(
    { model, thinkingLevel }: ScopedModel,
    { persist }: ModelMutationOptions,
    source: "set" | "cycle" = "set",
  ): Promise<void> {
    const { history, agent, models, settings, env } = this.#core;
    const previous = this.model;
    models.assertUsable(model);
    history.appendModelChange(model.provider, model.id);
    agent.state.model = model;
    if (persist) settings.setDefaultModelAndProvider(model.provider, model.id);
    this.setThinkingLevel(
      thinkingLevel ?? settings.current.modelThinkingLevels[fullName(model)] ?? this.#wantedLevel,
      {},
    );
    if (!modelsAreEqual(model, previous)) await env.hooks?.input.modelSelected(model, previous, source);
  }

  /** Changes the model for a while. The thinking level that the settings give it does not become the session's. */
  async useStandIn(model: Model): Promise<void> {
    const wanted = this.#wantedLevel;
    await this.setModel({ model }, {});
    this.#wantedLevel = wanted;
  }

  /** Goes back from a stand-in, to `model` and the level that the session had with it. */
  returnTo(model: Model): Promise<void> {
    return this.setModel({ model, thinkingLevel: this.#wantedLevel }, {});
  }

  async cycleModel(step: 1 | -1, options: ModelMutationOptions): Promise<ModelCycleResult | undefined> {
    const { agent, models } = this.#core;
    const isScoped = this.scope.length > 0;
    const ring: ScopedModel[] = isScoped
      ? this.scope.filter(({ model }) => models.hasConfiguredAuth(model.provider))
      : models.getAvailableSnapshot().map((model) => ({ model }));
    const at = ring.findIndex(({ model }) => modelsAreEqual(model, this.model));
    const next = ring.at(at < 0 ? 0 : (at + step) % ring.length);
    if (!next || next === ring[at]) return undefined;
    await this.setModel(next, options, "cycle");
    return { model: next.model, thinkingLevel: agent.state.thinkingLevel, isScoped };
  }

  setThinkingLevel(wanted: ThinkingLevel, { persist }: ModelMutationOptions): void {
    const { history, agent, settings, emit } = this.#core;
    if (!isThinkingLevel(wanted)) throw new UsageError(`"${wanted}" is not a thinking level.`);
    this.#wantedLevel = wanted;
    if (persist) settings.setDefaultThinkingLevel(wanted);
    const level = clampThinkingLevel(agent.state.model, wanted);
    if (level === agent.state.thinkingLevel) return;
    history.appendThinkingLevelChange(level);
    agent.state.thinkingLevel = level;
    emit({ type: "thinking_level_changed", level });
  }

  cycleThinkingLevel(options: ModelMutationOptions): ThinkingLevel | undefined {
    const { model, thinkingLevel } = this.#core.agent.state;
    const levels = this.levels();
    const next = model.reasoning ? levels[(levels.indexOf(thinkingLevel) + 1) % levels.length] : undefined;
    if (next) this.setThinkingLevel(next, options);
    return next;
  }

  levels(): ThinkingLevel[] {
    return getSupportedThinkingLevels(this.#core.agent.state.model);
  }
}
