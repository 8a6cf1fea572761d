import type { KeyId } from "./key.ts";

export interface KeybindingDefinition {
  defaultKeys: KeyId | KeyId[];
  description?: string;
}

function bind(description: string, ...defaultKeys: KeyId[]): KeybindingDefinition {
  return { defaultKeys, description };
}

/** The actions of the toolkit's own components. */
export const TUI_KEYBINDINGS = {
  "tui.editor.cursorUp": bind("Up a line, or to an earlier prompt", "up"),
  "tui.editor.cursorDown": bind("Down a line, or to a later prompt", "down"),
  "tui.editor.historyPrevious": bind("Earlier prompt"),
  "tui.editor.historyNext": bind("Later prompt"),
  "tui.editor.cursorLeft": bind("Back a character", "left", "ctrl+b"),
  "tui.editor.cursorRight": bind("Forward a character", "right", "ctrl+f"),
  "tui.editor.cursorWordLeft": bind("Back a word", "alt+left", "ctrl+left", "alt+b"),
  "tui.editor.cursorWordRight": bind("Forward a word", "alt+right", "ctrl+right", "alt+f"),
  "tui.editor.cursorLineStart": bind("Start of the line", "home", "ctrl+a"),
  "tui.editor.cursorLineEnd": bind("End of the line", "end", "ctrl+e"),
  "tui.editor.jumpForward": bind("Forward to the character typed next", "ctrl+]"),
  "tui.editor.jumpBackward": bind("Back to the character typed next", "ctrl+alt+]"),
  "tui.editor.pageUp": bind("Up a page", "pageUp", "ctrl+pageUp"),
  "tui.editor.pageDown": bind("Down a page", "pageDown", "ctrl+pageDown"),
  "tui.editor.deleteCharBackward": bind("Delete the character before", "backspace", "shift+backspace"),
  "tui.editor.deleteCharForward": bind("Delete the character after", "delete", "shift+delete", "ctrl+d"),
  "tui.editor.deleteWordBackward": bind("Cut the word before", "ctrl+w", "alt+backspace"),
  "tui.editor.deleteWordForward": bind("Cut the word after", "alt+d", "alt+delete"),
  "tui.editor.deleteToLineStart": bind("Cut to the start of the line", "ctrl+u"),
  "tui.editor.deleteToLineEnd": bind("Cut to the end of the line", "ctrl+k"),
  "tui.editor.yank": bind("Put back the last cut", "ctrl+y"),
  "tui.editor.yankPop": bind("Swap it for an earlier cut", "alt+y"),
  "tui.editor.undo": bind("Undo", "ctrl+-"),
  "tui.input.newLine": bind("New line", "shift+enter", "ctrl+j"),
  "tui.input.submit": bind("Send", "enter"),
  "tui.input.tab": bind("Complete", "tab"),
  "tui.input.copy": bind("Copy", "ctrl+c"),
  "tui.select.up": bind("Previous item", "up"),
  "tui.select.down": bind("Next item", "down"),
  "tui.select.pageUp": bind("Previous page of items", "pageUp"),
  "tui.select.pageDown": bind("Next page of items", "pageDown"),
  "tui.select.confirm": bind("Choose", "enter"),
  "tui.select.cancel": bind("Cancel", "escape", "ctrl+c"),
};

/** The actions of the terminal application, which extensions name in hints and custom editors. */
export const APP_KEYBINDINGS = {
  "app.interrupt": bind("Stop the run", "escape"),
  "app.clear": bind("Empty the editor; twice to quit", "ctrl+c"),
  "app.exit": bind("Quit, from an empty editor", "ctrl+d"),
  "app.suspend": bind("Suspend", "ctrl+z"),
  "app.editor.external": bind("Write in an external editor", "ctrl+g"),
  "app.clipboard.pasteImage": bind("Paste from the clipboard", "ctrl+v"),
  "app.session.new": bind("New session"),
  "app.session.tree": bind("Browse the session's tree"),
  "app.session.fork": bind("Fork the session"),
  "app.session.resume": bind("Resume a session"),
  "app.session.togglePath": bind("Show or hide sessions' paths", "ctrl+p"),
  "app.session.toggleSort": bind("Change the order of sessions", "ctrl+s"),
  "app.session.toggleNamedFilter": bind("Only named sessions", "ctrl+n"),
  "app.session.rename": bind("Rename the session", "ctrl+r"),
  "app.session.delete": bind("Delete the session", "ctrl+d"),
  "app.session.deleteNoninvasive": bind("Delete the session, from an empty search", "ctrl+backspace"),
  "app.model.select": bind("Choose a model", "ctrl+l"),
  "app.model.cycleForward": bind("Next model", "ctrl+p"),
  "app.model.cycleBackward": bind("Previous model", "shift+ctrl+p"),
  "app.models.save": bind("Keep this choice of models", "ctrl+s"),
  "app.models.enableAll": bind("Tick every model", "ctrl+a"),
  "app.models.clearAll": bind("Untick every model", "ctrl+x"),
  "app.models.toggleProvider": bind("Tick or untick a provider's models", "ctrl+p"),
  "app.models.reorderUp": bind("Move the model earlier", "alt+up"),
  "app.models.reorderDown": bind("Move the model later", "alt+down"),
  "app.thinking.cycle": bind("Next thinking level", "shift+tab"),
  "app.thinking.save": bind("Keep this thinking level", "ctrl+s"),
  "app.thinking.toggle": bind("Fold or unfold thinking", "ctrl+t"),
  "app.tools.expand": bind("Fold or unfold tool output", "ctrl+o"),
  "app.message.copy": bind("Copy the last answer", "ctrl+x"),
  "app.message.followUp": bind("Queue a follow-up", "alt+enter"),
  "app.message.dequeue": bind("Take back what is queued", "alt+up"),
  "app.tree.foldOrUp": bind("Fold the branch, or go to the one before", "ctrl+left", "alt+left"),
  "app.tree.unfoldOrDown": bind("Unfold the branch, or go to the one after", "ctrl+right", "alt+right"),
  "app.tree.editLabel": bind("Label the entry", "shift+l"),
  "app.tree.toggleLabelTimestamp": bind("Show or hide labels' times", "shift+t"),
  "app.tree.filter.default": bind("The usual entries", "ctrl+d"),
  "app.tree.filter.noTools": bind("No tool results", "ctrl+t"),
  "app.tree.filter.userOnly": bind("Only prompts", "ctrl+u"),
  "app.tree.filter.labeledOnly": bind("Only labelled entries", "ctrl+l"),
  "app.tree.filter.all": bind("Every entry", "ctrl+a"),
  "app.tree.filter.cycleForward": bind("Next filter", "ctrl+o"),
  "app.tree.filter.cycleBackward": bind("Previous filter", "shift+ctrl+o"),
};

export const KEYBINDINGS = { ...TUI_KEYBINDINGS, ...APP_KEYBINDINGS };

export type AppKeybinding = keyof typeof APP_KEYBINDINGS;
