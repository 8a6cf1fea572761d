import type { Component, Focusable } from "../component.ts";
import { editingActions, type KeyActions, runKeyAction, typedText } from "../editor/editing-keys.ts";
import { cleanText, PasteReader } from "../editor/pastes.ts";
import { TextBuffer } from "../editor/text-buffer.ts";
import { drawRow } from "../editor/viewport.ts";
import { truncateToWidth } from "../text/slice.ts";
import { Cells, graphemeEnd, visibleWidth } from "../text/width.ts";

export interface InputOptions {
  prompt?: string;
  placeholder?: string;
  placeholderStyle?: (text: string) => string;
  /** Draws a dot for each character, for keys and passwords. */
  masked?: boolean;
}

/** One line of text, which scrolls sideways. */
export class Input implements Component, Focusable {
  focused = false;
  declare onSubmit?: (value: string) => void;
  declare onEscape?: () => void;
  readonly #options: InputOptions;
  readonly #buffer = new TextBuffer();
  readonly #pasteReader = new PasteReader();
  readonly #actions: KeyActions = {
    "tui.select.cancel": () => this.onEscape?.(),
    "tui.input.submit": () => this.onSubmit?.(this.getValue()),
    "tui.input.newLine": () => this.onSubmit?.(this.getValue()),
    ...editingActions(this.#buffer),
  };

  constructor(options: InputOptions = {}) {
    this.#options = options;
  }

  getValue(): string {
    return this.#buffer.text;
  }

  setValue(value: string): void {
    this.#buffer.reset(oneLine(cleanText(value)));
  }

  handleInput(data: string): void {
    if (this.#pasteReader.claims(data)) {
      const paste = this.#pasteReader.read(data);
      if (paste) this.#buffer.insert(oneLine(paste.text));
      if (paste?.rest) this.handleInput(paste.rest);
    } else if (!runKeyAction(data, this.#actions)) {
      const typed = typedText(data);
      if (typed) this.#buffer.type(typed);
    }
  }

  invalidate(): void {}

  render(width: number): string[] {
    const { prompt: wanted = "> ", placeholder, placeholderStyle = (text: string): string => text } = this.#options;
    const prompt = truncateToWidth(wanted, Math.max(0, width - 2), "");
    const room = width - visibleWidth(prompt);
    const { text, cursor } = this.#buffer;
    if (!text && placeholder) return [prompt + placeholderStyle(drawRow(placeholder, room, 0, this.focused))];

    const show = (part: string): string => (this.#options.masked ? "•".repeat([...part].length) : part);
    // Only what is near the cursor can be visible, however long the value is.
    const reach = 16 * room;
    const after = show(text.slice(cursor, cursor + reach));
    const underCursor = Math.max(1, visibleWidth(after.slice(0, graphemeEnd(after, 0))));
    const before = lastColumns(show(text.slice(Math.max(0, cursor - reach), cursor)), room - underCursor);
    return [prompt + drawRow(before + after, room, before.length, this.focused)];
  }
}

/** A copied key often brings a line break along, or was wrapped where it was shown. */
function oneLine(text: string): string {
  return text.replaceAll("\n", "").replaceAll("\t", " ");
}

function lastColumns(text: string, columns: number): string {
  let excess = visibleWidth(text) - columns;
  const cells = new Cells(text);
  while (excess > 0 && cells.next()) excess -= cells.width;
  return text.slice(cells.end);
}
