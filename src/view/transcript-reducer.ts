import type { AgentMessage } from "../agent/messages.ts";
import type { AssistantMessage, ToolCall } from "../ai/types/messages.ts";
import type { SessionEntry } from "../history/entries.ts";
import type { RpcClientEvent, RpcSnapshot } from "../protocol/events.ts";
import type { JsonAgentSessionEvent } from "../protocol/wire-event.ts";
import type { AgentSessionEvent } from "../session/events.ts";
import type { RunResult } from "../session/run/result.ts";
import {
  ABORTED,
  denialOf,
  isPending,
  type NoticeItem,
  noteNotice,
  type RunningTool,
  replyNotice,
  type TextItem,
  type ToolItem,
  type ToolOutput,
  type TranscriptListener,
} from "./items.ts";
import { hasOutcome } from "./outcome.ts";
import { storedSubtaskCalls } from "./subtasks.ts";

/** Events as a session emits them, or as a client receives them. */
export type TranscriptEvent = AgentSessionEvent | JsonAgentSessionEvent | RpcClientEvent;
type EventOf<Type> = Extract<TranscriptEvent, { type: Type }>;
type Block = TextItem | ToolItem;

const NO_LISTENER: TranscriptListener = { add() {}, update() {}, remove() {} };

/**
 * Turns events, or stored messages, into the items of a transcript. It keeps only what is unfinished, so an event
 * costs the same however long the conversation is. It runs in a browser too.
 */
export class TranscriptReducer {
  readonly #listener: TranscriptListener;
  /** The message that has started and not ended. */
  #open: AgentMessage | undefined;
  /** The open reply's blocks, by content index. The listener learns of a text only once it is not empty. */
  readonly #blocks = new Map<number, Block>();
  #streaming: TextItem | undefined;
  /** The calls that await a result message, by id. A stored reply may use an id twice. */
  readonly #calls = new Map<string, ToolItem[]>();
  /** A failure is reported by its reply and again by its run, but is shown once. */
  #lastNotice: string | undefined;

  constructor(listener = NO_LISTENER) {
    this.#listener = listener;
  }

