import { stripControls } from "../../base/text/terminal-text.ts";
import type { Component } from "../component.ts";
import { runKeyAction } from "../editor/editing-keys.ts";
import { getKeybindings, getSelectPageIndex } from "../keys/keybindings.ts";
import { truncateToWidth } from "../text/slice.ts";
import { padToWidth, visibleWidth } from "../text/width.ts";

export interface SelectItem {
  value: string;
  label: string;
  description?: string;
}

export interface SelectListTheme {
  selectedPrefix: (text: string) => string;
  selectedText: (text: string) => string;
  description: (text: string) => string;
  scrollInfo: (text: string) => string;
  noMatch: (text: string) => string;
}

export interface SelectListTruncatePrimaryContext {
  text: string;
  maxWidth: number;
  columnWidth: number;
  item: SelectItem;
  isSelected: boolean;
}

export interface SelectListLayoutOptions {
  minPrimaryColumnWidth?: number;
  maxPrimaryColumnWidth?: number;
  truncatePrimary?: (context: SelectListTruncatePrimaryContext) => string;
}

const LABEL_COLUMN_WIDTH = 32;
const MIN_DESCRIPTION_WIDTH = 10;
const GAP = 2;
// biome-ignore lint/suspicious/noControlCharactersInRegex: colours are distinguished from other control codes
const COLOR_CODE = /(\x1b\[[\d;:]*m)/;

/** A label on one line. It may be a file's name or a model's words, so of its control codes only colours stay. */
export function displayLine(text: string): string {
  const parts = text.replace(/[\r\n\t]+/g, " ").split(COLOR_CODE);
  return parts.map((part, index) => (index % 2 ? part : stripControls(part))).join("");
}

/** The selection after an arrow or page key, or `undefined` for another key. The arrows wrap round. */
export function movedSelection(data: string, selected: number, count: number, pageSize: number): number | undefined {
  const keybindings = getKeybindings();
  if (keybindings.matches(data, "tui.select.up")) return Math.max(0, (selected || count) - 1);
  if (keybindings.matches(data, "tui.select.down")) return selected + 1 < count ? selected + 1 : 0;
  return getSelectPageIndex(keybindings, data, selected, count, pageSize);
}

/** The items visible, with the selected one in the middle where it can be. */
export function windowAround<T>(items: T[], selected: number, size: number): T[] {
  const start = Math.max(0, Math.min(selected - Math.floor(size / 2), items.length - size));
  return items.slice(start, start + size);
}

export class SelectList implements Component {
  readonly capturesViewportInput: boolean = true;
  declare onSelect?: (item: SelectItem) => void;
  declare onCancel?: () => void;
  declare onSelectionChange?: (item: SelectItem) => void;
  readonly #items: SelectItem[];
  readonly #maxVisible: number;
  readonly #theme: SelectListTheme;
  readonly #layout: SelectListLayoutOptions;
  #matches: SelectItem[];
  #selected = 0;

  constructor(items: SelectItem[], maxVisible: number, theme: SelectListTheme, layout: SelectListLayoutOptions = {}) {
    this.#items = items;
    this.#matches = items;
    this.#maxVisible = Math.max(1, maxVisible);
    this.#theme = theme;
    this.#layout = layout;
  }

  /** Keeps the items whose value starts with `filter`, in any letter case. */
  setFilter(filter: string): void {
    this.#matches = this.#items.filter((item) => item.value.toLowerCase().startsWith(filter.toLowerCase()));
    this.#selected = 0;
  }

  setSelectedIndex(index: number): void {
    this.#selected = Math.max(0, Math.min(index, this.#matches.length - 1));
  }

  getSelectedItem(): SelectItem | null {
    return this.#matches[this.#selected] ?? null;
  }

  /** Moves the selection if `data` is an arrow or page key, and returns whether it was. */
  navigate(data: string): boolean {
    const index = movedSelection(data, this.#selected, this.#matches.length, this.#maxVisible);
    if (index === undefined) return false;
    this.#selected = index;
    const item = this.getSelectedItem();
    if (item) this.onSelectionChange?.(item);
    return true;
  }

  handleInput(data: string): void {
    if (this.navigate(data)) return;
    const item = this.getSelectedItem();
    runKeyAction(data, {
      "tui.select.confirm": () => item && this.onSelect?.(item),
      "tui.select.cancel": () => this.onCancel?.(),
    });
  }

  invalidate(): void {}

  render(width: number): string[] {
    const count = this.#matches.length;
    const shown = windowAround([...this.#matches.entries()], this.#selected, this.#maxVisible);
    const column = this.#labelColumn();
    const lines = shown.map(([index, item]) => this.#drawItem(item, index === this.#selected, column, width));
    if (count === 0) lines.push(this.#theme.noMatch("  No matches"));
    if (count > shown.length) lines.push(this.#theme.scrollInfo(`  (${this.#selected + 1}/${count})`));
    return lines.map((line) => truncateToWidth(line, width, ""));
  }

  #labelColumn(): number {
    const { minPrimaryColumnWidth: min, maxPrimaryColumnWidth: max } = this.#layout;
    const widest = this.#matches.reduce((most, item) => Math.max(most, visibleWidth(item.label || item.value)), 0);
    return Math.max(min ?? max ?? LABEL_COLUMN_WIDTH, Math.min(widest + GAP, max ?? LABEL_COLUMN_WIDTH));
  }

  #drawItem(item: SelectItem, isSelected: boolean, column: number, width: number): string {
    const theme = this.#theme;
    const room = Math.max(0, width - 2);
    const description = room - column >= MIN_DESCRIPTION_WIDTH ? displayLine(item.description ?? "").trim() : "";
    const columnWidth = description ? column : room;
    const maxWidth = description ? Math.max(1, column - GAP) : room;
    const text = displayLine(item.label || item.value);
    const shortened = this.#layout.truncatePrimary?.({ text, maxWidth, columnWidth, item, isSelected }) ?? text;
    const label = padToWidth(truncateToWidth(shortened, maxWidth, "…"), description ? column : 0);
    const detail = description && truncateToWidth(description, room - column, "…");
    if (isSelected) return theme.selectedPrefix("→ ") + theme.selectedText(label + detail);
    return `  ${label}${detail && theme.description(detail)}`;
  }
}
