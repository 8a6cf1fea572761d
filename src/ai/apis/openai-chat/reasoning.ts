import { isRecord } from "../../../base/json/json.ts";
import type { Reply } from "../../stream/reply.ts";
import type { ThinkingContent } from "../../types/messages.ts";
import { type Delta, REASONING_FIELDS, type ReasoningDetail, type ReasoningField } from "./wire.ts";

/** Reads reasoning, and keeps in the blocks' signatures what is needed to send it back unchanged. */
export class ReasoningReader {
  readonly #reply: Reply;
  readonly #details: ReasoningDetail[] = [];
  #block: ThinkingContent | undefined;
  #sawEmptyContent = false;

  constructor(reply: Reply) {
    this.#reply = reply;
  }

  read(delta: Delta): void {
    // A server that fills two of the fields says the same in both.
    let field: ReasoningField | undefined;
    for (const name of REASONING_FIELDS) if (!field && delta[name] && typeof delta[name] === "string") field = name;
    if (field) {
      this.#block = this.#reply.thinking(delta[field] ?? "");
      this.#block.thinkingSignature = field;
    } else if (delta.reasoning_content === "") this.#sawEmptyContent = true;
    if (!Array.isArray(delta.reasoning_details)) return;
    for (const detail of delta.reasoning_details.filter(isRecord)) {
      const text = detail.text ?? detail.summary;
      if (!field && text && typeof text === "string") this.#block = this.#reply.thinking(text);
      this.#merge(detail);
      this.#reply.progress++;
    }
  }

  finish(hasCalls: boolean): void {
    // DeepSeek and Kimi want `reasoning_content` back beside a call, even when it is empty.
    if (!this.#block && this.#sawEmptyContent && hasCalls) this.#addBlock("reasoning_content");
    if (this.#details.length === 0) return;
    const signature = JSON.stringify(this.#details);
    if (this.#block && this.#block.thinkingSignature !== "reasoning_content") this.#block.thinkingSignature = signature;
    else this.#addBlock(signature);
  }

  #addBlock(signature: string): void {
    this.#reply.endBlock();
    this.#reply.thinking("");
    this.#reply.endBlock(signature);
  }

  /** Text streams as fragments of one detail. Encrypted details come whole, and may share an index. */
  #merge(detail: ReasoningDetail): void {
    const last = this.#details.at(-1);
    const continues =
      last && last.type === detail.type && last.index === detail.index && detail.type !== "reasoning.encrypted";
    if (!continues) {
      this.#details.push({ ...detail });
      return;
    }
    for (const [key, value] of Object.entries(detail)) {
      if (key === "text" || key === "summary") last[key] = `${last[key] ?? ""}${value ?? ""}`;
      else if (value) last[key] = value;
    }
  }
}

const OPEN = "<think>";
const CLOSE = "</think>";
/** Marks reasoning that came in tags, and goes back to its model in them. */
export const THINK_TAG_SIGNATURE = "think_tag";

export function inThinkTags(thinking: string): string {
  return `${OPEN}${thinking}${CLOSE}\n\n`;
}

/** Passes on a reply's text. A leading `<think>` block, which some servers leave in it, is passed on as reasoning. */
export class ThinkTagReader {
  readonly #reply: Reply;
  #state: "start" | "thinking" | "after" | "answer" = "start";
  /** Text that may turn out to be a tag, or the blanks before one. */
  #held = "";

  constructor(reply: Reply) {
    this.#reply = reply;
  }

  read(delta: string): void {
    if (this.#state === "answer") this.#reply.text(delta);
    else if (this.#state === "start") this.#readStart(this.#held + delta);
    else if (this.#state === "thinking") this.#readThinking(this.#held + delta);
    else if (delta.trim()) this.#answer(delta.trimStart());
  }

  /** Passes on what is held, since no more text will come before a call or the end. */
  flush(): void {
    if (this.#state === "thinking") this.#think(this.#held);
    this.#answer(this.#state === "start" ? this.#held : "");
  }

  #readStart(text: string): void {
    const start = text.trimStart();
    if (start.startsWith(OPEN)) {
      this.#state = "thinking";
      this.#readThinking(start.slice(OPEN.length));
    } else if (OPEN.startsWith(start) && text.length < 100) this.#held = text;
    else this.#answer(text);
  }

  #readThinking(text: string): void {
    const end = text.indexOf(CLOSE);
    if (end >= 0) {
      this.#think(text.slice(0, end));
      this.#state = "after";
      this.read(text.slice(end + CLOSE.length));
      return;
    }
    const tagStart = text.lastIndexOf("<");
    const isPartialTag = tagStart >= 0 && CLOSE.startsWith(text.slice(tagStart));
    this.#held = isPartialTag ? text.slice(tagStart) : "";
    this.#think(isPartialTag ? text.slice(0, tagStart) : text);
  }

  #think(text: string): void {
    if (text) this.#reply.thinking(text).thinkingSignature ??= THINK_TAG_SIGNATURE;
  }

  #answer(text: string): void {
    this.#state = "answer";
    this.#reply.text(text);
  }
}
