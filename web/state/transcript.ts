import { signal } from "@preact/signals";
import type { AgentMessage } from "../../src/agent/messages.ts";
import type { AssistantMessage, ThinkingContent } from "../../src/ai/types/messages.ts";
import type { JsonAgentSessionEvent } from "../../src/protocol/types.ts";
import type { RunResult } from "../../src/session/run/result.ts";
import { tokens } from "../format.ts";
import {
  contentOf,
  type Item,
  type Prose,
  prose,
  type Tone,
  type ToolOutput,
  type ToolUse,
  textOf,
  toolUse,
} from "./items.ts";

type Update = Extract<JsonAgentSessionEvent, { type: "message_update" }>["assistantMessageEvent"];

const STOPPED = "Stopped.";

/** Turns messages and their pieces into items. A piece touches one signal, however long the conversation is. */
export class Transcript {
  readonly items = signal<readonly Item[]>([]);
  /** The blocks of the reply that is arriving, by their index in it. */
  readonly #reply = new Map<number, Prose | ToolUse>();
  readonly #openCalls = new Map<string, ToolUse>();
  #loaded: Item[] | undefined;
  #last: AgentMessage | undefined;

  load(messages: AgentMessage[], partial?: AssistantMessage): void {
    this.#reply.clear();
    this.#openCalls.clear();
    this.#loaded = [];
    this.#last = undefined;
    for (const message of messages) this.add(message);
    if (partial) this.#fill(partial);
    this.items.value = this.#loaded;
    this.#loaded = undefined;
  }

  endsAt(message: AgentMessage | undefined): boolean {
    return message?.role === this.#last?.role && message?.timestamp === this.#last?.timestamp;
  }

  add(message: AgentMessage): void {
    this.#last = message;
    switch (message.role) {
      case "user":
        this.#append({ kind: "user", content: contentOf(message.content) });
        break;
      case "assistant":
        this.#endReply(message);
        break;
      case "toolResult":
        this.endCall(message.toolCallId, message, message.isError);
        break;
      case "bashExecution": {
        const call = toolUse("bash", { command: message.command });
        call.output.value = { content: contentOf(message.output) };
        const outcome = message.exitCode ? "failed" : "done";
        call.status.value = message.cancelled ? "stopped" : outcome;
        this.#append(call);
        break;
      }
      case "custom":
        if (message.display) {
          const text = textOf(contentOf(message.content));
          this.#append({ kind: "aside", label: message.customType, text, isOpen: true });
        }
        break;
      case "compactionSummary":
        this.compacted(message);
        break;
      case "branchSummary":
        this.#append({ kind: "aside", label: "Summary of the branch that was left", text: message.summary });
        break;
    }
  }

  update(step: Update): void {
    if (step.type === "text_delta" || step.type === "thinking_delta") {
      const { text } = this.#prose(step.contentIndex, step.type === "text_delta" ? "text" : "thinking");
      text.value += step.delta;
    } else if (step.type === "text_end" || step.type === "thinking_end") {
      const block = this.#reply.get(step.contentIndex);
      if (block && block.kind !== "tool") block.isGrowing.value = false;
    } else if (step.type === "toolcall_start") {
      this.#call(step.contentIndex, step.toolName);
    } else if (step.type === "toolcall_end") {
      this.#call(step.contentIndex, step.toolCall.name).args.value = step.toolCall.arguments;
    }
  }

