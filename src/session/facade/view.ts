import type { Agent } from "../../agent/agent.ts";
import type { AgentMessage } from "../../agent/messages.ts";
import type { AgentState } from "../../agent/state.ts";
import type { SettingsManager } from "../../config/settings-manager.ts";
import type { SessionManager } from "../../history/session-manager.ts";
import type { ModelRuntime } from "../../models/model-runtime.ts";
import { buildSystemPrompt } from "../../resources/system-prompt.ts";
import type { ContextUsage } from "../compaction/types.ts";
import type { AgentSessionEventListener } from "../events.ts";
import { exportJsonl } from "../export/jsonl.ts";
import type { Surroundings } from "../hooks.ts";
import { type SessionConfig, SessionParts } from "../parts.ts";
import { lastAssistantText, type SessionStats, sessionStats, userMessagesForForking } from "../stats.ts";

/** The members of `AgentSession` that only look at it. */
export class SessionView {
  readonly agent: Agent;
  readonly sessionManager: SessionManager;
  readonly settingsManager: SettingsManager;
  readonly modelRuntime: ModelRuntime;
  protected readonly parts: SessionParts;

  constructor(config: SessionConfig, around: Surroundings) {
    this.agent = config.agent;
    this.sessionManager = config.sessionManager;
    this.settingsManager = config.settingsManager;
    this.modelRuntime = config.modelRuntime;
    this.parts = new SessionParts(config, around);
  }

  /** The session does not wait for a listener. One that throws is reported, and costs only itself. */
  subscribe(listener: AgentSessionEventListener): () => void {
    return this.parts.listeners.add(listener);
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
    return buildSystemPrompt(this.parts.instructions.current());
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
    return this.parts.runner.signal !== undefined;
  }

  get isCompacting(): boolean {
    return this.parts.work.isRunning;
  }

  get isIdle(): boolean {
    return !this.isStreaming && !this.isCompacting;
  }

  get isRetrying(): boolean {
    return this.parts.recovery.retry.isWaiting;
  }

  get retryAttempt(): number {
    return this.parts.recovery.retry.attempt;
  }

  get isBashRunning(): boolean {
    return this.parts.shell.isRunning;
  }

  get hasPendingBashMessages(): boolean {
    return this.parts.transcript.hasHeld;
  }

  get pendingMessageCount(): number {
    return this.parts.inbox.size;
  }

  getSteeringMessages(): readonly string[] {
    return this.parts.inbox.texts().steering;
  }

  getFollowUpMessages(): readonly string[] {
    return this.parts.inbox.texts().followUp;
  }

  getLastAssistantText(): string | undefined {
    return lastAssistantText(this.messages);
  }

  getUserMessagesForForking(): { entryId: string; text: string }[] {
    return userMessagesForForking(this.sessionManager);
  }

  getContextUsage(): ContextUsage | undefined {
    return this.parts.work.compactor.contextUsage();
  }

  get isSandboxed(): boolean {
    return this.parts.core.sandbox !== undefined;
  }

  getSessionStats(): SessionStats {
    return { ...sessionStats(this.sessionManager), contextUsage: this.getContextUsage() };
  }

  /** Writes one self-contained page, and returns its path. */
  async exportToHtml(outputPath?: string): Promise<string> {
    const { exportHtml } = await import("../export/html.ts");
    return exportHtml(this.sessionManager, outputPath, this.parts.core.cwd, this.parts.core.sandbox);
  }

  /** Writes the current branch as a session file, and returns its path. */
  exportToJsonl(outputPath?: string): string {
    return exportJsonl(this.sessionManager, outputPath, this.parts.core.cwd);
  }
}
