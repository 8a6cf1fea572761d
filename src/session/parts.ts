import type { Agent } from "../agent/agent.ts";
import type { ToolPipeline } from "../agent/tool-stages.ts";
import { cleanupSessionResources } from "../ai/session-resources.ts";
import type { Model } from "../ai/types/model.ts";
import type { Transport } from "../ai/types/request.ts";
import { Listeners } from "../base/async/listeners.ts";
import { messageOf } from "../base/errors.ts";
import type { SettingsManager } from "../config/settings-manager.ts";
import type { SessionManager } from "../history/session-manager.ts";
import type { ApiKeys } from "../models/keyring.ts";
import type { ScopedModel } from "../models/model-name.ts";
import type { ModelRuntime } from "../models/model-runtime.ts";
import type { ToolContext } from "../tools/definition.ts";
import { hostedWorkspace, localWorkspace } from "../workspace/local/local-workspace.ts";
import type { Sandbox } from "../workspace/sandbox/sandbox.ts";
import type { WorkspaceOptions } from "../workspace/workspace.ts";
import { Summarizer } from "./compaction/summarizer.ts";
import type { SessionCore } from "./core.ts";
import type { AgentSessionEvent } from "./events.ts";
import type { SessionEnvironment } from "./hooks.ts";
import { InputGate } from "./input/input-gate.ts";
import { InputRouter } from "./input/input-router.ts";
import { PendingMessages } from "./input/pending-messages.ts";
import type { Budget } from "./model/budget.ts";
import { type InstructionSource, Instructions } from "./model/instructions.ts";
import { createModelPipeline } from "./model/pipeline.ts";
import { ModelSelection } from "./model/selection.ts";
import { SessionBudget } from "./model/session-budget.ts";
import { PermissionGuard } from "./permissions/guard.ts";
import { Fallback, Recovery } from "./recovery/recovery.ts";
import { ChangeTracking, type TrackingOptions } from "./run/change-tracking.ts";
import type { RunLimits } from "./run/limits.ts";
import { Recorder } from "./run/recorder.ts";
import { Runner } from "./run/runner.ts";
import { Jobs } from "./shell/jobs.ts";
import { UserShell } from "./shell/user-shell.ts";
import type { SessionState } from "./state.ts";
import { SubtaskRegistry } from "./subtasks/registry.ts";
import { NestedCalls } from "./tools/nested-calls.ts";
import { createToolPipeline } from "./tools/pipeline.ts";
import type { ToolChoices } from "./tools/selection.ts";
import { ToolSet } from "./tools/tool-set.ts";
import type { SessionTool } from "./tools/traits.ts";
import type { SessionTracing, TracingOptions } from "./tracing/types.ts";
import { Transcript } from "./transcript.ts";

export interface SessionOptions
  extends ToolChoices,
    WorkspaceOptions,
    TracingOptions,
    Pick<TrackingOptions, "undo" | "ownWorktree"> {
  /** US dollars for all that the session ever spends, or a `Budget` that it shares with others. */
  budget?: number | Budget;
  /** Keys for this session alone, by provider. They come before all others, and are not stored. */
  apiKeys?: ApiKeys;
  customTools?: SessionTool[];
  /** The models that `cycleModel` goes through. By default, all that have a key. */
  scopedModels?: ScopedModel[];
  /** Each takes over, in turn, when a run has used up its retries. By default, the `fallbackModels` setting. */
  fallbackModels?: (Model | ScopedModel)[];
  /** Limits and an output schema for each run that does not give its own. */
  runDefaults?: RunLimits;
  /** Lets jobs live on when the session ends, and when this process does. */
  keepJobs?: boolean;
  /** Sends each HTTP request to a model, in place of `httpTransport`. `fetch` is one. */
  transport?: Transport;
}

export interface SessionConfig extends SessionOptions {
  agent: Agent;
  cwd: string;
  agentDir?: string;
  sessionManager: SessionManager;
  settingsManager: SettingsManager;
  modelRuntime: ModelRuntime;
  resourceLoader: InstructionSource;
  sandbox?: Sandbox;
  tracing?: SessionTracing;
  /** @internal For a subtask, its session's. */
  guard?: PermissionGuard;
  isHosted?: boolean;
  /** Names in the tool choices that need not match a tool. */
  savedToolNames?: string[];
  /** The prompt's environment section for a `workspace`. Otherwise this machine is described. */
  environment?: string;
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
  readonly pending: PendingMessages;
  readonly summarizer: Summarizer;
  readonly fallback: Fallback;
  readonly recovery: Recovery;
  readonly runner: Runner;
  readonly recorder: Recorder;
  readonly inputGate: InputGate;
  readonly inputRouter: InputRouter;
  readonly shell: UserShell;
  readonly changes: ChangeTracking;
  readonly budget: SessionBudget;
  readonly guard: PermissionGuard;
  readonly nestedCalls: NestedCalls;
  readonly subtasks = new SubtaskRegistry();
  readonly callTool: ToolPipeline;
  state: Readonly<SessionState> = {};
  /** Called when the session's caller has chosen the active tools. */
  onToolsChosen: (() => void) | undefined;
  #disposal: Promise<void> | undefined;

