import type { SettingsManager } from "../config/settings-manager.ts";
import type { EventBus, InlineExtension, LoadExtensionsResult } from "../extensions/types.ts";
import type { PathMetadata } from "../packages/types.ts";
import type { ContextFolders } from "../resources/context-files.ts";
import type { LoadPromptsResult } from "../resources/prompt-templates.ts";
import type { LoadSkillsResult } from "../resources/skills.ts";
import type { LoadThemesResult } from "../resources/themes.ts";
import type { InstructionSource } from "../session/model/instructions.ts";

export type AgentsFiles = ReturnType<InstructionSource["getAgentsFiles"]>;

/** Files and folders that extensions add once they run. */
export type ResourceExtensionPaths = Partial<
  Record<"skillPaths" | "promptPaths" | "themePaths", { path: string; metadata: PathMetadata }[]>
>;

export interface ResourceLoaderReloadOptions {
  /** Decides whether the project is trusted. It is given the extensions that do not come from the project. */
  resolveProjectTrust?: (input: { extensionsResult: LoadExtensionsResult }) => Promise<boolean>;
}

/** What a session reads besides its settings. A host that keeps these elsewhere supplies its own. */
export interface ResourceLoader extends InstructionSource {
  getExtensions(): LoadExtensionsResult;
  getSkills(): LoadSkillsResult;
  getPrompts(): LoadPromptsResult;
  getThemes(): LoadThemesResult;
  getSystemPromptSource(): { path: string } | undefined;
  getAppendSystemPromptSources(): { path: string }[];
  /** The files and folders that options named, which a sandbox protects: what is put there loads next time. */
  getNamedPaths?(): string[];
  extendResources(paths: ResourceExtensionPaths): void;
  reload(options?: ResourceLoaderReloadOptions): Promise<void>;
}

/** Each `no…` option turns off what is discovered or configured. What an `additional…` option names still loads. */
export interface DefaultResourceLoaderOptions extends ContextFolders {
  settingsManager?: SettingsManager;
  eventBus?: EventBus;
  /** Files, folders, installed packages, or `builtin:<name>`. */
  additionalExtensionPaths?: string[];
  additionalSkillPaths?: string[];
  additionalPromptTemplatePaths?: string[];
  additionalThemePaths?: string[];
  extensionFactories?: InlineExtension[];
  noExtensions?: boolean;
  /** Names, without `builtin:`. */
  disabledBuiltinExtensions?: string[];
  noSkills?: boolean;
  noPromptTemplates?: boolean;
  noThemes?: boolean;
  noContextFiles?: boolean;
  /** Text, or the path of a file. */
  systemPrompt?: string;
  appendSystemPrompt?: string[];
  extensionsOverride?: (found: LoadExtensionsResult) => LoadExtensionsResult;
  skillsOverride?: (found: LoadSkillsResult) => LoadSkillsResult;
  promptsOverride?: (found: LoadPromptsResult) => LoadPromptsResult;
  themesOverride?: (found: LoadThemesResult) => LoadThemesResult;
  agentsFilesOverride?: (found: AgentsFiles) => AgentsFiles;
  systemPromptOverride?: (found: string | undefined) => string | undefined;
  appendSystemPromptOverride?: (found: string[]) => string[];
}
