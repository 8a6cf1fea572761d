import { existsSync } from "node:fs";
import { messageOf, PinionError, UsageError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { isOffline } from "../config/paths.ts";
import type { PackageSource } from "../config/settings-manager.ts";
import { declares, parseEntry, sourceOf, storedForm, withSource } from "./declarations.ts";
import type { Job } from "./install/job.ts";
import { baseOf, type Places, resolveConfigured, resolveNamed, scopesOf } from "./resolve.ts";
import { isManaged, locationOf, parseSource } from "./source.ts";
import type { InstallScope, ProgressCallback, ProgressEvent, ResolvedPaths } from "./types.ts";

export interface PackageManagerOptions extends Places {
  /** Lets npm run install scripts, and git run hooks. */
  allowScripts?: boolean;
  /** By default PI_OFFLINE decides. */
  offline?: boolean;
  signal?: AbortSignal;
}

export interface ConfiguredPackage {
  source: string;
  scope: InstallScope;
  filtered: boolean;
  installedPath?: string;
}

/** `local` means the project's settings and folders. */
type Where = { local?: boolean };

export type PackageManager = Pick<DefaultPackageManager, keyof DefaultPackageManager>;

/** Installs, lists and removes packages. Each change is made whole or not at all. */
export class DefaultPackageManager {
  readonly #options: PackageManagerOptions;
  #onProgress: ProgressCallback | undefined;

  constructor(options: PackageManagerOptions) {
    this.#options = options;
  }

  setProgressCallback(callback: ProgressCallback | undefined): void {
    this.#onProgress = callback;
  }

  /** A package that is not installed is among the `installFailures`, unless `onMissing` decides otherwise. */
  async resolve(onMissing?: (source: string) => Promise<"install" | "skip" | "error">): Promise<ResolvedPaths> {
    for (const { source, scope, installedPath } of this.listConfiguredPackages()) {
      const action = installedPath || !isManaged(source) ? "skip" : await onMissing?.(source);
      if (action === "error") throw new UsageError(`The package ${source} is not installed.`);
      if (action === "install") await this.#change("install", source, scope);
    }
    return resolveConfigured(this.#options);
  }

  async resolveExtensionSources(sources: string[]): Promise<ResolvedPaths> {
    return resolveNamed(this.#options, sources);
  }

  listConfiguredPackages(): ConfiguredPackage[] {
    return scopesOf(this.#options)
      .reverse()
      .flatMap(({ scope, settings }) =>
        (settings.packages ?? []).map((entry) => {
          const source = sourceOf(entry);
          return { source, scope, filtered: source !== entry, installedPath: this.getInstalledPath(source, scope) };
        }),
      );
  }

  getInstalledPath(source: string, scope: InstallScope): string | undefined {
    const base = baseOf(this.#options, scope);
    const parsed = parseEntry(source, base);
    return parsed && existsSync(locationOf(parsed, base)) ? locationOf(parsed, base) : undefined;
  }

  async install(source: string, where?: Where): Promise<void> {
    await this.#change("install", this.#stored(source, where), scopeOf(where));
  }

  async installAndPersist(source: string, where?: Where): Promise<void> {
    await this.#change("install", this.#stored(source, where), scopeOf(where), () =>
      this.addSourceToSettings(source, where),
    );
  }

  async remove(source: string, where?: Where): Promise<void> {
    await this.#change("remove", this.#stored(source, where), scopeOf(where));
  }

  /** False, with nothing changed, when the settings do not list it. */
  async removeAndPersist(source: string, where?: Where): Promise<boolean> {
    const listed = this.#find(source, scopeOf(where));
    if (listed)
      await this.#change("remove", listed, scopeOf(where), () => this.removeSourceFromSettings(source, where));
    return listed !== undefined;
  }

  /** Updates one package, or all. Those that cannot be updated stay as they are, and are reported together at the end. */
  async update(source?: string): Promise<void> {
    const all = this.listConfiguredPackages();
    const chosen = all.filter((one) => source === undefined || this.#find(source, one.scope) === one.source);
    if (source !== undefined && chosen.length === 0) throw notListedError(source, all);
    const problems: string[] = [];
    for (const { source, scope } of chosen.filter((one) => isManaged(one.source) && !this.#onlyAdjusts(one))) {
      await this.#change("update", source, scope).catch((thrown) => problems.push(messageOf(thrown)));
      this.#options.signal?.throwIfAborted();
    }
    if (problems.length > 0) throw new PinionError(problems.join("\n"));
  }

  /** Returns whether the settings changed. */
  addSourceToSettings(source: string, where?: Where): boolean {
    const scope = scopeOf(where);
    return this.#save(
      scope,
      withSource(this.#entries(scope), this.#stored(source, where), baseOf(this.#options, scope)),
    );
  }

  removeSourceFromSettings(source: string, where?: Where): boolean {
    const scope = scopeOf(where);
    const base = baseOf(this.#options, scope);
    const listed = parseEntry(this.#find(source, scope) ?? "", base);
    return this.#save(
      scope,
      this.#entries(scope).filter((entry) => !listed || !declares(entry, listed, base)),
    );
  }

  #stored(source: string, where: Where | undefined): string {
    return storedForm(source, this.#options.cwd, baseOf(this.#options, scopeOf(where)));
  }

  #entries(scope: InstallScope): PackageSource[] {
    return scopesOf(this.#options).find((one) => one.scope === scope)?.settings.packages ?? [];
  }

  /** The listed source that the user means: by its text in the settings, or by any other name for it. */
  #find(written: string, scope: InstallScope): string | undefined {
    const listed = this.#entries(scope).map(sourceOf);
    const meant = parseEntry(written, this.#options.cwd);
    const base = baseOf(this.#options, scope);
    return listed.find((one) => meant && declares(one, meant, base)) ?? listed.find((one) => one === written);
  }

  #onlyAdjusts({ source, scope }: ConfiguredPackage): boolean {
    const entry = this.#entries(scope).find((one) => sourceOf(one) === source);
    return (
      scope === "project" &&
      typeof entry === "object" &&
      entry.autoload === false &&
      Boolean(this.#find(source, "user"))
    );
  }

  #save(scope: InstallScope, entries: PackageSource[]): boolean {
    if (JSON.stringify(entries) === JSON.stringify(this.#entries(scope))) return false;
    this.#options.settingsManager[scope === "user" ? "setPackages" : "setProjectPackages"](entries);
    return true;
  }

  async #change(
    action: ProgressEvent["action"],
    label: string,
    scope: InstallScope,
    record?: () => void,
  ): Promise<void> {
    const { settingsManager: settings, allowScripts = false, offline = isOffline(), signal } = this.#options;
    if (scope === "project" && !settings.isProjectTrusted()) throw untrustedError();
    settings.assertValid();
    const tell = (type: ProgressEvent["type"], message: string): void =>
      this.#onProgress?.({ type, action, source: label, message });
    const job: Job = {
      base: baseOf(this.#options, scope),
      label,
      isUpdate: action === "update",
      allowScripts,
      offline,
      signal,
      npmCommand: settings.getNpmCommand()?.length ? (settings.getNpmCommand() ?? []) : ["npm"],
      warn: (message) => tell("progress", message),
      commit: async () => record && this.#record(record),
    };
    const [doing, done] = WORDS[action];
    tell("start", `${doing} ${label}`);
    try {
      const { installPackage, removePackage } = await import("./install/index.ts");
      const source = parseSource(label, job.base);
      const changed = await (action === "remove" ? removePackage : installPackage)(source, job);
      tell("complete", job.isUpdate && !changed ? `${label} is up to date` : `${done} ${label}`);
    } catch (thrown) {
      tell("error", messageOf(thrown));
      throw thrown;
    }
  }

  /** Reads the settings again first, since another install may have ended while this one waited. */
  async #record(change: () => void): Promise<void> {
    const { settingsManager: settings } = this.#options;
    await settings.reload();
    settings.assertValid();
    settings.drainErrors();
    change();
    await settings.flush();
    const [failure] = settings.drainErrors();
    if (failure) throw failure.error;
  }
}

const WORDS = {
  install: ["Installing", "Installed"],
  remove: ["Removing", "Removed"],
  update: ["Updating", "Updated"],
};

function scopeOf(where: Where | undefined): InstallScope {
  return where?.local ? "project" : "user";
}

export function untrustedError(): UsageError {
  return new UsageError("The project is not trusted, so its packages cannot be changed. Pass --approve to trust it.");
}

export function notListedError(source: string, packages: ConfiguredPackage[]): UsageError {
  const hint = didYouMean(
    source,
    packages.map((one) => one.source),
  );
  return new UsageError(`${source} is not among the packages.${hint || " Run pinion list to see them."}`);
}