  constructor(config: SessionConfig, env: SessionEnvironment) {
    const { agent, cwd, sessionManager: history, settingsManager: settings, modelRuntime: models } = config;
    const automatic = { compaction: settings.current.compaction.enabled, retry: settings.current.retry.enabled };
    const machine = config.isHosted ? hostedWorkspace(history.getSessionId()) : localWorkspace;
    const core: SessionCore = {
      agent,
      cwd,
      history,
      settings,
      models,
      automatic,
      workspace: config.workspace ?? config.sandbox ?? machine,
      sandbox: config.sandbox,
      tracing: config.tracing,
      jobs: new Jobs(settings, config),
      env,
      requestModel: (request) => requestModel(request),
      emit: (event) => this.listeners.notify(event),
    };
    this.config = config;
    this.core = core;
    this.guard = config.guard ?? new PermissionGuard(core, this, config);
    this.models = new ModelSelection(core, config.scopedModels);
    this.transcript = new Transcript(core);
    this.changes = new ChangeTracking(core, this.transcript, config);
    this.budget = new SessionBudget(core, config.budget);
    this.tools = new ToolSet(core, config, () => this.#toolContext(), this.changes.trackWrites(core.workspace));
    this.instructions = new Instructions(core, config.resourceLoader, this.tools, this.guard, config.environment);
    this.pending = new PendingMessages(core);
    this.summarizer = new Summarizer(core, this.transcript);
    this.fallback = new Fallback(core, this.models, config.fallbackModels ?? []);
    this.recovery = new Recovery(core, this);
    this.runner = new Runner(core, this);
    this.nestedCalls = new NestedCalls(core, this.tools, this.subtasks);
    this.recorder = new Recorder(core, this);
    this.inputGate = new InputGate(core, this.runner);
    this.inputRouter = new InputRouter(core, this, config.runDefaults ?? {});
    this.shell = new UserShell(core, this.transcript);

    this.callTool = createToolPipeline(this);
    const requestModel = createModelPipeline(this);
    agent.useHarness({ callTool: this.callTool, requestModel, ...this.runner.loopHooks });

    this.tools.register(config.customTools ?? []);
    this.transcript.refresh();
    this.models.recordInitial();
  }

  /** Stops the run or the summary in progress, and waits for that one alone. */
  async halt(): Promise<void> {
    this.runner.abort();
    this.summarizer.abort();
    await Promise.all([this.runner.settled, this.summarizer.waitForIdle()]);
  }

  /** Also waits for input that is on its way to a run. */
  async waitForIdle(): Promise<void> {
    const { runner, summarizer, inputGate } = this;
    while (runner.signal || summarizer.isRunning || inputGate.arriving.size > 0)
      await Promise.allSettled([runner.settled, summarizer.waitForIdle(), ...inputGate.arriving]);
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
    const { runner, summarizer, shell, core } = this;
    const { history } = core;
    this.inputGate.close();
    if (runner.signal || summarizer.isRunning || shell.isRunning) await Promise.all([this.halt(), shell.abort()]);
    const killing = core.jobs.close();
    const closing = core.env.close();
    if (closing || killing) await Promise.all([closing, killing]);
    this.listeners.clear();
    cleanupSessionResources(history.getSessionId());
    // A file is written as each entry comes, and is free at once. Any other store may still hold some in a queue.
    if (!history.getSessionFile()) await history.flush().catch(warnOfLoss);
    history.close();
    await this.changes.close();
    await this.config.sandbox?.dispose();
    await this.config.onDispose?.();
  }

  #toolContext(): ToolContext {
    const { cwd, agent, history } = this.core;
    const { thinkingLevel } = agent.state;
    return {
      cwd,
      model: this.models.model,
      thinkingLevel,
      sessionManager: history,
      pathRules: this.guard.policy,
      isScriptCall: (id) => this.nestedCalls.isScriptCall(id),
    };
  }
}

/** `dispose` has no caller left to reject to. */
function warnOfLoss(thrown: unknown): void {
  process.emitWarning(`The session's last entries were not stored: ${messageOf(thrown)}`, "PinionWarning");
}
