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
import { findStandIn, latestSelection, markStandIn, type Selection } from "./stored-selection.ts";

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
  #own: Selection | undefined;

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

  /** While the model is a stand-in, what the session gets back. */
  get standsInFor(): Selection | undefined {
    return this.#own;
  }

  /** Stores what the session starts with, where the history says otherwise. */
  recordInitial(): void {
    const { history, agent } = this.#core;
    const { model, thinkingLevel } = agent.state;
    if (model === NO_MODEL) return;
    const stored = latestSelection(history, this.#core.models);
    if (stored?.model.provider !== model.provider || stored.model.modelId !== model.id || findStandIn(history))
      this.#record(model, this.#own);
    if (stored?.thinkingLevel !== thinkingLevel) history.appendThinkingLevelChange(thinkingLevel);
  }

  async setModel(
    { model, thinkingLevel }: ScopedModel,
    { persist }: ModelMutationOptions,
    { source = "set", standsInFor }: { source?: "set" | "cycle"; standsInFor?: Selection } = {},
  ): Promise<void> {
    const { agent, models, settings, env } = this.#core;
    const previous = this.model;
    models.assertUsable(model);
    this.#record(model, standsInFor);
    agent.state.model = model;
    if (persist) settings.setDefaultModelAndProvider(model.provider, model.id);
    this.setThinkingLevel(
      thinkingLevel ?? settings.current.modelThinkingLevels[fullName(model)] ?? this.#wantedLevel,
      {},
    );
    if (!modelsAreEqual(model, previous)) await env.hooks?.input.modelSelected(model, previous, source);
  }

  /** Changes the model for a while. The thinking level that it comes with does not become the session's. */
  async useStandIn(standIn: ScopedModel): Promise<void> {
    const wanted = this.#wantedLevel;
    const { model, thinkingLevel } = this.#core.agent.state;
    const standsInFor = this.#own ?? { model: { provider: model.provider, modelId: model.id }, thinkingLevel };
    await this.setModel(standIn, {}, { standsInFor });
    this.#wantedLevel = wanted;
  }

  /** Goes back from a stand-in, to `model` and the level that the session had with it. That may be a stand-in too. */
  returnTo(model: Model, standsInFor: Selection | undefined): Promise<void> {
    return this.setModel({ model, thinkingLevel: this.#wantedLevel }, {}, { standsInFor });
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
    await this.setModel(next, options, { source: "cycle" });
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

  #record({ provider, id }: Model, standsInFor: Selection | undefined): void {
    const { history } = this.#core;
    history.appendModelChange(provider, id);
    if (standsInFor) markStandIn(history, { provider, modelId: id }, standsInFor);
    this.#own = standsInFor;
  }
}
