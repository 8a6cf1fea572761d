import { type Diagnostic, throwErrors } from "../../base/diagnostic.ts";
import { errorOf, messageOf, UsageError } from "../../base/errors.ts";
import { hasTrustRequiringProjectResources, savedTrust } from "../trust-lookup.ts";
import { type CheckedSettings, checkSettings } from "./check.ts";
import { knownSettings, mergeSettings, stackLayers, withDefaults, withoutPatched } from "./merge.ts";
import type { SettingsSource } from "./sources.ts";
import type { CurrentSettings, Settings, SettingsScope } from "./table.ts";

export interface SettingsError {
  scope: SettingsScope;
  path?: string;
  error: Error;
}

export interface SettingsOrigin extends Record<SettingsScope, SettingsSource> {
  /** Present when the project is a folder, for which a trust decision may be saved. */
  folders?: { cwd: string; agentDir: string };
}

const NOTHING: CheckedSettings = { settings: {}, diagnostics: [] };

/** The global settings, the project's when it is trusted, and overrides, each on top of the one before. */
export class LayeredSettings {
  readonly #origin: SettingsOrigin;
  readonly #layers: Record<SettingsScope, CheckedSettings> = { global: NOTHING, project: NOTHING };
  #overrides: Settings = {};
  #trusted = false;
  #trustNotes: Diagnostic[] = [];
  #current: CurrentSettings | undefined;
  #errors: SettingsError[] = [];
  #saving: Promise<void> = Promise.resolve();

  protected constructor(origin: SettingsOrigin, projectTrusted: boolean | undefined) {
    this.#origin = origin;
    this.#load("global");
    this.#trusted = projectTrusted ?? this.#decideTrust();
    this.#load("project");
  }

  /** The settings in force, with defaults filled in. A change makes a new object. */
  get current(): CurrentSettings {
    this.#current ??= withDefaults(this.written);
    return this.#current;
  }

  /** @internal The settings that Pinion knows, without defaults. */
  get written(): Settings {
    return stackLayers(this.#stack().map(knownSettings));
  }

  /** What is wrong with the settings as last read. An error means that something written is not in force. */
  get diagnostics(): Diagnostic[] {
    return [...this.#layers.global.diagnostics, ...this.#trustNotes, ...this.#layers.project.diagnostics];
  }

  /** Throws a UsageError for a broken file or a value of the wrong type, so that no run starts on mere defaults. */
  assertValid(): void {
    throwErrors(this.diagnostics);
  }

  /** All layers merged, without defaults. */
  getSettings(): Settings {
    return structuredClone(stackLayers(this.#stack()));
  }

  getGlobalSettings(): Settings {
    return structuredClone(this.#layers.global.settings);
  }

  getProjectSettings(): Settings {
    return structuredClone(this.#layers.project.settings);
  }

  isProjectTrusted(): boolean {
    return this.#trusted;
  }

  /** For this manager alone. `ProjectTrustStore` saves a decision. */
  setProjectTrusted(trusted: boolean): void {
    this.#trustNotes = [];
    if (trusted === this.#trusted) return;
    this.#trusted = trusted;
    this.#load("project");
  }

  /** Puts values on top of both files. They are never saved, and they outlast `reload`. */
  applyOverrides(overrides: Settings): void {
    const { settings, diagnostics } = checkSettings(overrides, "Settings override", "global");
    throwErrors(diagnostics);
    this.#overrides = stackLayers([this.#overrides, settings]);
    this.#current = undefined;
  }

  async reload(): Promise<void> {
    await this.flush();
    this.#load("global");
    this.#load("project");
  }

  /** Waits until each change so far is saved or has failed. `drainErrors` tells which. */
  async flush(): Promise<void> {
    let awaited: Promise<void>;
    do {
      awaited = this.#saving;
      await awaited;
    } while (awaited !== this.#saving);
  }

  drainErrors(): SettingsError[] {
    return this.#errors.splice(0);
  }

  /** Takes effect at once, and is saved in the background. A key given as `undefined` is removed. */
  protected save(change: Settings, scope: SettingsScope = "global"): void {
    const source = this.#origin[scope];
    if (scope === "project" && !this.#trusted) {
      throw new UsageError(`Cannot change ${source.name}: the project is not trusted. Pass --approve to trust it.`);
    }
    const patch = structuredClone(change);
    throwErrors(checkSettings(mergeSettings({}, patch), source.name, scope).diagnostics);
    const { settings, diagnostics } = this.#layers[scope];
    this.#layers[scope] = { settings: mergeSettings(settings, patch), diagnostics };
    this.#overrides = withoutPatched(this.#overrides, patch);
    this.#current = undefined;
    this.#saving = this.#saving.then(() => source.save(patch)).catch((thrown) => this.#noteError(scope, thrown));
  }

  #stack(): Settings[] {
    return [this.#layers.global.settings, this.#layers.project.settings, this.#overrides];
  }

  #load(scope: SettingsScope): void {
    this.#current = undefined;
    const source = this.#origin[scope];
    try {
      const ignored = scope === "project" && !this.#trusted;
      this.#layers[scope] = ignored ? NOTHING : checkSettings(source.read(), source.name, scope);
    } catch (thrown) {
      // A file that breaks during a session leaves its last good values in force.
      const { settings } = this.#layers[scope];
      this.#layers[scope] = { settings, diagnostics: [{ type: "error", message: messageOf(thrown) }] };
    }
    for (const { type, message } of this.#layers[scope].diagnostics) {
      if (type === "error") this.#noteError(scope, new UsageError(message));
    }
  }

  #decideTrust(): boolean {
    const { folders } = this.#origin;
    const policy = this.#layers.global.settings.defaultProjectTrust ?? "ask";
    try {
      const saved = folders && savedTrust(folders.agentDir, folders.cwd);
      if (saved) return saved.decision;
      if (folders && policy === "ask" && hasTrustRequiringProjectResources(folders.cwd)) {
        const message = `${folders.cwd} is not trusted, so its own settings and resources are not used. Pass --approve to use them, or --no-approve to go on without this warning.`;
        this.#trustNotes = [{ type: "warning", message }];
      }
      return policy === "always";
    } catch (thrown) {
      // The unreadable file may hold a refusal, so "always" must not apply.
      this.#trustNotes = [{ type: "error", message: messageOf(thrown) }];
      this.#noteError("project", thrown);
      return false;
    }
  }

  #noteError(scope: SettingsScope, thrown: unknown): void {
    const error = errorOf(thrown);
    this.#errors.push({ scope, path: this.#origin[scope].path, error });
  }
}
