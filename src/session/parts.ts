import type { Agent } from "../agent/agent.ts";
import type { ToolPipeline } from "../agent/tool-stages.ts";
import type { Model } from "../ai/model.ts";
import { cleanupSessionResources } from "../ai/session-resources.ts";
import { messageOf } from "../base/errors.ts";
import { Listeners } from "../base/listeners.ts";
import type { SettingsManager } from "../config/settings-manager.ts";
import type { SessionManager } from "../history/session-manager.ts";
import type { ScopedModel } from "../models/model-name.ts";
import type { ModelRuntime } from "../models/model-runtime.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { ToolContext } from "../tools/definition.ts";
import { Approval } from "./approval.ts";
import type { SessionCore } from "./core.ts";
import type { AgentSessionEvent } from "./events.ts";
import { Fallback } from "./fallback.ts";
import { HistoryWork } from "./history-work.ts";
import type { Surroundings } from "./hooks.ts";
import { Inbox } from "./inbox.ts";
import { type InstructionSource, Instructions } from "./instructions.ts";
import { Intake } from "./intake.ts";
import { Jobs } from "./jobs.ts";
import { createModelPipeline } from "./model/pipeline.ts";
import { ModelSelection } from "./model-selection.ts";
import { Prompter } from "./prompter.ts";
import { Recorder } from "./recorder.ts";
import { Recovery } from "./recovery.ts";
import type { RunContract } from "./run-contract.ts";
import { Runner } from "./runner.ts";
import type { SessionState } from "./state.ts";
import type { ToolChoices } from "./tool-selection.ts";
import { ToolSet } from "./tool-set.ts";
import type { SessionTool } from "./tool-traits.ts";
import { NestedCalls } from "./tools/nested-calls.ts";
import { createToolPipeline } from "./tools/pipeline.ts";
import { Transcript } from "./transcript.ts";
import { UserShell } from "./user-shell.ts";

export interface SessionOptions extends ToolChoices {
  customTools?: SessionTool[];
  /** The models that `cycleModel` goes through. By default, all that have a key. */
  scopedModels?: ScopedModel[];
  /** Each takes over, in turn, when a run has used up its retries. By default, the `fallbackModels` setting. */
  fallbackModels?: Model[];
  /** Limits and an output schema for each run that does not give its own. */
  runDefaults?: RunContract;
  /** Lets jobs live on when the session ends, and when this process does. */
  keepJobs?: boolean;
}

export interface SessionConfig extends SessionOptions {
  agent: Agent;
  cwd: string;
  sessionManager: SessionManager;
  settingsManager: SettingsManager;
  modelRuntime: ModelRuntime;
  resourceLoader: InstructionSource;
  sandbox?: Sandbox;
  /** Frees what was made for this session alone. */
  onDispose?: () => unknown;
}

/** The parts of one session, wired together. */
export class SessionParts {
  readonly listeners = new Listeners<[AgentSessionEvent]>();
  readonly config: SessionConfig;
  readonly core: SessionCore;
  readonly models: ModelSelection;
  readonly tools: ToolSet;
  readonly instructions: Instructions;
  readonly transcript: Transcript;
  readonly inbox: Inbox;
  readonly work: HistoryWork;
  readonly fallback: Fallback;
  readonly recovery: Recovery;
  readonly runner: Runner;
  readonly recorder: Recorder;
  readonly intake: Intake;
  readonly prompter: Prompter;
  readonly shell: UserShell;
  readonly approval: Approval;
  readonly nestedCalls: NestedCalls;
  readonly callTool: ToolPipeline;
  state: Readonly<SessionState> = {};
  #disposal: Promise<void> | undefined;

  constructor(config: SessionConfig, around: Surroundings) {
    const { agent, cwd, sessionManager: history, settingsManager: settings, modelRuntime: models } = config;
    const automatic = { compaction: settings.current.compaction.enabled, retry: settings.current.retry.enabled };
    const core: SessionCore = {
      agent,
      cwd,
      history,
      settings,
      models,
      automatic,
      sandbox: config.sandbox,
      jobs: new Jobs(settings, config),
      around,
      requestModel: (request) => requestModel(request),
      emit: (event) => this.listeners.notify(event),
    };
    this.config = config;
    this.core = core;
    this.models = new ModelSelection(core, config.scopedModels);
    this.tools = new ToolSet(core, config, () => this.#toolContext());
    this.instructions = new Instructions(core, config.resourceLoader, this.tools);
    this.transcript = new Transcript(core);
    this.inbox = new Inbox(core);
    this.work = new HistoryWork(core, this.transcript);
    this.fallback = new Fallback(core, this.models, config.fallbackModels ?? []);
    this.recovery = new Recovery(core, this);
    this.runner = new Runner(core, this);
    this.approval = new Approval(core, this.tools, config.ask);
    this.nestedCalls = new NestedCalls(core, this.tools);
    this.recorder = new Recorder(core, this);
    this.intake = new Intake(core, this.runner);
    this.prompter = new Prompter(core, this, config.runDefaults ?? {});
    this.shell = new UserShell(core, this.transcript);

    this.callTool = createToolPipeline(this);
    const requestModel = createModelPipeline(this);
    agent.useHarness({ callTool: this.callTool, requestModel, ...this.runner.turnControl });

    this.tools.register(config.customTools ?? []);
    this.transcript.refresh();
    this.models.recordInitial();
  }

  /** Stops the run or the summary in progress, and waits for that one alone. */
  async halt(): Promise<void> {
    this.runner.abort();
    this.work.abort();
    await Promise.all([this.runner.settled, this.work.waitForIdle()]);
  }

  /** Also waits for input that is on its way to a run. */
  async waitForIdle(): Promise<void> {
    const { runner, work, intake } = this;
    while (runner.signal || work.isRunning || intake.arriving.size > 0)
      await Promise.allSettled([runner.settled, work.waitForIdle(), ...intake.arriving]);
  }

  applyState(changes: SessionState): void {
    const { agent, automatic } = this.core;
    this.state = { ...this.state, ...changes };
    agent.steeringMode = changes.steeringMode ?? agent.steeringMode;
    agent.followUpMode = changes.followUpMode ?? agent.followUpMode;
    automatic.compaction = changes.autoCompaction ?? automatic.compaction;
    automatic.retry = changes.autoRetry ?? automatic.retry;
  }

  /** An idle session is free at once, before the promise resolves. */
  dispose(): Promise<void> {
    this.#disposal ??= this.#release();
    return this.#disposal;
  }

  async #release(): Promise<void> {
    const { runner, work, shell, core } = this;
    const { history } = core;
    this.intake.close();
    if (runner.signal || work.isRunning || shell.isRunning) await Promise.all([this.halt(), shell.abort()]);
    const killing = core.jobs.close();
    const closing = core.around.close();
    if (closing || killing) await Promise.all([closing, killing]);
    this.listeners.clear();
    cleanupSessionResources(history.getSessionId());
    // A file is written as each entry comes, and is free at once. Any other store may still hold some in a queue.
    if (!history.getSessionFile()) await history.flush().catch(warnOfLoss);
    history.close();
    await this.config.sandbox?.dispose();
    await this.config.onDispose?.();
  }

  #toolContext(): ToolContext {
    const { cwd, agent, history } = this.core;
    return { cwd, model: this.models.model, thinkingLevel: agent.state.thinkingLevel, sessionManager: history };
  }
}

/** `dispose` has no caller left to reject to. */
function warnOfLoss(thrown: unknown): void {
  process.emitWarning(`The session's last entries were not stored: ${messageOf(thrown)}`, "PinionWarning");
}
