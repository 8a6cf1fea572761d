import { KEYBINDINGS } from "../../../tui/keys/default-bindings.ts";
import type { Keybinding } from "../../../tui/keys/keybindings.ts";

/** What /hotkeys lists. A picker shows its own keys. */
export const MAIN_KEY_GROUPS = {
  Editing: /^tui\.(editor|input\.(?!copy))/,
  Anywhere: /^app\.(\w+$|editor|clipboard|model\.|thinking\.(?!save)|tools|message|session\.(new|tree|fork|resume))/,
};

export function keysIn(group: RegExp): Keybinding[] {
  return (Object.keys(KEYBINDINGS) as Keybinding[]).filter((key) => group.test(key));
}
