import { join } from "node:path";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { messageOf } from "../../base/errors.ts";
import { expectObject } from "../../base/json/jsonc.ts";
import { didYouMean } from "../../base/text/suggest.ts";
import { readJsonFile } from "../../config/json-file.ts";
import { matchesKey } from "../../tui/keys/decode.ts";
import { KEYBINDINGS } from "../../tui/keys/default-bindings.ts";
import { formatChord, type KeyId, parseKeyId } from "../../tui/keys/key.ts";
import type { Keybinding, KeybindingsConfig, KeybindingsManager } from "../../tui/keys/keybindings.ts";
import type { App } from "./app.ts";

/** Pi's actions for its full-screen mode, which a file shared with it may well name. */
const FULL_SCREEN_ACTION = /^tui\.(altScreen|input\.copy)/;

/** Puts `keybindings.json` into effect. A wrong entry affects nothing else, and a broken file changes nothing. */
export function loadKeyFile(keybindings: KeybindingsManager, agentDir: string): Diagnostic[] {
  const path = join(agentDir, "keybindings.json");
  const problems: string[] = [];
  const bindings: KeybindingsConfig = {};
  try {
    for (const [action, value] of Object.entries(expectObject(readJsonFile(path) ?? {}, path))) {
      if (action === "$schema" || FULL_SCREEN_ACTION.test(action)) continue;
      const problem = problemOf(action, value);
      if (problem) problems.push(`In ${path}: ${problem}`);
      else bindings[action] = value as KeyId | KeyId[];
    }
    keybindings.setUserBindings(bindings);
  } catch (thrown) {
    problems.push(messageOf(thrown));
  }
  return problems.map((message) => ({ type: "warning", message }));
}

function problemOf(action: string, value: unknown): string | undefined {
  if (!Object.hasOwn(KEYBINDINGS, action))
    return `"${action}" is not an action.${didYouMean(action, Object.keys(KEYBINDINGS))}`;
  const wrong = [value].flat().find((key) => typeof key !== "string" || !parseKeyId(key as KeyId));
  return wrong === undefined
    ? undefined
    : `${JSON.stringify(wrong)} is not a key, so "${action}" keeps its default keys.`;
}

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