  apply(event: TranscriptEvent): void {
    switch (event.type) {
      case "message_update":
        this.#updateReply(event);
        break;
      case "message_start":
        this.#open = event.message;
        if (event.message.role === "assistant") this.close();
        break;
      case "message_end":
        this.addMessage(event.message);
        break;
      case "message_withdrawn":
        this.#open = undefined;
        this.#removeBlocks(0);
        break;
      case "tool_execution_start":
      case "tool_execution_update": {
        const { type, ...execution } = event;
        if (type === "tool_execution_start" || this.#pendingCall(event.toolCallId)) this.setRunning(execution);
        break;
      }
      case "tool_execution_end":
        this.#finishCall(this.#pendingCall(event.toolCallId), event.result, event);
        // A nested call has no result message.
        if (event.parentToolCallId) this.#calls.delete(event.toolCallId);
        break;
      case "entry_appended":
        this.#listener.add({ kind: "entry", entry: event.entry });
        break;
      case "auto_retry_start":
      case "summarization_retry_scheduled":
        this.#notify({ cause: "reply", level: "error", text: event.errorMessage });
        this.#listener.add({ ...event, kind: "retry" });
        this.#lastNotice = undefined;
        break;
      case "model_fallback": {
        const text = `${event.from} could not answer, so ${event.to} takes over.`;
        this.#notify({ cause: "fallback", level: "warning", text, detail: event.errorMessage });
        break;
      }
      case "attempt_start": {
        const { attempt, maxAttempts, model, errorMessage } = event;
        const text = `Starting over with ${model}: attempt ${attempt} of ${maxAttempts}.`;
        if (attempt > 1) this.#notify({ cause: "verification", level: "warning", text, detail: errorMessage });
        break;
      }
      case "verification_start":
        this.#notify({ cause: "verification", level: "info", text: `Verifying: ${event.commands.join(" && ")}` });
        break;
      case "verification_end":
        // A failure comes with its output, as the note that the model is sent.
        if (event.passed) this.#notify({ cause: "verification", level: "info", text: "Verification passed." });
        break;
      case "subtask_event":
        this.#applySubtask(event);
        break;
      case "agent_start":
      case "compaction_start":
        this.#lastNotice = undefined;
        break;
      case "compaction_end":
        this.#endCompaction(event);
        break;
      case "agent_settled":
        this.close(event.result);
        break;
    }
  }

  /** Adds a finished message, which may have been streamed before. */
  addMessage(message: AgentMessage, entry?: SessionEntry): void {
    this.#open = undefined;
    if (message.role === "assistant") this.#endReply(message, entry);
    else if (message.role === "toolResult") {
      const { toolCallId, content, details, nestedCalls } = message;
      const item = this.#calls.get(toolCallId)?.shift();
      // A call that was followed live has had its subtask's calls as events.
      if (nestedCalls && item?.status === "waiting")
        for (const step of storedSubtaskCalls(nestedCalls.calls)) this.#listener.add(step);
      this.#finishCall(item, { content, details }, message);
    } else if (message.role !== "system" && (message.role !== "custom" || message.display)) {
      this.#listener.add(noteNotice(message) ?? { kind: "message", message, entry });
    }
  }

  /** Starts a call, or updates its output. One that no reply has announced, such as a nested call, is added. */
  setRunning(execution: RunningTool): void {
    const { toolCallId: id, toolName: name, args, partialResult } = execution;
    const state = { status: "running", execution, output: partialResult as ToolOutput | undefined } as const;
    const known = this.#pendingCall(id);
    const call: ToolCall = { type: "toolCall", id, name, arguments: args };
    if (known) this.#listener.update(Object.assign(known, state));
    else this.#listener.add(this.#awaitResult({ kind: "tool", call, argsComplete: true, ...state }));
  }

  /** Adds what a snapshot holds. */
  load({ messages, partial, runningTools }: Pick<RpcSnapshot, "messages" | "partial" | "runningTools">): void {
    for (const message of messages) this.addMessage(message);
    if (partial) {
      this.apply({ type: "message_start", message: partial });
      this.#setBlocks(partial, false);
    }
    for (const execution of runningTools) this.setRunning(execution);
  }

  /** Ends whatever is unfinished. Given a run's result, it says why the run did not complete, and what it did. */
  close(result?: RunResult): void {
    this.#stopStreaming();
    this.#interrupt(this.#blocks.values());
    this.#blocks.clear();
    this.#interruptCalls();
    if (result?.status === "aborted") this.#notify(ABORTED);
    else if (result?.error)
      this.#notify({ cause: "run", level: result.status === "limit" ? "warning" : "error", text: result.error });
    if (result && hasOutcome(result)) this.#listener.add({ kind: "outcome", result });
    const { done, message = "" } = result?.revert ?? {};
    if (done === undefined || result?.changes.length === 0) return;
    const text = `The run's changes were ${done ? "" : "not "}reverted. ${message}`.trim();
    this.#notify({ cause: "verification", level: message ? "warning" : "info", text });
  }

  get hasPartial(): boolean {
    return this.#open?.role === "assistant";
  }

  get runningTools(): RunningTool[] {
    const running: RunningTool[] = [];
    for (const items of this.#calls.values())
      for (const item of items) if (isPending(item) && item.execution) running.push(item.execution);
    return running;
  }

  /**
   * The conversation as far as events have told it. A session's own `messages` can be ahead of its events, and a
   * client that was given those would get the same text twice.
   */
  snapshot(messages: AgentMessage[]): Pick<RpcSnapshot, "messages" | "partial" | "runningTools"> {
    const open = this.#open;
    const last = messages.at(-1);
    const isAhead = open && last?.role === open.role && last.timestamp === open.timestamp;
    const content: AssistantMessage["content"] = [];
    for (const [index, block] of this.#blocks) content[index] = contentOf(block);
    return {
      messages: isAhead ? messages.slice(0, -1) : messages,
      partial: open?.role === "assistant" ? { ...open, content } : undefined,
      runningTools: this.runningTools,
    };
  }

  /** Only its calls show. Its answer is the result of the call that started it. */
  #applySubtask({ parentToolCallId, subtaskId, event: inner }: EventOf<"subtask_event">): void {
    const event = inner as TranscriptEvent;
    const { type } = event;
    if (type === "tool_execution_start" || type === "tool_execution_update" || type === "tool_execution_end")
      this.apply({ ...event, toolCallId: `${subtaskId}/${event.toolCallId}`, parentToolCallId });
  }

  #updateReply(event: EventOf<"message_update">): void {
    const update = event.assistantMessageEvent;
    if (!("contentIndex" in update)) return;
    const index = update.contentIndex;
    if (!this.#open && "message" in event && event.message.role === "assistant") {
      // A listener that came in mid-reply has missed deltas, so it follows the whole message.
      this.#setBlocks(event.message, false);
    } else if (update.type === "text_delta" || update.type === "thinking_delta") {
      const item = this.#textAt(index, update.type === "text_delta" ? "text" : "thinking");
      this.#setText(item, item.text + update.delta, update.delta);
    } else if (update.type === "text_start" || update.type === "thinking_start") {
      this.#textAt(index, update.type === "text_start" ? "text" : "thinking");
    } else if (update.type === "text_end" || update.type === "thinking_end") {
      const item = this.#textAt(index, update.type === "text_end" ? "text" : "thinking");
      // An extension's provider may give a block whole, with no deltas.
      if (!item.text && update.type === "text_end" && update.content)
        this.#setText(item, update.content, update.content);
      if (item === this.#streaming) this.#stopStreaming();
    } else if (update.type === "toolcall_end") {
      this.#setCall(index, update.toolCall, true);
    } else if ("partial" in update) {
      // This block parses its arguments only when they are read.
      const call = update.partial.content[index];
      if (call?.type === "toolCall") this.#setCall(index, call, false);
    } else if (update.type === "toolcall_start") {
      this.#setCall(index, { type: "toolCall", id: update.id, name: update.toolName, arguments: {} }, false);
    }
  }

  #endReply(message: AssistantMessage, entry?: SessionEntry): void {
    this.#lastNotice = undefined;
    this.#interruptCalls();
    // An extension may have replaced the reply with one of another shape.
    for (const [index, { kind }] of this.#blocks)
      if (message.content[index]?.type !== (kind === "tool" ? "toolCall" : kind)) this.#removeBlocks(index);
    this.#setBlocks(message, true, entry);
    this.#stopStreaming();
    for (const block of this.#blocks.values()) if (block.kind === "tool") this.#awaitResult(block);
    this.#blocks.clear();
    if (message.stopReason === "error" || message.stopReason === "aborted") this.#interruptCalls();
    const notice = replyNotice(message);
    if (notice) this.#notify(notice);
  }

  #setBlocks({ content }: AssistantMessage, isComplete: boolean, entry?: SessionEntry): void {
    content.forEach((block, index) => {
      if (block.type === "toolCall") {
        this.#setCall(index, block, isComplete);
        return;
      }
      const item = this.#textAt(index, block.type, entry);
      const readable = block.type === "thinking" && !block.redacted ? block.thinking : "";
      const text = block.type === "text" ? block.text : readable;
      if (text === item.text) return;
      this.#setText(item, text, text.startsWith(item.text) ? text.slice(item.text.length) : undefined);
    });
  }

  #removeBlocks(from: number): void {
    this.#stopStreaming();
    for (const [index, block] of this.#blocks) {
      if (index < from) continue;
      this.#blocks.delete(index);
      if (block.kind === "tool" || block.text) this.#listener.remove(block);
    }
  }

  #textAt(index: number, kind: TextItem["kind"], entry?: SessionEntry): TextItem {
    const known = this.#blocks.get(index);
    if (known?.kind === kind) return known;
    const item: TextItem = { kind, text: "", isStreaming: false, entry };
    this.#blocks.set(index, item);
    return item;
  }

