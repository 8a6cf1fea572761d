import type { Diagnostic } from "../../base/diagnostic.ts";
import { matchesKey } from "../../tui/keys/decode.ts";
import { formatChord, type KeyId, parseKeyId } from "../../tui/keys/key.ts";
import type { Keybinding } from "../../tui/keys/keybindings.ts";
import type { App } from "./app.ts";

/** Without these a user could not send, stop or leave, so no extension may take their keys. */
const RESERVED: Keybinding[] = [
  "app.interrupt",
  "app.clear",
  "app.exit",
  "app.suspend",
  "app.editor.external",
  "app.message.followUp",
  "app.model.select",
  "app.model.cycleForward",
  "app.model.cycleBackward",
  "app.thinking.cycle",
  "app.thinking.toggle",
  "app.tools.expand",
  "tui.input.submit",
];

/** Runs the extension's shortcut that a key stands for, and returns whether there was one. */
export function runShortcut({ session: { extensionRunner }, keybindings }: App, data: string): boolean {
  const key = [...(extensionRunner?.getShortcuts().keys() ?? [])].find((id) => matchesKey(data, id as KeyId));
  if (!key || RESERVED.some((action) => keybindings.matches(data, action))) return false;
  extensionRunner?.runShortcut(key);
  return true;
}

export function shortcutWarnings({ session, keybindings }: App): Diagnostic[] {
  return [...(session.extensionRunner?.getShortcuts() ?? [])].flatMap(([key, { extensionPath }]) => {
    const wanted = spelling(key);
    const owner = RESERVED.find((action) => keybindings.getKeys(action).some((bound) => spelling(bound) === wanted));
    if (wanted && !owner) return [];
    const reason = owner ? `it is reserved for ${owner}` : "there is no such key";
    return { type: "warning", message: `The shortcut ${key} of ${extensionPath} is not used: ${reason}.` };
  });
}

function spelling(key: string): string | undefined {
  const chord = parseKeyId(key as KeyId);
  return chord && formatChord(chord);
}
