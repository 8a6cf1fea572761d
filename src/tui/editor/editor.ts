import type { Component, Focusable } from "../component.ts";
import type { SelectListTheme } from "../components/select-list.ts";
import { padToWidth } from "../text/width.ts";
import type { TUI } from "../tui.ts";
import type { AutocompleteProvider } from "./autocomplete.ts";
import { CompletionMenu, locate } from "./completion-menu.ts";
import { editingActions, type KeyActions, runKeyAction, typedText } from "./editing-keys.ts";
import { cleanText, PasteReader } from "./pastes.ts";
import { type Direction, TextBuffer } from "./text-buffer.ts";
import { rule, Viewport } from "./viewport.ts";

export interface EditorTheme {
  borderColor: (text: string) => string;
  selectList: SelectListTheme;
}

export interface EditorOptions {
  paddingX?: number;
  autocompleteMaxVisible?: number;
}

/** A longer prompt comes back from the history folded, as the paste in it was. */
const LONGEST_UNFOLDED_HISTORY = 10_000;

/** A prompt editor of many lines, between two rules. Its state is in `#` fields, which no subclass can clash with. */
export class Editor implements EditorComponent, Focusable {
  focused = false;
  disableSubmit = false;
  borderColor: (text: string) => string;
  declare onSubmit?: (text: string) => void;
  declare onChange?: (text: string) => void;
  protected tui: TUI;
  readonly #buffer = new TextBuffer();
  readonly #viewport = new Viewport(this.#buffer);
  readonly #history = new PromptHistory();
  readonly #pasteReader = new PasteReader();
  readonly #menu: CompletionMenu;
  #paddingX: number;
  #announced = "";
  /** Set while the editor waits for the character to jump to. */
  #jumpDirection: Direction | undefined;

  readonly #actions: KeyActions = {
    "tui.editor.historyPrevious": () => this.#browse(-1),
    "tui.editor.historyNext": () => this.#browse(1),
    ...editingActions(this.#buffer),
    "tui.input.newLine": () => this.#buffer.insert("\n"),
    "tui.input.submit": () => this.#enter(),
    "tui.editor.cursorUp": () => this.#viewport.moveRows(-1) || this.#browse(-1),
    "tui.editor.cursorDown": () => this.#viewport.moveRows(1) || this.#browse(1),
    "tui.editor.pageUp": () => this.#viewport.moveRows(-this.#height()),
    "tui.editor.pageDown": () => this.#viewport.moveRows(this.#height()),
    "tui.editor.jumpForward": () => this.#beginJump(1),
    "tui.editor.jumpBackward": () => this.#beginJump(-1),
  };

