import type { AssistantMessage, ToolCall } from "../../../ai/types/messages.ts";
import { groupedBy } from "../../../base/group.ts";
import type { SessionEntry } from "../../../history/entries.ts";
import type { Part } from "./printer.ts";
import { Prose, type ProseSource } from "./prose.ts";
import type { Stage } from "./stage.ts";
import type { NoticeType } from "./text.ts";
import { ToolCard } from "./tool-card.ts";

export const INTERRUPTED = "Interrupted.";

/** What to say of a reply that did not end well. */
export function replyNotice({ stopReason, errorMessage }: AssistantMessage): [string, NoticeType] | undefined {
  if (stopReason === "error") return [errorMessage ?? "The request failed.", "error"];
  if (stopReason === "aborted") return [INTERRUPTED, "warning"];
  return stopReason === "length" ? ["The reply was cut off at the model's output limit.", "warning"] : undefined;
}

/** Turns one message from the model into parts, as it grows. */
export class Reply {
  readonly #stage: Stage;
  readonly #add: (part: Part) => void;
  readonly #entry: SessionEntry | undefined;
  /** Both by the index of the block. A text's stretches follow one another. */
  readonly #cards = new Map<number, ToolCard>();
  readonly #stretches = new Map<number, ProseSource[]>();
  #cardsById: Map<string, ToolCard[]> | undefined;
  #open: ProseSource | undefined;
  #lastShown = 0;

  constructor(stage: Stage, add: (part: Part) => void, entry?: SessionEntry) {
    this.#stage = stage;
    this.#add = add;
    this.#entry = entry;
  }

  get cards(): ToolCard[] {
    return [...this.#cards.values()];
  }

  get isEmpty(): boolean {
    return this.#cards.size === 0 && this.#stretches.size === 0;
  }

  openCard(id: string): ToolCard | undefined {
    this.#cardsById ??= groupedBy(this.#cards.values(), (card) => card.id);
    return this.#cardsById.get(id)?.find(({ isOpen }) => isOpen);
  }

  /** `changed` is the index of the block that grew. The message may be ahead of that news, so its end is shown too. */
  update({ content }: AssistantMessage, changed?: number): void {
    const show = (index: number): void => {
      const block = content[index];
      if (block?.type === "text") this.#write(index, "assistant", block.text);
      else if (block?.type === "thinking") this.#write(index, "assistant-thinking", block.thinking);
      else if (block?.type === "toolCall") this.#showCall(index, block, changed === undefined || changed === index);
    };
    const from = changed === undefined ? 0 : this.#lastShown;
    if (changed !== undefined && changed < from) show(changed);
    for (let index = from; index < content.length; index++) show(index);
    this.#lastShown = Math.max(0, content.length - 1);
    this.#cardsById = undefined;
  }

  finish(message: AssistantMessage): void {
    this.#retractChanged(message);
    this.update(message);
    this.close();
    for (const card of this.#cards.values()) card.completeArguments();
  }

  close(): void {
    if (this.#open) this.#open.isOpen = false;
    this.#open = undefined;
  }

  /** An extension may replace a message as it ends, when the old words are already printed. */
  #retractChanged({ content }: AssistantMessage): void {
    for (const [index, stretches] of this.#stretches) {
      const text = wordsOf(content[index]);
      if (text.startsWith(stretches.map((stretch) => stretch.text).join(""))) continue;
      for (const [at, stretch] of stretches.entries()) stretch.text = at === 0 ? text : "";
      this.#stage.requestReprint();
    }
  }

  #showCall(index: number, call: ToolCall, hasChanged: boolean): void {
    const card = this.#cards.get(index);
    if (!card) this.#cards.set(index, this.#begin(new ToolCard(this.#stage, call)));
    else if (hasChanged) card.setCall(call);
  }

  #write(index: number, type: ProseSource["type"], text: string): void {
    const stretches = this.#stretches.get(index) ?? [];
    const closed = stretches.reduce((length, stretch) => length + (stretch.isOpen ? 0 : stretch.text.length), 0);
    const rest = closed > 0 ? text.slice(closed) : text;
    const last = stretches.at(-1);
    if (last?.isOpen) last.text = rest;
    else if (rest.trim()) {
      // Some servers go back to a block after starting another. What is printed stays, and the rest follows.
      const source: ProseSource = { type, text: rest, isOpen: true, entry: this.#entry };
      this.#begin(new Prose(this.#stage, source));
      this.#stretches.set(index, [...stretches, source]);
      this.#open = source;
    }
  }

  #begin<Next extends Part>(part: Next): Next {
    this.close();
    this.#add(part);
    return part;
  }
}

function wordsOf(block: AssistantMessage["content"][number] | undefined): string {
  if (block?.type === "text") return block.text;
  return block?.type === "thinking" ? block.thinking : "";
}
