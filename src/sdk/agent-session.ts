import type { Agent, QueueMode } from "../agent/agent.ts";
import type { ThinkingLevel } from "../agent/hooks.ts";
import type { AgentMessage } from "../agent/messages.ts";
import type { AgentState } from "../agent/state.ts";
import type { AgentToolParams } from "../agent/tool.ts";
import type { ImageContent, UserMessage } from "../ai/types/messages.ts";
import type { Model } from "../ai/types/model.ts";
import type { DiffOptions, DiffResult, UndoOptions, UndoResult } from "../changes/types.ts";
import type { SettingsManager } from "../config/settings-manager.ts";
import { exportJsonl } from "../export/jsonl.ts";
import type { ExtensionRunner } from "../extensions/runner.ts";
import type { AnyToolDefinition, ExtensionBindings } from "../extensions/types.ts";
import type { SessionManager } from "../history/session-manager.ts";
import type { ScopedModel } from "../models/model-name.ts";
import type { ModelRuntime } from "../models/model-runtime.ts";
import type { RoutedModel } from "../models/virtual-models.ts";
import { resourceCommands, type SlashCommandInfo } from "../resources/commands.ts";
import type { PromptTemplate } from "../resources/prompt-templates.ts";
import { buildSystemPrompt } from "../resources/system-prompt.ts";
import type {
  CompactionResult,
  ContextUsage,
  NavigateTreeOptions,
  NavigateTreeResult,
} from "../session/compaction/types.ts";
import type { AgentSessionEventListener } from "../session/events.ts";
import { ExtensionPort } from "../session/extension-port.ts";
import type {
  CustomMessageInput,
  CustomMessageOptions,
  InputOptions,
  PromptOptions,
  QueuedInputDisposition,
  RunOptions,
  SendUserMessageOptions,
} from "../session/input/options.ts";
import type { QueuedTexts } from "../session/input/pending-messages.ts";
import type { ModelCycleResult, ModelMutationOptions } from "../session/model/selection.ts";
import { type SessionConfig, SessionParts } from "../session/parts.ts";
import { type RunHandle, watchRun } from "../session/run/handle.ts";
import type { RunResult } from "../session/run/result.ts";
import type { ExecuteBashOptions } from "../session/shell/user-shell.ts";
import type { SessionState } from "../session/state.ts";
import { lastAssistantText, type SessionStats, sessionStats, userMessagesForForking } from "../session/stats.ts";
import { offerTaskTool } from "../session/subtasks/start.ts";
import type { SessionTool, ToolInfo } from "../session/tools/traits.ts";
import type { JobInfo, JobLog } from "../tools/bash/jobs.ts";
import type { BashResult } from "../tools/bash/run-shell.ts";
import { ExtensionHost, type ExtensionHostConfig } from "./extension-host.ts";
import { PatchFile } from "./patch-file.ts";
import type { ResourceLoader } from "./resource-loader.ts";

export interface AgentSessionConfig extends SessionConfig, ExtensionHostConfig {
  resourceLoader: ResourceLoader;
  customTools?: AnyToolDefinition[];
}

/** Run options whose result's `output` takes its type from the schema. */
type Typed<Schema> = Omit<RunOptions, "outputSchema"> & {
  outputSchema?: Schema;
  /** A file that gets the run's changes as a patch, however the run ends. */
  patch?: string;
};
type OutputOf<Schema> = boolean extends Schema ? unknown : AgentToolParams<Schema>;

/** One conversation, with its extensions and resources. Each member hands its work to one of the parts in `session/`. */
export class AgentSession {
  readonly agent: Agent;
  readonly sessionManager: SessionManager;
  readonly settingsManager: SettingsManager;
  readonly modelRuntime: ModelRuntime;
  readonly resourceLoader: ResourceLoader;
  /** @internal For the runtime that holds the session. */
  readonly extensions: ExtensionHost;
  readonly #parts: SessionParts;

