import { existsSync } from "node:fs";
import type { Diagnostic } from "../base/diagnostic.ts";
import { resolvePath } from "../config/paths.ts";
import { SettingsManager } from "../config/settings-manager.ts";
import type { LoadExtensionsResult } from "../extensions/types.ts";
import { loadSubfolderContextFiles } from "../resources/context-files.ts";
import type { InstructionFile } from "../resources/instruction-file.ts";
import { type Instructions, loadInstructions } from "../resources/instructions.ts";
import { type LoadPromptsResult, loadPromptFiles } from "../resources/prompt-templates.ts";
import { namedFiles, type ResourceDiagnostic } from "../resources/resource-file.ts";
import { type LoadSkillsResult, loadSkillFiles } from "../resources/skills.ts";
import { type LoadThemesResult, loadThemeFiles } from "../resources/themes.ts";
import { isBuiltin, loadExtensionFiles, noExtensions } from "./resource-extensions.ts";
import { findResourceFiles, type ResourceFiles } from "./resource-files.ts";
import type {
  AgentsFiles,
  DefaultResourceLoaderOptions,
  ResourceExtensionPaths,
  ResourceLoader,
  ResourceLoaderReloadOptions,
} from "./resource-loader-types.ts";

export type { DefaultResourceLoaderOptions, ResourceExtensionPaths, ResourceLoader, ResourceLoaderReloadOptions };

/** Finds resources in the agent folder and, where it is trusted, in the project. It holds nothing until `reload`. */
export class DefaultResourceLoader implements ResourceLoader {
  readonly #options: DefaultResourceLoaderOptions;
  readonly #settings: SettingsManager;
  #found: ResourceFiles | undefined;
  #instructions: Instructions | undefined;
  #extensions: LoadExtensionsResult | undefined;
  #skills: LoadSkillsResult = { skills: [], diagnostics: [] };
  #prompts: LoadPromptsResult = { prompts: [], diagnostics: [] };
  #themes: LoadThemesResult | undefined;

  constructor(options: DefaultResourceLoaderOptions) {
    this.#options = { ...options, cwd: resolvePath(options.cwd, "."), agentDir: resolvePath(options.agentDir, ".") };
    this.#settings = options.settingsManager ?? SettingsManager.create(options.cwd, options.agentDir);
  }

