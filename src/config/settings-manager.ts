import { join } from "node:path";
import { CONFIG_DIR_NAME, getAgentDir, resolvePath } from "./paths.ts";
import { fileSource, memorySource, type SettingsStorage, storageSource } from "./settings/sources.ts";
import type { Settings } from "./settings/table.ts";
import { TerminalAccessors } from "./settings/terminal-accessors.ts";

export type { SettingsError } from "./settings/layers.ts";
export type { SettingsStorage } from "./settings/sources.ts";
export type {
  CompactionModelOverride,
  CompactionSettings,
  CurrentSettings,
  DefaultProjectTrust,
  ImageSettings,
  PackageSource,
  RetrySettings,
  Settings,
  SettingsScope,
  ThinkingBudgetsSettings,
} from "./settings/table.ts";

export interface SettingsManagerCreateOptions {
  /** By default the saved decision applies, then `defaultProjectTrust`. With neither, the project is not trusted. */
  projectTrusted?: boolean;
}

/**
 * A session's settings. Read them from `current`. The constructors never throw for what a file holds: problems are in
 * `diagnostics`, and `assertValid` turns the errors among them into one UsageError.
 */
export class SettingsManager extends TerminalAccessors {
  static create(
    cwd: string,
    agentDir: string = getAgentDir(),
    options: SettingsManagerCreateOptions = {},
  ): SettingsManager {
    const folders = { cwd: resolvePath(cwd, "."), agentDir: resolvePath(agentDir, ".") };
    const global = fileSource(join(folders.agentDir, "settings.json"));
    const project = fileSource(join(folders.cwd, CONFIG_DIR_NAME, "settings.json"));
    return new SettingsManager({ global, project, folders }, options.projectTrusted);
  }

  static inMemory(settings: Settings = {}, options: SettingsManagerCreateOptions = {}): SettingsManager {
    const origin = { global: memorySource("global", settings), project: memorySource("project") };
    return new SettingsManager(origin, options.projectTrusted);
  }

  static fromStorage(storage: SettingsStorage, options: SettingsManagerCreateOptions = {}): SettingsManager {
    const origin = { global: storageSource("global", storage), project: storageSource("project", storage) };
    return new SettingsManager(origin, options.projectTrusted);
  }
}