  /** Takes back the half reply. */
  withdraw(): void {
    if (this.#reply.size === 0) return;
    const blocks = new Set<Item>(this.#reply.values());
    this.items.value = this.items.value.filter((item) => !blocks.has(item));
    this.#reply.clear();
  }

  progress(callId: string, output?: ToolOutput): void {
    const call = this.#openCalls.get(callId);
    if (!call) return;
    call.status.value = "running";
    if (output) call.output.value = output;
  }

  endCall(callId: string, output: ToolOutput, isError: boolean): void {
    const call = this.#openCalls.get(callId);
    if (!call) return;
    call.output.value = output;
    call.status.value = isError ? "failed" : "done";
    this.#openCalls.delete(callId);
  }

  compacted({ summary, tokensBefore }: { summary: string; tokensBefore: number }): void {
    this.#append({ kind: "aside", label: `Compacted from ${tokens(tokensBefore)} tokens`, text: summary });
  }

  /** A failure that is being retried is not yet an error. */
  retried({
    errorMessage,
    attempt,
    maxAttempts,
  }: {
    errorMessage: string;
    attempt: number;
    maxAttempts: number;
  }): void {
    if (this.#endsWith(errorMessage)) this.items.value = this.items.value.slice(0, -1);
    this.notify(`${errorMessage}\nTrying again (${attempt} of ${maxAttempts}).`, "warning");
  }

  notify(text: string, tone: Tone): void {
    this.#append({ kind: "notice", tone, text });
  }

  /** A failure is told by its reply and again by its run, but is shown once. */
  notifyOnce(text: string, tone: Tone): void {
    if (!this.#endsWith(text)) this.notify(text, tone);
  }

  /** Ends whatever still looks busy, and says why unless the run went well. */
  settle(result?: RunResult): void {
    this.#closeReply();
    this.#dropCalls();
    if (result?.status === "aborted") this.notifyOnce(STOPPED, "info");
    else if (result?.error) this.notifyOnce(result.error, result.status === "limit" ? "warning" : "error");
  }

  #endsWith(notice: string): boolean {
    const last = (this.#loaded ?? this.items.value).at(-1);
    return last?.kind === "notice" && last.text === notice;
  }

  #append(item: Item): void {
    if (this.#loaded) this.#loaded.push(item);
    else this.items.value = [...this.items.value, item];
  }

  #prose(index: number, kind: Prose["kind"]): Prose {
    const block = this.#reply.get(index);
    return block?.kind === kind ? block : this.#begin(index, prose(kind));
  }

  #call(index: number, name: string): ToolUse {
    const block = this.#reply.get(index);
    return block?.kind === "tool" ? block : this.#begin(index, toolUse(name));
  }

  #begin<Block extends Prose | ToolUse>(index: number, block: Block): Block {
    for (const earlier of this.#reply.values()) if (earlier.kind === "thinking") earlier.isGrowing.value = false;
    this.#reply.set(index, block);
    this.#append(block);
    return block;
  }

  #fill({ content }: AssistantMessage): void {
    content.forEach((block, index) => {
      if (block.type === "toolCall") {
        const call = this.#call(index, block.name);
        call.args.value = block.arguments;
        this.#openCalls.set(block.id, call);
        return;
      }
      const text = block.type === "text" ? block.text : readableThought(block);
      if (text || this.#reply.has(index)) this.#prose(index, block.type).text.value = text;
    });
  }

  #endReply(message: AssistantMessage): void {
    const { stopReason, errorMessage = "The request failed." } = message;
    // An extension may have replaced the reply with one of another shape.
    const fits = ([index, { kind }]: [number, Item]): boolean =>
      message.content[index]?.type === (kind === "tool" ? "toolCall" : kind);
    if (![...this.#reply].every(fits)) this.withdraw();
    this.#dropCalls();
    this.#fill(message);
    this.#closeReply();
    if (stopReason === "error" || stopReason === "aborted") this.#dropCalls();
    if (stopReason === "error") this.notifyOnce(errorMessage, "error");
    else if (stopReason === "aborted") this.notifyOnce(STOPPED, "info");
    else if (stopReason === "length") this.notify("The reply was cut off at the model's output limit.", "warning");
  }

  #closeReply(): void {
    for (const block of this.#reply.values()) if (block.kind !== "tool") block.isGrowing.value = false;
    this.#reply.clear();
  }

  #dropCalls(): void {
    for (const call of this.#openCalls.values()) call.status.value = "stopped";
    this.#openCalls.clear();
  }
}

function readableThought({ redacted, thinking }: ThinkingContent): string {
  return redacted ? "" : thinking;
}
