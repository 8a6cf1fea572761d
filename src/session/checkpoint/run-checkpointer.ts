import { AsyncLocalStorage } from "node:async_hooks";
import type { AgentEvent } from "../../agent/events.ts";
import type { AgentMessage } from "../../agent/messages.ts";
import type { AgentToolResult } from "../../agent/tool.ts";
import type { ToolOutcome, ToolStage } from "../../agent/tool-stages.ts";
import { interrupted } from "../../ai/repair.ts";
import type { ToolCall, ToolResultMessage } from "../../ai/types/messages.ts";
import type { QueuedMessage } from "../input/pending-messages.ts";
import type { SessionParts } from "../parts.ts";
import type { RunResult } from "../run/result.ts";
import { Run } from "../run/run.ts";
import type { RunObserver, RunRequest } from "../run/runner.ts";
import type { RunCheckpoint } from "./checkpoint.ts";
import { TurnProgress } from "./turn-progress.ts";

export interface CheckpointOptions {
  /** Resolves when the checkpoint is stored. No tool starts before that, or if it rejects. */
  secure(): Promise<void>;
  /** Whether a call of this tool that has begun can be joined, or made again, with no harm. */
  isSafeToResume(toolName: string): boolean;
  /** Waits for the answers to what an interrupted tool had asked the user, and words each for the model. */
  answersFor(toolCallId: string, signal?: AbortSignal): Promise<string[]>;
}

interface CurrentCall {
  /** The model's call whose tool is running. */
  runningId?: string;
  /** The call, nested or not, whose guards are being asked. */
  guardedId?: string;
}

/** One for all sessions, since each such store slows every promise in the process. */
const currentCall = new AsyncLocalStorage<CurrentCall>();

/** For `session.install`. */
export function runCheckpointer(options: CheckpointOptions): (parts: SessionParts) => RunCheckpointer {
  return (parts) => new RunCheckpointer(parts, options);
}

/** Tells at any moment how a session's run stands, and goes on with a run from what another process told. */
export class RunCheckpointer implements RunObserver {
  readonly #parts: SessionParts;
  readonly #options: CheckpointOptions;
  #run: Run | undefined;
  #progress = new TurnProgress();
  #isPrepared = false;
  #started: AgentMessage | undefined;
  #unannounced: AgentMessage | undefined;
  /** The outcomes of the unfinished turn's calls, by their ids. */
  #known = new Map<string, ToolResultMessage>();

  constructor(parts: SessionParts, options: CheckpointOptions) {
    this.#parts = parts;
    this.#options = options;
    parts.runner.observer = this;
    parts.changes.secure = options.secure;
    parts.listeners.add(({ type }) => {
      if (type === "message_end") this.#unannounced = undefined;
      else if (type === "agent_settled") this.#run = undefined;
    });
  }

  /** The call whose guards or tool are the caller. */
  get currentCall(): CurrentCall | undefined {
    return currentCall.getStore();
  }

  /** The run that has been accepted, until it settles. */
  get run(): Run | undefined {
    return this.#run;
  }

  /** The user's messages that wait for a turn. */
  get queued(): QueuedMessage[] {
    return this.#parts.pending.list();
  }

  /** Leaves the run to another process. Whatever ends it here then leaves its changes as they are. */
  suspend(): void {
    const { run } = this.#parts.runner;
    if (run) run.isSuspended = true;
  }

  requeue(messages: QueuedMessage[]): void {
    for (const { delivery, message } of messages) this.#parts.pending.add(delivery, message);
  }