  constructor(config: AgentSessionConfig) {
    this.agent = config.agent;
    this.sessionManager = config.sessionManager;
    this.settingsManager = config.settingsManager;
    this.modelRuntime = config.modelRuntime;
    this.resourceLoader = config.resourceLoader;
    this.extensions = new ExtensionHost(config);
    this.#parts = new SessionParts(config, this.extensions);
    offerTaskTool(this.#parts);
    this.extensions.join(this, new ExtensionPort(this.#parts));
  }

  /** @internal Adds an optional part, such as the cluster's `runCheckpointer`. */
  install<Part>(create: (parts: SessionParts) => Part): Part {
    return create(this.#parts);
  }

  // Running

  /** Runs a prompt to its end. It rejects only when no run could start; how a run ended is in its result. */
  run<const Schema extends object | boolean = object | boolean>(
    text: string,
    options: Typed<Schema> = {},
  ): RunHandle<OutputOf<Schema>> {
    return this.#watch(() => this.#parts.inputRouter.run(text, options), options.patch);
  }

  /** Runs with no new message, as after a limit, a failure or a kill. */
  continue<const Schema extends object | boolean = object | boolean>(
    options: Typed<Schema> = {},
  ): RunHandle<OutputOf<Schema>> {
    return this.#watch(() => this.#parts.inputRouter.continue(options), options.patch);
  }

  #watch<Output>(start: () => Promise<RunResult>, patch: string | undefined): RunHandle<Output> {
    const startWithPatch = async (path: string): Promise<RunResult> => {
      const file = new PatchFile(path, this.tracksChanges);
      const result = await start();
      await file.write((await this.getDiff({ runIds: [result.runId] })).patch);
      return result;
    };
    return watchRun(this.subscribe.bind(this), patch === undefined ? start : () => startWithPatch(patch));
  }

  /** Whether a message awaits a reply or a check has yet to pass, so that `continue` has something to do. */
  get canContinue(): boolean {
    return this.#parts.inputRouter.canContinue;
  }

  /** Resolves when the run has settled, however it ended, or at once when the prompt was queued. */
  async prompt(text: string, options: PromptOptions = {}): Promise<void> {
    await this.#parts.inputRouter.prompt(text, options);
  }

  /** Queues a message for the next turn, after the running tools. */
  async steer(text: string, images?: ImageContent[], options: InputOptions = {}): Promise<QueuedInputDisposition> {
    return this.#parts.inputRouter.queue("steer", text, { ...options, images });
  }

  /** Queues a message for when the run would otherwise end. */
  async followUp(text: string, images?: ImageContent[], options: InputOptions = {}): Promise<QueuedInputDisposition> {
    return this.#parts.inputRouter.queue("followUp", text, { ...options, images });
  }

  sendUserMessage(content: UserMessage["content"], options: SendUserMessageOptions = {}): Promise<void> {
    return this.#parts.inputRouter.sendUser(content, options);
  }

  sendCustomMessage<T = unknown>(message: CustomMessageInput<T>, options: CustomMessageOptions = {}): Promise<void> {
    return this.#parts.inputRouter.sendCustom(message, options);
  }

  clearQueue(): QueuedTexts {
    return this.#parts.pending.clear();
  }

  /** Stops the run, summary or dialog in progress, and waits for it. Queued messages stay queued. */
  abort(): Promise<void> {
    this.#parts.inputRouter.abort();
    this.#parts.core.env.interrupt();
    return this.#parts.halt();
  }

  abortRetry(): void {
    this.#parts.recovery.retry.cancel();
    this.#parts.core.summaryRetry?.cancel();
  }

  waitForIdle(): Promise<void> {
    return this.#parts.waitForIdle();
  }

  /** Replaces older messages with a summary. A run in progress is aborted first. */
  async compact(customInstructions?: string): Promise<CompactionResult> {
    if (this.isStreaming) await this.#parts.halt();
    this.#parts.inputRouter.assertIdle();
    this.sessionManager.catchUp();
    return this.#parts.summarizer.compact({ reason: "manual", customInstructions });
  }

  /** Whether `compact` would find something to summarize or shorten. It asks no model. */
  canCompact(): Promise<boolean> {
    return this.#parts.summarizer.compactor.canCompact();
  }

  abortCompaction(): void {
    this.#parts.summarizer.abort();
  }

  /** Moves to another point of this session's tree, optionally with a summary of the branch that is left. */
  async navigateTree(targetId: string, options: NavigateTreeOptions = {}): Promise<NavigateTreeResult> {
    this.#parts.inputRouter.assertIdle();
    this.sessionManager.catchUp();
    return this.#parts.summarizer.navigate(targetId, options);
  }

  abortBranchSummary(): void {
    this.#parts.summarizer.abort();
  }

  /** Runs a command of the user's. The model reads its output with the next prompt. */
  executeBash(
    command: string,
    onChunk?: (chunk: string) => void,
    options: ExecuteBashOptions = {},
  ): Promise<BashResult> {
    return this.#parts.shell.execute(command, onChunk, options);
  }

  recordBashResult(command: string, result: BashResult, options: ExecuteBashOptions = {}): void {
    this.#parts.shell.record(command, result, options);
  }

  abortBash(): void {
    void this.#parts.shell.abort();
  }

  /** False if the option or the setting `undo` has turned that off. */
  get tracksChanges(): boolean {
    return this.#parts.changes.isOn;
  }

  /** What the latest run changed, as a list and as a patch. */
  getDiff(options: DiffOptions = {}): Promise<DiffResult> {
    return this.#parts.changes.diff(options);
  }

  /** Puts back the files of the latest run. Rejects, and changes nothing, if that would lose somebody's work. */
  async undo(options: UndoOptions = {}): Promise<UndoResult> {
    this.#parts.inputRouter.assertIdle();
    return this.#parts.changes.undo(options);
  }

  /** The commands that run on after their calls, and the latest that have ended. */
  listJobs(): JobInfo[] {
    return this.#parts.core.jobs.list();
  }

  /** The last 50 KB of a job's output. */
  async getJobLog(id: number): Promise<JobLog> {
    const { jobs, workspace } = this.#parts.core;
    return (await import("../session/shell/job-log.ts")).readJobLog(jobs.get(id), workspace);
  }

  /** Kills all of a job's processes, and waits for that. */
  killJob(id: number): Promise<JobInfo> {
    return this.#parts.core.jobs.kill(id);
  }

  /** Takes the conversation from the history again, after a direct change to `sessionManager`. */
  refreshContext(): void {
    this.#parts.transcript.refresh();
  }

  /** Stops all work, drops the subscribers and frees the session's file. An idle session is free at once. */
  dispose(): void {
    void this[Symbol.asyncDispose]();
  }

  /** As `dispose`, and resolves when all is freed. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.#parts.dispose();
  }

  // Reading

  /** The session does not wait for a listener. One that throws is reported, and costs only itself. */
  subscribe(listener: AgentSessionEventListener): () => void {
    return this.#parts.listeners.add(listener);
  }

  get state(): AgentState {
    return this.agent.state;
  }

  /** What the model sees: the current branch, after any compaction. */
  get messages(): AgentMessage[] {
    return this.agent.state.messages;
  }

  /** With any change that the model has not been told of yet. */
  get systemPrompt(): string {
    return buildSystemPrompt(this.#parts.instructions.current());
  }

  get sessionId(): string {
    return this.sessionManager.getSessionId();
  }

  get sessionFile(): string | undefined {
    return this.sessionManager.getSessionFile();
  }

  get sessionName(): string | undefined {
    return this.sessionManager.getSessionName();
  }

  /** True from the acceptance of a prompt until its `agent_settled`. */
  get isStreaming(): boolean {
    return this.#parts.runner.signal !== undefined;
  }

  get isCompacting(): boolean {
    return this.#parts.summarizer.isRunning;
  }

  get isIdle(): boolean {
    return !this.isStreaming && !this.isCompacting;
  }

  get isRetrying(): boolean {
    return this.#parts.recovery.retry.isWaiting;
  }

  get retryAttempt(): number {
    return this.#parts.recovery.retry.attempt;
  }

  get isBashRunning(): boolean {
    return this.#parts.shell.isRunning;
  }

  get hasPendingBashMessages(): boolean {
    return this.#parts.transcript.hasHeld;
  }

  get pendingMessageCount(): number {
    return this.#parts.pending.size;
  }

  getSteeringMessages(): readonly string[] {
    return this.#parts.pending.texts().steering;
  }

  getFollowUpMessages(): readonly string[] {
    return this.#parts.pending.texts().followUp;
  }

  getLastAssistantText(): string | undefined {
    return lastAssistantText(this.messages);
  }

  getUserMessagesForForking(): { entryId: string; text: string }[] {
    return userMessagesForForking(this.sessionManager);
  }

  getContextUsage(): ContextUsage | undefined {
    return this.#parts.summarizer.compactor.contextUsage();
  }

  get isSandboxed(): boolean {
    return this.#parts.core.sandbox !== undefined;
  }

  getSessionStats(): SessionStats {
    return { ...sessionStats(this.sessionManager), contextUsage: this.getContextUsage() };
  }

  /** Writes one self-contained page, and returns its path. */
  async exportToHtml(outputPath?: string): Promise<string> {
    const { exportHtml } = await import("../export/html.ts");
    const { core, config } = this.#parts;
    return exportHtml(this.sessionManager, outputPath, core.cwd, { ...config, checkWrite: core.checkWrite });
  }

  /** Writes the current branch as a session file, and returns its path. */
  exportToJsonl(outputPath?: string): string {
    return exportJsonl(this.sessionManager, outputPath, this.#parts.config.workspace ? "." : this.#parts.core.cwd);
  }

  // Switching. A change holds for this session, and leaves the settings alone.

  get model(): Model | undefined {
    return this.#parts.models.model;
  }

  /** While the model is virtual, the physical one that gave the latest good reply. */
  get routedModel(): RoutedModel | undefined {
    return this.#parts.models.routed;
  }

  /** Rejects when the model has no key. */
  setModel(model: Model, options: ModelMutationOptions = {}): Promise<void> {
    return this.#parts.models.setModel({ model }, options);
  }

  /** Resolves to nothing when there is no other model. */
  cycleModel(
    direction: "forward" | "backward" = "forward",
    options: ModelMutationOptions = {},
  ): Promise<ModelCycleResult | undefined> {
    return this.#parts.models.cycleModel(direction === "forward" ? 1 : -1, options);
  }

  get scopedModels(): readonly ScopedModel[] {
    return this.#parts.models.scope;
  }

  setScopedModels(scopedModels: ScopedModel[]): void {
    this.#parts.models.scope = scopedModels;
  }

  get thinkingLevel(): ThinkingLevel {
    return this.agent.state.thinkingLevel;
  }

  /** A level that the model lacks becomes the nearest that it has. */
  setThinkingLevel(level: ThinkingLevel, options: ModelMutationOptions = {}): void {
    this.#parts.models.setThinkingLevel(level, options);
  }

  cycleThinkingLevel(options: ModelMutationOptions = {}): ThinkingLevel | undefined {
    return this.#parts.models.cycleThinkingLevel(options);
  }

  getAvailableThinkingLevels(): ThinkingLevel[] {
    return this.#parts.models.levels();
  }

  supportsThinking(): boolean {
    return this.agent.state.model.reasoning;
  }

  getAllTools(): ToolInfo[] {
    return this.#parts.tools.describe();
  }

  getToolDefinition(name: string): AnyToolDefinition | undefined {
    return this.#parts.tools.all().find((tool) => tool.name === name);
  }

  getActiveToolNames(): string[] {
    return this.#parts.tools.active().map(({ name }) => name);
  }

  /** The tools that another tool can call, with `ctx.executeTool`. */
  getCallableToolNames(): string[] {
    return this.#parts.tools.loadout().callable.map(({ name }) => name);
  }

  /** Takes effect at the next turn. A name that is not among `getAllTools()` has no effect. */
  setActiveToolsByName(names: string[]): void {
    this.#parts.tools.setActive(names);
    this.#parts.onToolsChosen?.();
  }

  /** Adds tools and turns them on. The `tools` option does not limit these, but `excludeTools` does. */
  registerTools(definitions: SessionTool[]): void {
    this.#parts.tools.register(definitions, { insist: true });
  }

  unregisterTools(names: string[]): void {
    this.#parts.tools.unregister(names);
  }

  get steeringMode(): QueueMode {
    return this.agent.steeringMode;
  }

  setSteeringMode(mode: QueueMode): void {
    this.applyState({ steeringMode: mode });
  }

  get followUpMode(): QueueMode {
    return this.agent.followUpMode;
  }

  setFollowUpMode(mode: QueueMode): void {
    this.applyState({ followUpMode: mode });
  }

  get autoCompactionEnabled(): boolean {
    return this.#parts.core.automatic.compaction;
  }

  setAutoCompactionEnabled(enabled: boolean): void {
    this.applyState({ autoCompaction: enabled });
  }

  get autoRetryEnabled(): boolean {
    return this.#parts.core.automatic.retry;
  }

  setAutoRetryEnabled(enabled: boolean): void {
    this.applyState({ autoRetry: enabled });
  }

  get sessionState(): Readonly<SessionState> {
    return this.#parts.state;
  }

  /** Sets the switches that `state` names, and leaves the others. */
  applyState(state: SessionState): void {
    this.#parts.applyState(state);
  }

  setSessionName(name: string): void {
    this.sessionManager.appendSessionInfo(name);
    this.#parts.core.emit({ type: "session_info_changed", name: this.sessionName });
  }

  // Extensions and resources

  /** Absent in a session that has no extension. */
  get extensionRunner(): ExtensionRunner | undefined {
    return this.extensions.runner;
  }

  get promptTemplates(): readonly PromptTemplate[] {
    return this.resourceLoader.getPrompts().prompts;
  }

  /** Gives the extensions a user interface, and starts them. Without this call, the first prompt starts them. */
  bindExtensions(bindings: ExtensionBindings = {}): Promise<void> {
    return this.extensions.bind(bindings);
  }

  hasExtensionHandlers(event: string): boolean {
    return this.extensionRunner?.hasHandlers(event) ?? false;
  }

  /** What a prompt can call with a leading `/`: the extensions' commands, then templates, then skills. */
  getCommands(): SlashCommandInfo[] {
    const own = (this.extensionRunner?.getRegisteredCommands() ?? []).map(
      ({ invocationName: name, description, sourceInfo }): SlashCommandInfo => ({
        name,
        description,
        source: "extension",
        sourceInfo,
      }),
    );
    const resources = { skills: this.resourceLoader.getSkills().skills, prompts: this.promptTemplates };
    return [...own, ...resourceCommands(resources, this.settingsManager.current.enableSkillCommands)];
  }

  /** Reads the settings, extensions and resources again. If an extension fails to load, the old ones stay in force. */
  reload(): Promise<void> {
    return this.extensions.reload();
  }
}
