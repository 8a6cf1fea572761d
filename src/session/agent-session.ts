import type { Agent } from "../agent/agent.ts";
import type { ThinkingLevel } from "../agent/hooks.ts";
import { type AgentMessage, userMessage } from "../agent/messages.ts";
import type { ImageContent } from "../ai/messages.ts";
import type { Model } from "../ai/model.ts";
import { UsageError } from "../base/errors.ts";
import { Listeners } from "../base/listeners.ts";
import type { SettingsManager } from "../config/settings-manager.ts";
import type { SessionManager } from "../history/session-manager.ts";
import { noModelError } from "../models/initial-model.ts";
import type { ModelRuntime } from "../models/model-runtime.ts";
import { buildSystemPrompt } from "../resources/system-prompt.ts";
import type { AnyToolDefinition } from "../tools/definition.ts";
import type { SessionCore } from "./core.ts";
import type { AgentSessionEvent, AgentSessionEventListener } from "./events.ts";
import { Inbox, type QueuedTexts } from "./inbox.ts";
import { type InstructionSource, Instructions } from "./instructions.ts";
import { ModelSelection } from "./model-selection.ts";
import { Retry } from "./retry.ts";
import type { RunResult } from "./run-result.ts";
import { Runner } from "./runner.ts";
import type { ToolChoices } from "./tool-selection.ts";
import { ToolSet } from "./tool-set.ts";
import { Transcript } from "./transcript.ts";

export interface AgentSessionConfig extends ToolChoices {
  agent: Agent;
  cwd: string;
  sessionManager: SessionManager;
  settingsManager: SettingsManager;
  modelRuntime: ModelRuntime;
  resourceLoader: InstructionSource;
  customTools?: AnyToolDefinition[];
}

export interface RunOptions {
  images?: ImageContent[];
}

/** One conversation. A facade: each job is a part in this folder. */
export class AgentSession {
  readonly agent: Agent;
  readonly sessionManager: SessionManager;
  readonly settingsManager: SettingsManager;
  readonly modelRuntime: ModelRuntime;
  readonly #listeners = new Listeners<[AgentSessionEvent]>();
  readonly #models: ModelSelection;
  readonly #tools: ToolSet;
  readonly #instructions: Instructions;
  readonly #inbox: Inbox;
  readonly #runner: Runner;

  constructor(config: AgentSessionConfig) {
    const { agent, cwd, sessionManager: history, settingsManager: settings, modelRuntime: models } = config;
    const core: SessionCore = { agent, cwd, history, settings, models, emit: (event) => this.#listeners.notify(event) };
    this.agent = agent;
    this.sessionManager = history;
    this.settingsManager = settings;
    this.modelRuntime = models;

    this.#models = new ModelSelection(core);
    this.#tools = new ToolSet(core, config, () => ({
      cwd,
      model: this.model,
      thinkingLevel: this.thinkingLevel,
      sessionManager: history,
    }));
    this.#tools.register(config.customTools ?? []);
    this.#tools.assertChoicesMatch();
    this.#instructions = new Instructions(core, config.resourceLoader, this.#tools);
    this.#inbox = new Inbox(core);
    const transcript = new Transcript(core);
    this.#runner = new Runner(core, {
      transcript,
      instructions: this.#instructions,
      inbox: this.#inbox,
      retry: new Retry(core),
    });
    transcript.refresh();
    this.#models.recordInitial();
  }

  get messages(): AgentMessage[] {
    return this.agent.state.messages;
  }

  get model(): Model | undefined {
    return this.#models.model;
  }

  get thinkingLevel(): ThinkingLevel {
    return this.agent.state.thinkingLevel;
  }

  get systemPrompt(): string {
    return buildSystemPrompt(this.#instructions.options());
  }

  subscribe(listener: AgentSessionEventListener): () => void {
    return this.#listeners.add(listener);
  }

  /** Runs a prompt to its end. It rejects only when no run could start; how a run ended is in the result. */
  async run(text: string, { images }: RunOptions = {}): Promise<RunResult> {
    if (this.#runner.isRunning)
      throw new UsageError("A run is in progress. Use steer() or followUp(), or wait for it.");
    if (!this.model) throw noModelError();
    return this.#runner.start([userMessage(text, images)]);
  }

  steer(text: string, images?: ImageContent[]): void {
    this.#inbox.add("steer", userMessage(text, images));
  }

  followUp(text: string, images?: ImageContent[]): void {
    this.#inbox.add("followUp", userMessage(text, images));
  }

  clearQueue(): QueuedTexts {
    return this.#inbox.clear();
  }

  /** Stops the run, and waits until it has settled. */
  abort(): Promise<void> {
    this.#runner.abort();
    return this.#runner.waitForIdle();
  }

  setModel(model: Model): Promise<void> {
    return this.#models.setModel(model);
  }

  setThinkingLevel(level: ThinkingLevel): void {
    this.#models.setThinkingLevel(level);
  }

  setSessionName(name: string): void {
    this.sessionManager.appendSessionInfo(name);
    this.#listeners.notify({ type: "session_info_changed", name: this.sessionManager.getSessionName() });
  }

  /** Stops any run, drops the subscribers and frees the session's file. */
  dispose(): void {
    this.#listeners.clear();
    if (this.#runner.isRunning) void this.abort().then(() => this.sessionManager.close());
    else this.sessionManager.close();
  }
}
