import { isPreviewDue, previewArguments, readArguments } from "../../ai/stream/streamed-call.ts";
import type { ToolCall } from "../../ai/types/messages.ts";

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
    return isPreviewDue(this.#text.length, this.#previewedLength) ? this.#read() : this.#preview;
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