  /** A call that had ended gets its stored result. One that had begun is not run again, unless that is harmless. */
  readonly resumeCall: ToolStage = async (call, next) => {
    const { toolCall, signal } = call;
    const { id, name } = toolCall;
    const stored = this.#known.get(id);
    if (stored) {
      const terminate = this.#progress.had("terminated", id) || undefined;
      return outcomeOf(toolCall, stored, { terminate, skipLaterCalls: this.#progress.skipReason });
    }
    const isHarmless = this.#options.isSafeToResume(name) || name === this.#run?.output?.tool.name;
    if (isHarmless || !this.#progress.had("begun", id))
      return currentCall.run({ runningId: currentCall.getStore()?.runningId, guardedId: id }, next, call);
    await call.waitToStart?.();
    const answers = await currentCall.run({ runningId: id }, () => this.#options.answersFor(id, signal));
    const message = { ...interrupted(toolCall), timestamp: Date.now() };
    for (const text of answers) message.content.push({ type: "text", text });
    return outcomeOf(toolCall, message);
  };

  /** No tool starts before a checkpoint says that it may have. */
  readonly beginCall: ToolStage = async (call, next) => {
    const { toolCall, parentToolCallId } = call;
    if (!parentToolCallId) {
      this.#progress.beginCall(toolCall.id);
      await this.#options.secure();
    }
    // Changed in place, so that the hooks after the tool, which wrap this stage, also count as inside the call.
    const current = currentCall.getStore() ?? {};
    current.guardedId = undefined;
    if (!parentToolCallId) current.runningId = toolCall.id;
    return next(call);
  };

  begin(run: Run): void {
    this.#run = run;
    this.#progress = new TurnProgress();
    this.#isPrepared = false;
    this.#started = undefined;
  }

  shouldEmit(event: AgentEvent): boolean {
    if (event.type === "agent_start") this.#isPrepared = true;
    if (event.type === "turn_end") this.#known.clear();
    if (!this.#progress.pass(event)) return false;
    if (event.type === "message_start" && event.message.role === "user") this.#started = event.message;
    if (event.type === "message_end") this.#unannounced = event.message;
    return true;
  }

  /** Nothing when no run has been accepted. It refers to live state, so encode it at once. */
  checkpoint(): RunCheckpoint | undefined {
    const run = this.#run;
    if (!run) return undefined;
    const { core, transcript, instructions, fallback, models } = this.#parts;
    // A model that the user has chosen since is the session's own, and no fallback is to replace it.
    const failed = models.standsInFor ? fallback.failed : [];
    const accepted = new Set([...run.opening, ...(this.#started ? [this.#started] : [])]);
    return {
      contract: run.limits,
      tally: run.spent,
      output: run.output?.state,
      isPrepared: this.#isPrepared,
      instructions: instructions.forRun,
      unstored: [...accepted].filter((message) => transcript.entryIdOf(message) === undefined),
      asides: transcript.held,
      unannounced: this.#unannounced,
      milestones: this.#progress.list(!run.lastReplyCounts),
      failedModels: failed.map(({ provider, id }) => ({ provider, id })),
      fallbackLevel: failed.length > 0 ? core.agent.state.thinkingLevel : undefined,
    };
  }

  resume(saved: RunCheckpoint, options: Pick<RunRequest, "signal" | "onAccepted">): Promise<RunResult> {
    const { contract, tally, isPrepared, unstored } = saved;
    const run = new Run(contract, tally);
    const resumed = { run, isPrepared, restore: (): Promise<void> => this.#restore(run, saved) };
    return this.#parts.runner.start({ ...options, prompts: unstored, limits: contract, resumed });
  }

  async #restore(run: Run, saved: RunCheckpoint): Promise<void> {
    const { core, transcript, instructions, fallback, models } = this.#parts;
    this.#progress = new TurnProgress(saved.milestones);
    this.#isPrepared = saved.isPrepared;
    instructions.forRun = saved.instructions;
    if (run.output && saved.output) run.output.state = saved.output;
    for (const message of saved.asides) transcript.addWithoutReply(message);
    if (saved.unannounced) core.emit({ type: "message_end", message: saved.unannounced });
    if (this.#progress.hasReply) this.#reopenTurn(run);
    await fallback.adopt(saved.failedModels.flatMap(({ provider, id }) => core.models.getModel(provider, id) ?? []));
    const { fallbackLevel } = saved;
    if (fallbackLevel && models.standsInFor && fallbackLevel !== core.agent.state.thinkingLevel)
      models.setThinkingLevel(fallbackLevel, {});
  }

  /** Takes the last reply's results out of the context. The loop puts them back, in the order of the calls. */
  #reopenTurn(run: Run): void {
    const { core, transcript } = this.#parts;
    for (const entry of core.history.getBranch().toReversed()) {
      if (entry.type !== "message") continue;
      const { message } = entry;
      transcript.adopt(message, entry.id);
      if (message.role === "toolResult") this.#known.set(message.toolCallId, message);
      if (message.role !== "assistant") continue;
      run.lastReply = message;
      run.unfinished = message;
      break;
    }
    const { state } = core.agent;
    const replyAt = state.messages.findLastIndex(({ role }) => role === "assistant");
    state.messages = state.messages.filter(({ role }, at) => at <= replyAt || role !== "toolResult");
  }
}

function outcomeOf(toolCall: ToolCall, message: ToolResultMessage, more?: Partial<AgentToolResult>): ToolOutcome {
  const { content, details, isError, durationMs } = message;
  return { toolCall, message, result: { content, details, ...more }, isError, durationMs };
}