  constructor(tui: TUI, theme: EditorTheme, options: EditorOptions = {}) {
    this.tui = tui;
    this.borderColor = theme.borderColor;
    this.#paddingX = wholeNumber(options.paddingX, 0);
    this.#menu = new CompletionMenu(this.#buffer, theme.selectList, () => {
      this.#announce();
      tui.requestRender();
    });
    this.#menu.maxVisible = wholeNumber(options.autocompleteMaxVisible ?? 5, 1);
  }

  get capturesViewportInput(): boolean {
    return this.isShowingAutocomplete();
  }

  getText(): string {
    return this.#buffer.text;
  }

  getExpandedText(): string {
    return this.#buffer.pastes.expand(this.#buffer.text);
  }

  getLines(): string[] {
    return this.#buffer.text.split("\n");
  }

  getCursor(): { line: number; col: number } {
    return locate(this.#buffer);
  }

  setText(text: string): void {
    this.#menu.close();
    this.#history.stopBrowsing();
    this.#buffer.setText(cleanText(text));
    this.#announce();
  }

  insertTextAtCursor(text: string): void {
    this.#menu.close();
    this.#buffer.insert(cleanText(text));
    this.#announce();
  }

  addToHistory(text: string): void {
    const entry = cleanText(text).trim();
    this.#history.add(entry.length > LONGEST_UNFOLDED_HISTORY ? this.#buffer.pastes.fold(entry) : entry);
  }

  getPaddingX(): number {
    return this.#paddingX;
  }

  setPaddingX(padding: number): void {
    this.#paddingX = wholeNumber(padding, 0);
    this.tui.requestRender();
  }

  getAutocompleteMaxVisible(): number {
    return this.#menu.maxVisible;
  }

  setAutocompleteMaxVisible(maxVisible: number): void {
    this.#menu.maxVisible = wholeNumber(maxVisible, 1);
  }

  setAutocompleteProvider(provider: AutocompleteProvider): void {
    this.#menu.close();
    this.#menu.provider = provider;
  }

  isShowingAutocomplete(): boolean {
    return this.#menu.list !== undefined;
  }

  invalidate(): void {}

  render(width: number): string[] {
    const margin = " ".repeat(Math.max(0, Math.min(this.#paddingX, Math.floor((width - 3) / 2))));
    const inner = width - 2 * margin.length;
    const { lines, above, below } = this.#viewport.draw(inner, this.#height(), this.focused);
    const inset = (line: string): string => padToWidth(margin + line, width);
    return [
      this.renderTopBorder(width, above),
      ...lines.map(inset),
      this.renderBottomBorder(width, below),
      ...this.#menu.render(inner).map(inset),
    ];
  }

  handleInput(data: string): void {
    if (this.isPaste(data)) {
      const paste = this.#pasteReader.read(data);
      if (paste) this.insertTextAtCursor(this.#buffer.pastes.fold(paste.text));
      if (paste?.rest) this.handleInput(paste.rest);
      return;
    }
    if (this.#finishJump(data)) this.#menu.close();
    else if (!this.#handleMenuKey(data)) this.#edit(data);
    this.#announce();
  }

  /** Whether `data` is a paste or a piece of one, and so is not a key whatever it holds. */
  protected isPaste(data: string): boolean {
    return this.#pasteReader.claims(data);
  }

  protected renderTopBorder(width: number, hiddenLineCount: number): string {
    return this.borderColor(rule(width, "↑", hiddenLineCount));
  }

  protected renderBottomBorder(width: number, hiddenLineCount: number): string {
    return this.borderColor(rule(width, "↓", hiddenLineCount));
  }

  protected confirmAutocomplete(): "none" | "applied" | "submit" {
    const outcome = this.#menu.accept();
    this.#announce();
    return outcome;
  }

  #handleMenuKey(data: string): boolean {
    const menu = this.#menu;
    return menu.handleKey(data, () => {
      if (menu.isUnasked || this.confirmAutocomplete() !== "applied") this.#enter();
    });
  }

  #edit(data: string): void {
    const buffer = this.#buffer;
    const { text, cursor } = buffer;
    const typed = runKeyAction(data, this.#actions) ? undefined : typedText(data);
    if (typed) buffer.type(typed);
    // A recalled command opens no menu, which would take the arrow keys from the history.
    if (buffer.text !== text && buffer.text !== this.#announced) this.#menu.refresh();
    else if (buffer.cursor !== cursor) this.#menu.close();
  }

  #beginJump(direction: Direction): void {
    this.#jumpDirection = direction;
  }

  /** Returns whether the key was the character to jump to. Any other key calls the jump off. */
  #finishJump(data: string): boolean {
    const direction = this.#jumpDirection;
    this.#jumpDirection = undefined;
    const target = direction && typedText(data);
    if (!target) return false;
    const { text, cursor } = this.#buffer;
    const at = direction > 0 ? text.indexOf(target, cursor + 1) : text.slice(0, cursor).lastIndexOf(target);
    if (at >= 0) this.#buffer.moveTo(at);
    return true;
  }

  #enter(): void {
    const buffer = this.#buffer;
    // A backslash before Enter makes a new line in terminals that cannot report Shift+Enter.
    if (buffer.text[buffer.cursor - 1] === "\\") buffer.replaceTo(buffer.cursor - 1, "\n");
    else if (!this.disableSubmit) {
      const text = this.getExpandedText().trim();
      buffer.reset();
      this.setText("");
      this.onSubmit?.(text);
    }
  }

  #browse(direction: Direction): void {
    const buffer = this.#buffer;
    const entry = this.#history.browse(direction, buffer.text);
    if (entry === undefined) buffer.moveTo(direction < 0 ? buffer.lineStart : buffer.lineEnd);
    else buffer.setText(entry);
    this.#menu.close();
    this.#announce();
  }

  #announce(): void {
    if (this.#buffer.text === this.#announced) return;
    this.#announced = this.#buffer.text;
    this.onChange?.(this.#announced);
  }

  #height(): number {
    return Math.max(5, Math.floor(this.tui.terminal.rows * 0.3));
  }
}

function wholeNumber(value: number | undefined, least: number): number {
  return Math.max(least, Math.floor(value || 0));
}

const MAX_ENTRIES = 100;

/** Earlier prompts, and the draft that waits while they are browsed. */
class PromptHistory {
  /** Newest first. */
  readonly #entries: string[] = [];
  #index = -1;
  #draft = "";

  add(text: string): void {
    if (!text || text === this.#entries[0]) return;
    this.#entries.unshift(text);
    this.#entries.splice(MAX_ENTRIES);
    if (this.#index >= 0) this.#index++;
  }

  /** The text to show in place of `current`, or `undefined` at either end. -1 is older. */
  browse(direction: Direction, current: string): string | undefined {
    const index = this.#index - direction;
    if (index < -1 || index >= this.#entries.length) return undefined;
    if (this.#index < 0) this.#draft = current;
    this.#index = index;
    return this.#entries[index] ?? this.#draft;
  }

  stopBrowsing(): void {
    this.#index = -1;
  }
}

/** What an application needs of a prompt editor, so that an extension can bring its own. */
export interface EditorComponent extends Component {
  getText(): string;
  setText(text: string): void;
  handleInput(data: string): void;
  onSubmit?: (text: string) => void;
  onChange?: (text: string) => void;
  addToHistory?(text: string): void;
  insertTextAtCursor?(text: string): void;
  /** The text with its folded pastes written out. */
  getExpandedText?(): string;
  setAutocompleteProvider?(provider: AutocompleteProvider): void;
  borderColor?: (text: string) => string;
  setPaddingX?(padding: number): void;
  setAutocompleteMaxVisible?(maxVisible: number): void;
}
