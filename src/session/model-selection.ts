import type { ThinkingLevel } from "../agent/hooks.ts";
import { NO_MODEL } from "../agent/state.ts";
import { clampThinkingLevel, getSupportedThinkingLevels, type Model } from "../ai/model.ts";
import type { SessionCore } from "./core.ts";

/** The session's model and thinking level. Each change is stored, so that a continued session gets them back. */
export class ModelSelection {
  readonly #core: SessionCore;

  constructor(core: SessionCore) {
    this.#core = core;
  }

  get model(): Model | undefined {
    const { model } = this.#core.agent.state;
    return model === NO_MODEL ? undefined : model;
  }

  /** Stores what the session starts with, where the history says otherwise. */
  recordInitial(): void {
    const { history, agent } = this.#core;
    const { model, thinkingLevel } = agent.state;
    if (model === NO_MODEL) return;
    const stored = history.buildSessionContext();
    if (stored.model?.provider !== model.provider || stored.model.modelId !== model.id)
      history.appendModelChange(model.provider, model.id);
    if (!stored.model || stored.thinkingLevel !== thinkingLevel) history.appendThinkingLevelChange(thinkingLevel);
  }

  async setModel(model: Model): Promise<void> {
    const { history, agent, models } = this.#core;
    await models.prepare(model);
    history.appendModelChange(model.provider, model.id);
    agent.state.model = model;
    this.setThinkingLevel(agent.state.thinkingLevel);
  }

  setThinkingLevel(wanted: ThinkingLevel): void {
    const { history, agent, emit } = this.#core;
    const level = clampThinkingLevel(agent.state.model, wanted);
    if (level === agent.state.thinkingLevel) return;
    history.appendThinkingLevelChange(level);
    agent.state.thinkingLevel = level;
    emit({ type: "thinking_level_changed", level });
  }

  levels(): ThinkingLevel[] {
    return getSupportedThinkingLevels(this.#core.agent.state.model);
  }
}
