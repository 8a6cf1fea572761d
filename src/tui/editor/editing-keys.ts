import { decodePrintableKey } from "../keys/decode.ts";
import { getKeybindings, type Keybinding } from "../keys/keybindings.ts";
import type { TextBuffer } from "./text-buffer.ts";

export type KeyActions = Partial<Record<Keybinding, () => void>>;

/** Runs the first action that the key is bound to, and returns whether there was one. */
export function runKeyAction(data: string, actions: KeyActions): boolean {
  const keybindings = getKeybindings();
  const name = (Object.keys(actions) as Keybinding[]).find((action) => keybindings.matches(data, action));
  if (name) actions[name]?.();
  return name !== undefined;
}

/** The text that a key types, if any. An input method may send several characters at once. */
export function typedText(data: string): string | undefined {
  const text = decodePrintableKey(data) ?? data;
  return text && !/\p{Cc}/u.test(text) ? text : undefined;
}

/** The keys that mean the same in one line as in many. */
export function editingActions(buffer: TextBuffer): KeyActions {
  // At the edge of a line, a kill takes the line break.
  const orNeighbour = (edge: number, direction: -1 | 1): number =>
    edge === buffer.cursor ? buffer.step(direction) : edge;
  return {
    "tui.editor.cursorLeft": () => buffer.moveTo(buffer.step(-1)),
    "tui.editor.cursorRight": () => buffer.moveTo(buffer.step(1)),
    "tui.editor.cursorWordLeft": () => buffer.moveTo(buffer.wordStep(-1)),
    "tui.editor.cursorWordRight": () => buffer.moveTo(buffer.wordStep(1)),
    "tui.editor.cursorLineStart": () => buffer.moveTo(buffer.lineStart),
    "tui.editor.cursorLineEnd": () => buffer.moveTo(buffer.lineEnd),
    "tui.editor.deleteCharBackward": () => buffer.replaceTo(buffer.step(-1)),
    "tui.editor.deleteCharForward": () => buffer.replaceTo(buffer.step(1)),
    "tui.editor.deleteWordBackward": () => buffer.killTo(buffer.wordStep(-1)),
    "tui.editor.deleteWordForward": () => buffer.killTo(buffer.wordStep(1)),
    "tui.editor.deleteToLineStart": () => buffer.killTo(orNeighbour(buffer.lineStart, -1)),
    "tui.editor.deleteToLineEnd": () => buffer.killTo(orNeighbour(buffer.lineEnd, 1)),
    "tui.editor.yank": () => buffer.yank(),
    "tui.editor.yankPop": () => buffer.yankPop(),
    "tui.editor.undo": () => buffer.undo(),
  };
}
