import { type Component, type Focusable, isFocusable } from "../component.ts";
import { matchesKey } from "../keys/decode.ts";
import { getKeybindings, type Keybinding } from "../keys/keybindings.ts";
import { fuzzyFilter } from "../text/fuzzy.ts";
import { truncateToWidth } from "../text/slice.ts";
import { padToWidth, visibleWidth } from "../text/width.ts";
import { wrapTextWithAnsi } from "../text/wrap.ts";
import { Input } from "./input.ts";
import { displayLine, movedSelection, windowAround } from "./select-list.ts";

export interface SettingItem {
  id: string;
  label: string;
  description?: string;
  currentValue: string;
  /** Enter and Space go round these. */
  values?: string[];
  /** Takes the list's place until it calls `done`, with a value to set or with none. */
  submenu?: (
    currentValue: string,
    done: (selectedValue?: string, options?: { navigateTo?: string }) => void,
  ) => Component;
}

export interface SettingsListTheme {
  label: (text: string, selected: boolean) => string;
  value: (text: string, selected: boolean) => string;
  description: (text: string) => string;
  cursor: string;
  hint: (text: string) => string;
}

export interface SettingsListOptions {
  enableSearch?: boolean;
}

export class SettingsList implements Component, Focusable {
  readonly capturesViewportInput: boolean = true;
  focused = false;
  readonly #items: SettingItem[];
  readonly #maxVisible: number;
  readonly #theme: SettingsListTheme;
  readonly #onChange: (id: string, newValue: string) => void;
  readonly #onCancel: () => void;
  readonly #search: Input | undefined;
  #matches: SettingItem[];
  #selected = 0;
  #submenu: Component | undefined;

  constructor(
    items: SettingItem[],
    maxVisible: number,
    theme: SettingsListTheme,
    onChange: (id: string, newValue: string) => void,
    onCancel: () => void,
    options: SettingsListOptions = {},
  ) {
    this.#items = items;
    this.#matches = items;
    this.#maxVisible = Math.max(1, maxVisible);
    this.#theme = theme;
    this.#onChange = onChange;
    this.#onCancel = onCancel;
    this.#search = options.enableSearch ? new Input() : undefined;
  }

  updateValue(id: string, newValue: string): void {
    const item = this.#items.find((candidate) => candidate.id === id);
    if (item) item.currentValue = newValue;
  }

  selectItem(id: string): void {
    const index = this.#matches.findIndex((item) => item.id === id);
    if (index >= 0) this.#selected = index;
  }

  invalidate(): void {
    this.#submenu?.invalidate();
  }

  handleInput(data: string): void {
    const keybindings = getKeybindings();
    const query = this.#search?.getValue();
    const moved = movedSelection(data, this.#selected, this.#matches.length, this.#maxVisible);
    if (this.#submenu) this.#submenu.handleInput?.(data);
    else if (moved !== undefined) this.#selected = moved;
    else if (keybindings.matches(data, "tui.select.confirm") || (!query && matchesKey(data, "space"))) this.#activate();
    else if (keybindings.matches(data, "tui.select.cancel")) this.#onCancel();
    else {
      this.#search?.handleInput(data);
      if (this.#search?.getValue() !== query) this.#filter();
    }
  }

  render(width: number): readonly string[] {
    const inner = this.#submenu ?? this.#search ?? null;
    if (isFocusable(inner)) inner.focused = this.focused;
    if (this.#submenu) return this.#submenu.render(width);

    const theme = this.#theme;
    const current = this.#matches[this.#selected];
    const shown = windowAround(this.#matches, this.#selected, this.#maxVisible);
    const column = Math.min(Math.floor(width / 2), Math.max(0, ...this.#items.map((item) => visibleWidth(item.label))));
    const lines = this.#search ? [...this.#search.render(width), ""] : [];
    lines.push(...shown.map((item) => this.#drawItem(item, item === current, column)));
    if (!current) lines.push(theme.hint("  No matching settings"));
    if (shown.length < this.#matches.length)
      lines.push(theme.hint(`  (${this.#selected + 1}/${this.#matches.length})`));
    if (current?.description) {
      lines.push("", ...wrapTextWithAnsi(current.description, width - 4).map((line) => theme.description(`  ${line}`)));
    }
    const key = (action: Keybinding): string => getKeybindings().getKeys(action)[0] ?? "";
    const hint = `${key("tui.select.confirm")} changes · ${key("tui.select.cancel")} closes`;
    lines.push("", theme.hint(`  ${hint}${this.#search ? " · type to search" : ""}`));
    return lines.map((line) => truncateToWidth(line, width, "…"));
  }

  #drawItem(item: SettingItem, selected: boolean, column: number): string {
    const { cursor, label, value } = this.#theme;
    const name = label(truncateToWidth(displayLine(item.label), column, "…", true), selected);
    return `${padToWidth(selected ? cursor : "", visibleWidth(cursor))}${name}  ${value(displayLine(item.currentValue), selected)}`;
  }

  #filter(): void {
    this.#matches = fuzzyFilter(this.#items, this.#search?.getValue() ?? "", (item) => item.label);
    this.#selected = 0;
  }

  #activate(): void {
    const item = this.#matches[this.#selected];
    if (item?.submenu) this.#openSubmenu(item, item.submenu);
    else if (item?.values) {
      this.#change(item, item.values[(item.values.indexOf(item.currentValue) + 1) % item.values.length]);
    }
  }

  #openSubmenu(item: SettingItem, create: NonNullable<SettingItem["submenu"]>): void {
    let open = true;
    const submenu = create(item.currentValue, (value, options) => {
      open = false;
      this.#submenu = undefined;
      this.#change(item, value);
      if (!options?.navigateTo) return;
      this.#search?.setValue("");
      this.#filter();
      this.selectItem(options.navigateTo);
    });
    if (open) this.#submenu = submenu;
  }

  #change(item: SettingItem, value: string | undefined): void {
    if (value === undefined) return;
    item.currentValue = value;
    this.#onChange(item.id, value);
  }
}
