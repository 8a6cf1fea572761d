import { messageOf } from "../../base/errors.ts";
import { displayLine, SelectList, type SelectListTheme } from "../components/select-list.ts";
import { truncateToWidth } from "../text/slice.ts";
import { type AutocompleteItem, type AutocompleteProvider, isCommandName } from "./autocomplete.ts";
import { runKeyAction } from "./editing-keys.ts";
import { cleanText } from "./pastes.ts";
import type { TextBuffer } from "./text-buffer.ts";

const LONGEST_WORD = 256;
const WORD_BOUNDARY = /[\s(，。：、]/;

/** The cursor as a line and an offset in it. */
export function locate({ text, cursor, lineStart }: TextBuffer): { line: number; col: number } {
  return { line: text.slice(0, lineStart).split("\n").length - 1, col: cursor - lineStart };
}

interface Suggestions {
  list: SelectList;
  prefix: string;
  /** The text before the cursor when the items were asked for. */
  before: string;
  visited: boolean;
}

/** Asks a provider for completions and shows them. Only the answer to the latest question counts. */
export class CompletionMenu {
  provider: AutocompleteProvider | undefined;
  maxVisible = 5;
  readonly #buffer: TextBuffer;
  readonly #theme: SelectListTheme;
  readonly #onAnswer: () => void;
  #request: AbortController | undefined;
  #forced = false;
  #suggestions: Suggestions | undefined;
  #failure: string | undefined;

  constructor(buffer: TextBuffer, theme: SelectListTheme, onAnswer: () => void) {
    this.#buffer = buffer;
    this.#theme = theme;
    this.#onAnswer = onAnswer;
  }

  get list(): SelectList | undefined {
    return this.#suggestions?.list;
  }

  render(width: number): string[] {
    if (!this.#failure) return this.list?.render(width) ?? [];
    return [this.#theme.noMatch(truncateToWidth(displayLine(`Completion failed: ${this.#failure}`), width))];
  }

  close(): void {
    this.#request?.abort();
    this.#request = undefined;
    this.#suggestions = undefined;
    this.#failure = undefined;
    this.#forced = false;
  }

  /** After an edit: follows the text if the menu is open, and opens it in a command or after a trigger. */
  refresh(): void {
    const before = this.#before();
    const word = before.slice(-LONGEST_WORD).split(WORD_BOUNDARY).pop() ?? "";
    const triggers = ["@", "#", ...(this.provider?.triggerCharacters ?? [])];
    const triggered = /^\/.*$/.test(before) || triggers.some((trigger) => word.startsWith(trigger));
    if (triggered || (this.#suggestions && word)) void this.#ask(false);
    else this.close();
  }

  /** Tab: a lone match is taken at once. */
  force(): void {
    void this.#ask(true);
  }

  /** The menu opened by itself before anything was typed for it, and the user has not moved in it. */
  get isUnasked(): boolean {
    const suggestions = this.#suggestions;
    return suggestions?.prefix === "" && !this.#forced && !suggestions.visited;
  }

  /** Applies the selected item. A command is complete by itself, so it may be submitted. */
  accept(): "none" | "applied" | "submit" {
    const suggestions = this.#suggestions;
    const item = suggestions?.list.getSelectedItem();
    const before = this.#before();
    this.close();
    // Keys can outrun the provider, and an item for older text would replace the wrong characters.
    if (!item || suggestions?.before !== before) return "none";
    this.#apply(item, suggestions.prefix);
    if (isCommandName(before) && suggestions.prefix === before) return "submit";
    return this.#before() === before ? "none" : "applied";
  }

  /** Returns whether the key was the menu's. */
  handleKey(data: string, confirm: () => void): boolean {
    const { list } = this;
    if (!list) return runKeyAction(data, { "tui.input.tab": () => this.force() });
    const tab = (): void => {
      if (this.accept() === "none") this.force();
      else this.refresh();
    };
    const actions = { "tui.input.tab": tab, "tui.select.confirm": confirm, "tui.select.cancel": () => this.close() };
    return runKeyAction(data, actions) || list.navigate(data);
  }

  #before(): string {
    return this.#buffer.text.slice(0, this.#buffer.cursor);
  }

  async #ask(byTab: boolean): Promise<void> {
    const { provider } = this;
    if (!provider) return;
    this.#request?.abort();
    this.#request = new AbortController();
    this.#failure = undefined;
    const { signal } = this.#request;
    const lines = this.#buffer.text.split("\n");
    const { line, col } = locate(this.#buffer);
    try {
      if (byTab) this.#forced = provider.shouldTriggerFileCompletion?.(lines, line, col) ?? true;
      const found = await provider.getSuggestions(lines, line, col, { signal, force: this.#forced });
      if (signal.aborted) return;
      const first = found?.items?.[0];
      if (!found || !first) this.close();
      else if (byTab && found.items.length === 1) {
        this.close();
        this.#apply(first, found.prefix);
      } else this.#show(found.items, found.prefix);
    } catch (thrown) {
      if (signal.aborted) return;
      this.close();
      this.#failure = messageOf(thrown);
    }
    this.#onAnswer();
  }

  #show(items: AutocompleteItem[], prefix: string): void {
    const list = new SelectList(items, this.maxVisible, this.#theme, { minPrimaryColumnWidth: 12 });
    list.setSelectedIndex(items.findIndex((item) => item.value === prefix));
    const suggestions = { list, prefix, before: this.#before(), visited: false };
    list.onSelectionChange = (): void => {
      suggestions.visited = true;
    };
    this.#suggestions = suggestions;
  }

  #apply(item: AutocompleteItem, prefix: string): void {
    if (!this.provider) return;
    const { line, col } = locate(this.#buffer);
    try {
      const done = this.provider.applyCompletion(this.#buffer.text.split("\n"), line, col, item, prefix);
      const head = [...done.lines.slice(0, done.cursorLine), done.lines[done.cursorLine]?.slice(0, done.cursorCol)];
      this.#buffer.setText(cleanText(done.lines.join("\n")), cleanText(head.join("\n")).length);
    } catch (thrown) {
      this.#failure = messageOf(thrown);
    }
  }
}
