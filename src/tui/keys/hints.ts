import { theme } from "../theme/current.ts";
import { getKeybindings, type Keybinding } from "./keybindings.ts";

function asLabelled(keys: string): string {
  return process.platform === "darwin" ? keys.replace(/\balt\+/g, "option+") : keys;
}

/** The keys now bound to an action, such as "escape/ctrl+c". */
export function keyText(keybinding: Keybinding): string {
  return asLabelled(getKeybindings().getKeys(keybinding).join("/"));
}

/** The first of an action's keys, as a short hint names it. Empty when it has none. */
export function mainKey(keybinding: Keybinding): string {
  const [key = ""] = getKeybindings().getKeys(keybinding);
  return asLabelled(key.replace("escape", "esc"));
}

export function keyHint(keybinding: Keybinding, description: string): string {
  return rawKeyHint(keyText(keybinding), description);
}

export function rawKeyHint(key: string, description: string): string {
  return theme.fg("dim", asLabelled(key)) + theme.fg("muted", ` ${description}`);
}
