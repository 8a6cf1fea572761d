import type { AgentEvent } from "../../agent/events.ts";
import type { AgentMessage } from "../../agent/messages.ts";
import { type ToolStage, toolEndEvent, toolResultMessage } from "../../agent/tool-stages.ts";
import type { AssistantMessage } from "../../ai/types/messages.ts";
import { messageOf } from "../../base/errors.ts";
import { SHELL_TOOLS } from "../../base/shell-tools.ts";
import type { SessionCore } from "../core.ts";
import type { PendingMessages } from "../input/pending-messages.ts";
import type { SessionBudget } from "../model/session-budget.ts";
import type { Recovery } from "../recovery/recovery.ts";
import { problemOf } from "../recovery/reply-problem.ts";
import type { NestedCalls } from "../tools/nested-calls.ts";
import type { Transcript } from "../transcript.ts";
import type { ChangeTracking } from "./change-tracking.ts";
import type { Runner } from "./runner.ts";

interface RecorderParts {
  transcript: Transcript;
  pending: PendingMessages;
  recovery: Recovery;
  runner: Runner;
  nestedCalls: NestedCalls;
  budget: SessionBudget;
  changes: ChangeTracking;
}

/** Stores what the agent says, and passes its events on to the extensions and the session's listeners. */
export class Recorder {
  readonly #core: SessionCore;
  readonly #parts: RecorderParts;

  constructor(core: SessionCore, parts: RecorderParts) {
    this.#core = core;
    this.#parts = parts;
    core.agent.subscribe((event) => this.publish(event));
  }

  /** Stores a result as its call ends, so that a kill cannot lose it. Its message events wait for the whole batch. */
  readonly recordResult: ToolStage = async (call, next) => {
    if (call.parentToolCallId) return next(call);
    const outcome = await this.notePayments(call.toolCall.id, () => next(call));
    const message = outcome.message ?? toolResultMessage(outcome);
    this.#parts.nestedCalls.addLogTo(message);
    await this.#core.env.hooks?.run.reviewToolResult(message, toolEndEvent(call, outcome));
    await this.#store(message);
    return { ...outcome, message };
  };

  /** Not `async`, since most events are deltas and need no promise. */
  publish(event: AgentEvent): Promise<void> | undefined {
    const extensionsDone = this.#core.env.hooks?.run.observe(event);
    return extensionsDone ? extensionsDone.then(() => this.#emit(event)) : this.#emit(event);
  }

  /** A tool may run other sessions on the same budget. They pay for themselves, though the tool reports their usage. */
  async notePayments<T>(toolCallId: string, callTool: () => Promise<T>): Promise<T> {
    const { budget, runner } = this.#parts;
    if (!budget.shared) return callTool();
    const { value, spent } = await budget.shared.measure(callTool);
    runner.run?.addPayment(toolCallId, spent);
    return value;
  }

  #emit(event: AgentEvent): Promise<void> | undefined {
    if (this.#parts.runner.observer?.shouldEmit(event) === false) return undefined;
    if (event.type === "message_end") return this.#finishMessage(event);
    if (event.type === "message_start") this.#parts.pending.delivered(event.message);
    if (event.type === "message_update" && event.assistantMessageEvent.type === "toolcall_delta")
      this.#noteArrivingCall(event.assistantMessageEvent);
    this.#parts.runner.run?.output?.noteEvent(event);
    this.#core.emit(event.type === "agent_end" ? { ...event, willRetry: this.#willRetry() } : event);
    return undefined;
  }

  #noteArrivingCall({ partial, contentIndex }: { partial: AssistantMessage; contentIndex: number }): void {
    const block = partial.content[contentIndex];
    if (block?.type === "toolCall" && SHELL_TOOLS.includes(block.name)) this.#parts.changes.noteArrivingCommand(block);
  }

  /** A message is stored before anyone hears that it ended. If it cannot be, they hear that the run failed. */
  async #finishMessage(event: Extract<AgentEvent, { type: "message_end" }>): Promise<void> {
    const { message } = event;
    const { runner, transcript, recovery } = this.#parts;
    runner.run?.count(message);
    if (!(message.role === "toolResult" ? transcript.entryIdOf(message) : await this.#store(message))) return;
    this.#core.emit(event);
    if (message.role === "assistant" && !problemOf(message)) recovery.retry.end();
  }

  async #store(message: AgentMessage): Promise<boolean> {
    try {
      await this.#parts.transcript.record(message);
      return true;
    } catch (thrown) {
      this.#parts.runner.run?.stop("failed", messageOf(thrown));
      return false;
    }
  }

  #willRetry(): boolean {
    const { run } = this.#parts.runner;
    const problem = run?.lastReply && !run.signal.aborted && problemOf(run.lastReply);
    return !!problem && this.#parts.recovery.willRetry(run, problem);
  }
}
