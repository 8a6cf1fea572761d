import { decodeKey } from "./decode.ts";
import { KEYBINDINGS, type KeybindingDefinition } from "./default-bindings.ts";
import { formatChord, type KeyId, parseKeyId } from "./key.ts";

/** An interface, so that a program can declare more actions. */
export interface Keybindings extends Record<keyof typeof KEYBINDINGS, true> {}
export type Keybinding = keyof Keybindings;
export type KeybindingDefinitions = Record<string, KeybindingDefinition>;
export type KeybindingsConfig = Record<string, KeyId | KeyId[] | undefined>;

export interface KeybindingConflict {
  key: KeyId;
  keybindings: string[];
}

function listOf(keys: KeyId | KeyId[] | undefined): KeyId[] {
  return [...new Set([keys ?? []].flat())];
}

/** Named actions and their keys. A user's keys for an action replace its default ones. */
export class KeybindingsManager {
  readonly #definitions: KeybindingDefinitions;
  #user: KeybindingsConfig = {};
  /** Each action's keys in one spelling, worked out on first use. */
  readonly #chords = new Map<string, string[]>();

  constructor(definitions: KeybindingDefinitions = KEYBINDINGS, userBindings: KeybindingsConfig = {}) {
    this.#definitions = definitions;
    this.setUserBindings(userBindings);
  }

  matches(data: string, keybinding: Keybinding): boolean {
    const bound = this.#chordsOf(keybinding);
    return decodeKey(data)?.chords.some((chord) => bound.includes(formatChord(chord))) ?? false;
  }

  getKeys(keybinding: Keybinding): KeyId[] {
    return this.#keysOf(keybinding);
  }

  getDefinition(keybinding: Keybinding): KeybindingDefinition {
    return this.#definitions[keybinding] ?? { defaultKeys: [] };
  }

  /** Keys that the user gave to more than one action. */
  getConflicts(): KeybindingConflict[] {
    const claims = new Map<string, KeybindingConflict>();
    for (const [action, keys] of Object.entries(this.#user)) {
      if (!Object.hasOwn(this.#definitions, action)) continue;
      for (const key of listOf(keys)) {
        const claim = claims.get(normalise(key)) ?? { key, keybindings: [] };
        claim.keybindings.push(action);
        claims.set(normalise(key), claim);
      }
    }
    return [...claims.values()].filter(({ keybindings }) => keybindings.length > 1);
  }

  setUserBindings(userBindings: KeybindingsConfig): void {
    this.#user = { ...userBindings };
    this.#chords.clear();
  }

  getUserBindings(): KeybindingsConfig {
    return { ...this.#user };
  }

  getResolvedBindings(): KeybindingsConfig {
    const resolved: KeybindingsConfig = {};
    for (const action of Object.keys(this.#definitions)) {
      const keys = this.#keysOf(action);
      resolved[action] = keys.length === 1 ? keys[0] : keys;
    }
    return resolved;
  }

  getEffectiveConfig(): KeybindingsConfig {
    return this.getResolvedBindings();
  }

  #keysOf(action: string): KeyId[] {
    return listOf(this.#user[action] ?? this.#definitions[action]?.defaultKeys);
  }

  #chordsOf(action: string): string[] {
    const chords = this.#chords.get(action) ?? this.#keysOf(action).map(normalise);
    this.#chords.set(action, chords);
    return chords;
  }
}

function normalise(key: KeyId): string {
  const chord = parseKeyId(key);
  return chord ? formatChord(chord) : key;
}

// A process has one keyboard, and components written for Pi look its bindings up here.
let current: KeybindingsManager | undefined;

export function getKeybindings(): KeybindingsManager {
  current ??= new KeybindingsManager();
  return current;
}

export function setKeybindings(keybindings: KeybindingsManager): void {
  current = keybindings;
}

/** The item to select after a page key; undefined when `data` is another key. */
export function getSelectPageIndex(
  keybindings: KeybindingsManager,
  data: string,
  selectedIndex: number,
  itemCount: number,
  pageSize: number,
): number | undefined {
  if (keybindings.matches(data, "tui.select.pageUp")) return Math.max(0, selectedIndex - pageSize);
  if (keybindings.matches(data, "tui.select.pageDown"))
    return Math.max(0, Math.min(itemCount - 1, selectedIndex + pageSize));
  return undefined;
}
