import { signal } from "@preact/signals";
import type { AgentMessage } from "../../src/agent/messages.ts";
import type { RpcSnapshot } from "../../src/protocol/types.ts";
import type { NoticeLevel, ShownMessage, TextItem, ToolItem, TranscriptItem } from "../../src/view/items.ts";
import { type TranscriptEvent, TranscriptReducer } from "../../src/view/transcript-reducer.ts";
import { tokens } from "../format.ts";
import { contentOf, type Item, prose, textOf, toolUse } from "./items.ts";

/** Mirrors the reducer's items in signals. A delta touches one signal, however long the conversation is. */
export class Transcript {
  readonly items = signal<readonly Item[]>([]);
  readonly #mirrors = new WeakMap<TranscriptItem, Item>();
  #reducer = this.#createReducer();
  /** Collects a snapshot's items, which are then shown at once. */
  #loading: Item[] | undefined;
  #lastMessage: AgentMessage | undefined;

  apply(event: TranscriptEvent): void {
    if (event.type === "message_end") this.#lastMessage = event.message;
    this.#reducer.apply(event);
  }

  load(snapshot: RpcSnapshot): void {
    this.#loading = [];
    this.#lastMessage = snapshot.messages.at(-1);
    this.#reducer = this.#createReducer();
    this.#reducer.load(snapshot);
    if (!snapshot.state.isStreaming) this.#reducer.close(snapshot.lastRun?.result);
    this.items.value = this.#loading;
    this.#loading = undefined;
  }

  endsAt(message: AgentMessage | undefined): boolean {
    return message?.role === this.#lastMessage?.role && message?.timestamp === this.#lastMessage?.timestamp;
  }

  notify(text: string, level: NoticeLevel): void {
    this.#append({ kind: "notice", level, text });
  }

  /** A command's failure may come both as an event and as its response. */
  notifyOnce(text: string, level: NoticeLevel): void {
    if (!this.#endsWith(text)) this.notify(text, level);
  }

  #createReducer(): TranscriptReducer {
    return new TranscriptReducer({
      add: (item) => this.#add(item),
      update: (item) => this.#update(item),
      remove: (item) => {
        this.items.value = this.items.value.filter((shown) => shown !== this.#mirrors.get(item));
      },
    });
  }

  #add(item: TranscriptItem): void {
    if (item.kind === "message") this.#append(itemOf(item.message));
    else if (item.kind === "notice" && item.cause === "abort") this.notify("Stopped.", "info");
    else if (item.kind === "notice") this.notifyOnce(item.text, item.level);
    else if (item.kind === "retry") {
      // A failure that is being retried is not yet an error.
      if (this.#endsWith(item.errorMessage)) this.items.value = this.items.value.slice(0, -1);
      this.notify(`${item.errorMessage}\nTrying again (${item.attempt} of ${item.maxAttempts}).`, "warning");
    } else if (item.kind !== "entry" && !(item.kind === "tool" && item.execution?.parentToolCallId)) {
      const mirror = item.kind === "tool" ? toolUse(item.call.name) : prose(item.kind);
      this.#mirrors.set(item, mirror);
      this.#update(item);
      this.#append(mirror);
    }
  }

  #update(item: TextItem | ToolItem): void {
    const mirror = this.#mirrors.get(item);
    if (item.kind === "tool" && mirror?.kind === "tool") {
      mirror.args.value = item.call.arguments;
      mirror.status.value = item.status === "interrupted" ? "stopped" : item.status;
      if (item.output) mirror.output.value = { ...item.output, durationMs: item.durationMs };
    } else if (item.kind !== "tool" && mirror?.kind === item.kind) {
      mirror.text.value = item.text;
      mirror.isStreaming.value = item.isStreaming;
    }
  }

  #endsWith(notice: string): boolean {
    const last = (this.#loading ?? this.items.value).at(-1);
    return last?.kind === "notice" && last.text === notice;
  }

  #append(item: Item | undefined): void {
    if (item && this.#loading) this.#loading.push(item);
    else if (item) this.items.value = [...this.items.value, item];
  }
}

function itemOf(message: ShownMessage): Item | undefined {
  switch (message.role) {
    case "user":
      return { kind: "user", content: contentOf(message.content) };
    case "bashExecution": {
      const call = toolUse("bash", { command: message.command });
      call.output.value = { content: contentOf(message.output) };
      const outcome = message.exitCode ? "failed" : "done";
      call.status.value = message.cancelled ? "stopped" : outcome;
      return call;
    }
    case "custom":
      return { kind: "aside", label: message.customType, text: textOf(contentOf(message.content)), isOpen: true };
    case "compactionSummary":
      return { kind: "aside", label: `Compacted from ${tokens(message.tokensBefore)} tokens`, text: message.summary };
    case "branchSummary":
      return { kind: "aside", label: "Summary of the branch that was left", text: message.summary };
  }
}
