import { expectObject, parseJsonc } from "../../base/json/jsonc.ts";
import { readJsonFile, updateJsonFile } from "../json-file.ts";
import { mergeSettings } from "./merge.ts";
import type { Settings, SettingsScope } from "./table.ts";

/** A host's own place for settings. `fn` gets the stored text, and returns the text to store or nothing. */
export interface SettingsStorage {
  withLock(scope: SettingsScope, fn: (current: string | undefined) => string | undefined): void;
}

/** Where one scope's settings are kept. */
export interface SettingsSource {
  /** How messages name it. */
  name: string;
  path?: string;
  read(): Record<string, unknown>;
  save(patch: Settings): Promise<void> | void;
}

export function fileSource(path: string): SettingsSource {
  return {
    name: path,
    path,
    read: () => expectObject(readJsonFile(path), path),
    save: (patch) => updateJsonFile(path, (stored) => mergeSettings(stored, patch)),
  };
}

export function memorySource(scope: SettingsScope, initial: Settings = {}): SettingsSource {
  let stored = mergeSettings({}, initial);
  return {
    name: `The ${scope} settings`,
    read: () => stored,
    save(patch): void {
      stored = mergeSettings(stored, patch);
    },
  };
}

export function storageSource(scope: SettingsScope, storage: SettingsStorage): SettingsSource {
  const name = `The ${scope} settings text`;
  const parse = (text = ""): Record<string, unknown> => expectObject(parseJsonc(text, name), name);
  return {
    name,
    read(): Record<string, unknown> {
      let stored: string | undefined;
      storage.withLock(scope, (text) => {
        stored = text;
        return undefined;
      });
      return parse(stored);
    },
    save: (patch) => storage.withLock(scope, (text) => JSON.stringify(mergeSettings(parse(text), patch), null, 2)),
  };
}
