import type { AppKeybinding } from "../keys/default-bindings.ts";
import type { Keybinding, KeybindingsManager } from "../keys/keybindings.ts";
import type { TUI } from "../tui.ts";
import { Editor, type EditorOptions, type EditorTheme } from "./editor.ts";

/** The editor with an application's key actions on top. Extensions subclass it. */
export class CustomEditor extends Editor {
  actionHandlers = new Map<AppKeybinding, () => void>();
  declare onEscape?: () => void;
  declare onCtrlD?: () => void;
  declare onPasteImage?: () => void;
  /** Sees each key first, and returns true to keep it. */
  declare onExtensionShortcut?: (data: string) => boolean;
  protected keybindings: KeybindingsManager;

  constructor(tui: TUI, theme: EditorTheme, keybindings: KeybindingsManager, options?: EditorOptions) {
    super(tui, theme, options);
    this.keybindings = keybindings;
  }

  onAction(action: AppKeybinding, handler: () => void): void {
    this.actionHandlers.set(action, handler);
  }

  override handleInput(data: string): void {
    const isKey = !this.isPaste(data);
    if (isKey && this.onExtensionShortcut?.(data)) return;
    const handler = isKey ? this.#handlerFor(data) : undefined;
    if (handler) handler();
    else super.handleInput(data);
  }

  #handlerFor(data: string): (() => void) | undefined {
    const is = (action: Keybinding): boolean => this.keybindings.matches(data, action);
    if (is("app.clipboard.pasteImage") && this.onPasteImage) return this.onPasteImage;
    // These two keys have a meaning in the editor, which comes first: closing the menu, and deleting.
    if (is("app.interrupt")) {
      return this.isShowingAutocomplete() ? undefined : (this.onEscape ?? this.actionHandlers.get("app.interrupt"));
    }
    if (is("app.exit")) return this.getText() ? undefined : (this.onCtrlD ?? this.actionHandlers.get("app.exit"));
    // They have no default keys, so a match is the user's own choice.
    if (is("tui.editor.historyPrevious") || is("tui.editor.historyNext")) return undefined;
    return [...this.actionHandlers].find(([action]) => is(action))?.[1];
  }
}
