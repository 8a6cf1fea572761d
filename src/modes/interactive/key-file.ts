import { join } from "node:path";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { messageOf } from "../../base/errors.ts";
import { expectObject } from "../../base/json/jsonc.ts";
import { didYouMean } from "../../base/text/suggest.ts";
import { readJsonFile } from "../../config/json-file.ts";
import { KEYBINDINGS } from "../../tui/keys/default-bindings.ts";
import { type KeyId, parseKeyId } from "../../tui/keys/key.ts";
import type { KeybindingsConfig, KeybindingsManager } from "../../tui/keys/keybindings.ts";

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
