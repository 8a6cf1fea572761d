import type { ToolCall } from "./messages.ts";
import { previewArguments, readArguments } from "./streamed-call.ts";

const ALWAYS_FRESH_LENGTH = 2048;
/** Longer text is read again only when it has grown by this factor, which keeps the total work linear. */
const GROWTH = 1.125;

/** The arguments of one call as they arrive, for a wire API of your own. */
export class ToolCallArgumentsStream {
  #text = "";
  #preview: ToolCall["arguments"] = {};
  #previewedLength = 0;

  get text(): string {
    return this.#text;
  }

  /** Returns the arguments so far. Long ones may lag behind the text. */
  append(delta: string): ToolCall["arguments"] {
    this.#text += delta;
    const { length } = this.#text;
    return length <= ALWAYS_FRESH_LENGTH || length >= this.#previewedLength * GROWTH ? this.#read() : this.#preview;
  }

  /** Takes the whole text. `delta` is what it adds, if it continues the text so far. */
  replace(text: string): { delta: string | undefined; arguments: ToolCall["arguments"] } {
    const delta = text.startsWith(this.#text) ? text.slice(this.#text.length) : undefined;
    if (delta === undefined) this.#preview = {};
    this.#text = text;
    return { delta, arguments: this.#read() };
  }

  /** Reads the whole text strictly. */
  finish(): Pick<ToolCall, "arguments" | "argumentsError"> {
    const { value = {}, problem } = readArguments(this.#text, false);
    return { arguments: value, ...(problem && { argumentsError: problem }) };
  }

  #read(): ToolCall["arguments"] {
    this.#previewedLength = this.#text.length;
    this.#preview = previewArguments(this.#text) ?? this.#preview;
    return this.#preview;
  }
}