  #setText(item: TextItem, text: string, appended: string | undefined): void {
    if (appended === "") return;
    const isNew = item.text === "";
    if (item !== this.#streaming) this.#stopStreaming();
    item.text = text;
    item.isStreaming = text !== "";
    this.#streaming = text ? item : undefined;
    if (isNew) this.#listener.add(item);
    else if (text) this.#listener.update(item, appended);
    else this.#listener.remove(item);
  }

  #stopStreaming(): void {
    const item = this.#streaming;
    if (!item) return;
    this.#streaming = undefined;
    item.isStreaming = false;
    this.#listener.update(item, "");
  }

  #setCall(index: number, call: ToolCall, argsComplete: boolean): void {
    const known = this.#blocks.get(index);
    if (known?.kind === "tool") {
      this.#listener.update(Object.assign(known, { call, argsComplete }));
      return;
    }
    const item: ToolItem = { kind: "tool", call, argsComplete, status: "waiting" };
    this.#stopStreaming();
    this.#blocks.set(index, item);
    this.#listener.add(item);
  }

  #awaitResult(item: ToolItem): ToolItem {
    const sameId = this.#calls.get(item.call.id) ?? [];
    sameId.push(item);
    this.#calls.set(item.call.id, sameId);
    return item;
  }

  #pendingCall(id: string): ToolItem | undefined {
    return this.#calls.get(id)?.find(isPending);
  }

  #finishCall(item: ToolItem | undefined, output: ToolOutput, end: { isError: boolean; durationMs?: number }): void {
    if (!item || !isPending(item)) return;
    const denial = end.isError ? denialOf(output) : undefined;
    const failure = denial === undefined ? "failed" : "denied";
    const status = end.isError ? failure : "done";
    this.#listener.update(Object.assign(item, { status, denial, output, durationMs: end.durationMs }));
  }

  #interruptCalls(): void {
    for (const items of this.#calls.values()) this.#interrupt(items);
    this.#calls.clear();
  }

  #interrupt(blocks: Iterable<Block>): void {
    for (const block of blocks)
      if (block.kind === "tool" && isPending(block))
        this.#listener.update(Object.assign(block, { status: "interrupted" }));
  }

  #endCompaction({ result, aborted, errorMessage, reason }: EventOf<"compaction_end">): void {
    if (result) {
      const { summary, tokensBefore } = result;
      const message = { role: "compactionSummary", summary, tokensBefore, timestamp: Date.now() } as const;
      this.#listener.add({ kind: "message", message });
    } else if (aborted) {
      this.#notify({ cause: "compaction", level: "warning", text: "Compaction was cancelled." });
    } else if (errorMessage) {
      this.#notify({
        cause: reason === "manual" ? "compaction" : "autoCompaction",
        level: "error",
        text: errorMessage,
      });
    }
  }

  #notify(notice: Omit<NoticeItem, "kind">): void {
    if (notice.text !== this.#lastNotice) this.#listener.add({ ...notice, kind: "notice" });
    this.#lastNotice = notice.text;
  }
}

function contentOf(block: Block): AssistantMessage["content"][number] {
  if (block.kind !== "tool")
    return block.kind === "text" ? { type: "text", text: block.text } : { type: "thinking", thinking: block.text };
  const { id, name } = block.call;
  return block.argsComplete ? block.call : { type: "toolCall", id, name, arguments: {} };
}
