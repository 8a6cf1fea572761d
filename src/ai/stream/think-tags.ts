import type { Reply } from "./reply.ts";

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
