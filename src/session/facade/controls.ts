import type { ThinkingLevel } from "../../agent/hooks.ts";
import type { QueueMode } from "../../agent/queue.ts";
import type { Model } from "../../ai/model.ts";
import type { ScopedModel } from "../../models/model-name.ts";
import type { ModelCycleResult, ModelMutationOptions } from "../model-selection.ts";
import type { SessionTool, ToolInfo } from "../tool-traits.ts";
import { SessionView } from "./view.ts";

/** The members of `AgentSession` that set how it works. A change holds for this session, and leaves the settings alone. */
export class SessionControls extends SessionView {
  readonly #switches = new Map<string, (next: SessionControls) => void>();

  get model(): Model | undefined {
    return this.parts.models.model;
  }

  /** Rejects when the model has no key. */
  setModel(model: Model, options: ModelMutationOptions = {}): Promise<void> {
    return this.parts.models.setModel({ model }, options);
  }

  /** Resolves to nothing when there is no other model. */
  cycleModel(
    direction: "forward" | "backward" = "forward",
    options: ModelMutationOptions = {},
  ): Promise<ModelCycleResult | undefined> {
    return this.parts.models.cycleModel(direction === "forward" ? 1 : -1, options);
  }

  get scopedModels(): readonly ScopedModel[] {
    return this.parts.models.scope;
  }

  setScopedModels(scopedModels: ScopedModel[]): void {
    this.parts.models.scope = scopedModels;
  }

  get thinkingLevel(): ThinkingLevel {
    return this.agent.state.thinkingLevel;
  }

  /** A level that the model lacks becomes the nearest that it has. */
  setThinkingLevel(level: ThinkingLevel, options: ModelMutationOptions = {}): void {
    this.parts.models.setThinkingLevel(level, options);
  }

  cycleThinkingLevel(options: ModelMutationOptions = {}): ThinkingLevel | undefined {
    return this.parts.models.cycleThinkingLevel(options);
  }

  getAvailableThinkingLevels(): ThinkingLevel[] {
    return this.parts.models.levels();
  }

  supportsThinking(): boolean {
    return this.agent.state.model.reasoning;
  }

  getAllTools(): ToolInfo[] {
    return this.parts.tools.describe();
  }

  getToolDefinition(name: string): SessionTool | undefined {
    return this.parts.tools.all().find((tool) => tool.name === name);
  }

  getActiveToolNames(): string[] {
    return this.parts.tools.active().map(({ name }) => name);
  }

  /** Takes effect at the next turn. A name that is not among `getAllTools()` has no effect. */
  setActiveToolsByName(names: string[]): void {
    this.parts.tools.setActive(names);
  }

  /** Adds tools and turns them on. The `tools` option does not limit these, but `excludeTools` does. */
  registerTools(definitions: SessionTool[]): void {
    this.parts.tools.register(definitions, { insist: true });
  }

  unregisterTools(names: string[]): void {
    this.parts.tools.unregister(names);
  }

  get steeringMode(): QueueMode {
    return this.agent.steeringMode;
  }

  setSteeringMode(mode: QueueMode): void {
    this.agent.steeringMode = mode;
    this.#switches.set("steeringMode", (next) => next.setSteeringMode(mode));
  }

  get followUpMode(): QueueMode {
    return this.agent.followUpMode;
  }

  setFollowUpMode(mode: QueueMode): void {
    this.agent.followUpMode = mode;
    this.#switches.set("followUpMode", (next) => next.setFollowUpMode(mode));
  }

  get autoCompactionEnabled(): boolean {
    return this.parts.core.automatic.compaction;
  }

  setAutoCompactionEnabled(enabled: boolean): void {
    this.parts.core.automatic.compaction = enabled;
    this.#switches.set("autoCompactionEnabled", (next) => next.setAutoCompactionEnabled(enabled));
  }

  get autoRetryEnabled(): boolean {
    return this.parts.core.automatic.retry;
  }

  setAutoRetryEnabled(enabled: boolean): void {
    this.parts.core.automatic.retry = enabled;
    this.#switches.set("autoRetryEnabled", (next) => next.setAutoRetryEnabled(enabled));
  }

  /** @internal What a caller has switched is in no settings file, so the session that replaces this one is told. */
  passSwitchesTo(next: SessionControls): void {
    for (const repeat of this.#switches.values()) repeat(next);
  }

  setSessionName(name: string): void {
    this.sessionManager.appendSessionInfo(name);
    this.parts.core.emit({ type: "session_info_changed", name: this.sessionName });
  }
}
