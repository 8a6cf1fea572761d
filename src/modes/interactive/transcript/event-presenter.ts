import type { AgentMessage } from "../../../agent/messages.ts";
import type { AssistantMessage } from "../../../ai/types/messages.ts";
import type { SessionEntry } from "../../../history/entries.ts";
import { sessionEntryToContextMessages } from "../../../history/entry-messages.ts";
import type { AgentSessionEvent } from "../../../session/events.ts";
import type { RunResult } from "../../../session/run/result.ts";
import { branchSummary, compactionSummary, customEntry, customMessage, userMessage } from "./messages.ts";
import type { Part, Placed } from "./printer.ts";
import { INTERRUPTED, Reply, replyNotice } from "./reply.ts";
import { ShellCard } from "./shell-card.ts";
import type { Stage } from "./stage.ts";
import { duration, type NoticeType, notice } from "./text.ts";
import type { ToolCard } from "./tool-card.ts";

/** Turns a session's events, or its stored entries, into the parts of the transcript. */
export class Narrator {
  readonly #stage: Stage;
  readonly #place: (placed: Placed) => void;
  #reply: Reply | undefined;
  #lastReplyAt: number | undefined;
  /** A failure is told by its reply and again by its run, but is shown once. */
  #lastNotice = "";
  #unplacedMessages = 0;

  constructor(stage: Stage, place: (placed: Placed) => void) {
    this.#stage = stage;
    this.#place = place;
  }

  follow(event: AgentSessionEvent): void {
    switch (event.type) {
      case "agent_start":
        this.#lastNotice = "";
        break;
      case "message_start":
        if (event.message.role === "assistant") this.#beginReply();
        break;
      case "message_update": {
        const { message, assistantMessageEvent: step } = event;
        if (message.role !== "assistant") break;
        (this.#reply ?? this.#beginReply()).update(message, "contentIndex" in step ? step.contentIndex : undefined);
        break;
      }
      case "message_end":
        this.#showMessage(event.message);
        break;
      case "tool_execution_start":
        this.#card(event.toolCallId)?.start();
        break;
      case "tool_execution_update":
        this.#card(event.toolCallId)?.progress(event.partialResult);
        break;
      case "tool_execution_end":
        this.#card(event.toolCallId)?.finish(event.result, event.isError, event.durationMs);
        break;
      case "entry_appended":
        this.#showEntry(event.entry);
        break;
      case "auto_retry_start":
      case "summarization_retry_scheduled":
        this.#notify(event.errorMessage, "error");
        this.#notify(`Retrying in ${duration(event.delayMs)} (${event.attempt} of ${event.maxAttempts}).`, "warning");
        break;
      case "model_fallback":
        this.#notify(`${event.from} could not answer, so ${event.to} takes over.`, "warning");
        break;
      case "compaction_end":
        if (event.result) this.#add(compactionSummary(this.#stage, event.result));
        else if (event.aborted) this.#notify("Compaction was cancelled.", "warning");
        else if (event.errorMessage) this.#notify(event.errorMessage, "error");
        break;
      case "agent_settled":
        this.#settle(event.result);
        break;
    }
  }

  replay(entry: SessionEntry): void {
    this.#lastNotice = "";
    this.#showEntry(entry);
    for (const message of sessionEntryToContextMessages(entry)) {
      if (message.role === "assistant") this.#beginReply(entry);
      this.#showMessage(message, entry);
    }
  }

  /** Closes whatever is still open, so that nothing waits behind it. */
  close(): void {
    this.#reply?.close();
    for (const card of this.#reply?.cards ?? []) card.drop();
  }

  #add(part: Part): void {
    this.#place({ part, messages: this.#unplacedMessages });
    this.#unplacedMessages = 0;
  }

  #notify(text: string, type: NoticeType): void {
    if (text !== this.#lastNotice) this.#add(notice(text, type));
    this.#lastNotice = text;
  }

  #card(id: string): ToolCard | undefined {
    return this.#reply?.openCard(id);
  }

  #beginReply(entry?: SessionEntry): Reply {
    this.close();
    this.#unplacedMessages++;
    this.#reply = new Reply(this.#stage, (part) => this.#add(part), entry);
    return this.#reply;
  }

  #showMessage(message: AgentMessage, entry?: SessionEntry): void {
    const stage = this.#stage;
    if (message.role !== "assistant" && message.role !== "system") this.#unplacedMessages++;
    switch (message.role) {
      case "user":
        for (const part of userMessage(stage, message, entry)) this.#add(part);
        break;
      case "assistant":
        this.#endReply(message);
        break;
      case "toolResult":
        this.#card(message.toolCallId)?.finish(
          { content: message.content, details: message.details },
          message.isError,
          message.durationMs,
        );
        break;
      case "bashExecution":
        this.#add(new ShellCard(stage, message.command, message.excludeFromContext === true).finish(message));
        break;
      case "custom":
        if (message.display) this.#add(customMessage(stage, message, entry));
        break;
      case "compactionSummary":
        this.#add(compactionSummary(stage, message, entry));
        break;
      case "branchSummary":
        this.#add(branchSummary(stage, message, entry));
        break;
    }
  }

  #endReply(message: AssistantMessage): void {
    const { stopReason } = message;
    (this.#reply ?? this.#beginReply()).finish(message);
    this.#lastReplyAt = message.timestamp;
    if (stopReason === "error" || stopReason === "aborted") this.close();
    const ending = replyNotice(message);
    if (ending) this.#notify(...ending);
  }

  #showEntry(entry: SessionEntry): void {
    if (entry.type === "custom") this.#add(customEntry(this.#stage, entry));
    else if (this.#withdrawsLastReply(entry))
      this.#add(notice("The unfinished reply above is withdrawn: the model will not see it.", "info"));
  }

  #withdrawsLastReply(entry: SessionEntry): boolean {
    if (entry.type !== "context_edit" || entry.replacement) return false;
    if (!this.#reply || this.#reply.isEmpty) return false;
    const target = this.#stage.session?.sessionManager.getEntry(entry.targetId);
    if (target?.type !== "message") return false;
    return target.message.role === "assistant" && target.message.timestamp === this.#lastReplyAt;
  }

  #settle({ status, error }: RunResult): void {
    this.close();
    if (status === "aborted") this.#notify(INTERRUPTED, "warning");
    else if (error) this.#notify(error, status === "limit" ? "warning" : "error");
  }
}