  /** What was found wrong, apart from extensions that failed to load: those are in `getExtensions().errors`. */
  get diagnostics(): Diagnostic[] {
    const parts = [this.#found?.extensions, this.#skills, this.#prompts, this.#found?.themes];
    const problems = parts.flatMap((part) => part?.diagnostics ?? []).map(toDiagnostic);
    return [...(this.#instructions?.diagnostics ?? []), ...problems];
  }

  async reload({ resolveProjectTrust }: ResourceLoaderReloadOptions = {}): Promise<void> {
    if (this.#found) await this.#settings.reload();
    let earlier: LoadExtensionsResult | undefined;
    if (resolveProjectTrust) {
      earlier = await this.loadProjectTrustExtensions();
      this.#settings.setProjectTrusted(await resolveProjectTrust({ extensionsResult: earlier }));
    }
    const found = findResourceFiles(this.#options, this.#settings);
    const extensions = await loadExtensionFiles(found.extensions.files, this.#options, earlier);
    this.#extensions = this.#options.extensionsOverride?.(extensions) ?? extensions;
    this.#found = found;
    this.#readSkills(found);
    this.#readPrompts(found);
    this.#themes = undefined;
    await this.#readInstructions();
  }

  /** Withdraws trust from the project, and loads the extensions that may have a say in granting it. */
  loadProjectTrustExtensions(): Promise<LoadExtensionsResult> {
    this.#settings.setProjectTrusted(false);
    const { files } = findResourceFiles(this.#options, this.#settings).extensions;
    return loadExtensionFiles(
      files.filter((file) => !isBuiltin(file)),
      this.#options,
    );
  }

  /** What is added ranks last, and lasts until the next `reload`. */
  extendResources({ skillPaths = [], promptPaths = [], themePaths = [] }: ResourceExtensionPaths): void {
    this.#found ??= findResourceFiles(this.#options, this.#settings);
    for (const [kind, paths] of [
      ["skills", skillPaths],
      ["prompts", promptPaths],
      ["themes", themePaths],
    ] as const) {
      const { files, diagnostics } = this.#found[kind];
      for (const { path, metadata } of paths) {
        files.push(...namedFiles(resolvePath(path, this.#options.cwd), kind, metadata, diagnostics));
      }
    }
    if (skillPaths.length > 0) this.#readSkills(this.#found);
    if (promptPaths.length > 0) this.#readPrompts(this.#found);
    if (themePaths.length > 0) this.#themes = undefined;
  }

  getExtensions(): LoadExtensionsResult {
    this.#extensions ??= noExtensions();
    return this.#extensions;
  }

  getSkills(): LoadSkillsResult {
    return this.#skills;
  }

  getPrompts(): LoadPromptsResult {
    return this.#prompts;
  }

  /** Only a terminal needs themes, so they are read at the first call. */
  getThemes(): LoadThemesResult {
    if (this.#themes) return this.#themes;
    const { files = [], diagnostics = [] } = this.#found?.themes ?? {};
    const loaded = loadThemeFiles(files, [...diagnostics]);
    this.#themes = this.#options.themesOverride?.(loaded) ?? loaded;
    return this.#themes;
  }

  /** The theme files in order of precedence, unread. */
  getThemePaths(): string[] {
    return this.#found?.themes.files.map(({ path }) => path) ?? [];
  }

  getNamedPaths(): string[] {
    const { cwd, additionalExtensionPaths, additionalSkillPaths, additionalPromptTemplatePaths } = this.#options;
    const named = [additionalExtensionPaths, additionalSkillPaths, additionalPromptTemplatePaths];
    return named.flatMap((paths = []) => paths.map((path) => resolvePath(path, cwd))).filter(existsSync);
  }

  getAgentsFiles(): AgentsFiles {
    return { agentsFiles: this.#instructions?.agentsFiles ?? [] };
  }

  async getSubfolderAgentsFiles(folder: string, diagnostics: Diagnostic[]): Promise<InstructionFile[]> {
    const { cwd, noContextFiles, agentsFilesOverride } = this.#options;
    if (noContextFiles) return [];
    const found =
      (await this.#contextInWorkspace(diagnostics, folder)) ??
      loadSubfolderContextFiles(folder, cwd, this.getAgentsFiles().agentsFiles, diagnostics);
    if (found.length === 0 || !agentsFilesOverride) return found;
    // The host may drop or change these too. The files that it adds are in the system prompt already.
    const { agentsFiles } = agentsFilesOverride({ agentsFiles: [...found] });
    return agentsFiles.filter(({ path }) => found.some((file) => file.path === path));
  }

  getSystemPrompt(): string | undefined {
    return this.#instructions?.systemPrompt;
  }

  getSystemPromptSource(): { path: string } | undefined {
    return this.#instructions?.systemPromptSource;
  }

  getAppendSystemPrompt(): string[] {
    return this.#instructions?.appendSystemPrompt ?? [];
  }

  getAppendSystemPromptSources(): { path: string }[] {
    return this.#instructions?.appendSystemPromptSources ?? [];
  }

  #readSkills({ skills: { files, diagnostics } }: ResourceFiles): void {
    const loaded = loadSkillFiles(files, [...diagnostics]);
    this.#skills = this.#options.skillsOverride?.(loaded) ?? loaded;
  }

  #readPrompts({ prompts: { files, diagnostics } }: ResourceFiles): void {
    const loaded = loadPromptFiles(files, [...diagnostics]);
    this.#prompts = this.#options.promptsOverride?.(loaded) ?? loaded;
  }

  async #contextInWorkspace(diagnostics: Diagnostic[], subfolder?: string): Promise<InstructionFile[] | undefined> {
    const { cwd, workspace, noContextFiles } = this.#options;
    if (!workspace || noContextFiles) return undefined;
    const { loadContextFiles } = await import("../resources/workspace-context.ts");
    return loadContextFiles({ workspace, cwd, subfolder }, diagnostics);
  }

  async #readInstructions(): Promise<void> {
    const { agentsFilesOverride, systemPromptOverride, appendSystemPromptOverride } = this.#options;
    const found = loadInstructions({ ...this.#options, projectTrusted: this.#settings.isProjectTrusted() });
    found.agentsFiles.push(...((await this.#contextInWorkspace(found.diagnostics)) ?? []));
    this.#instructions = {
      ...found,
      ...agentsFilesOverride?.({ agentsFiles: found.agentsFiles }),
      systemPrompt: systemPromptOverride ? systemPromptOverride(found.systemPrompt) : found.systemPrompt,
      appendSystemPrompt: appendSystemPromptOverride?.(found.appendSystemPrompt) ?? found.appendSystemPrompt,
    };
  }
}

function toDiagnostic({ type, message }: ResourceDiagnostic): Diagnostic {
  return { type: type === "error" ? "error" : "warning", message };
}
