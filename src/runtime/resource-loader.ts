import type { Diagnostic } from "../base/diagnostic.ts";
import { SettingsManager } from "../config/settings-manager.ts";
import { type Instructions, loadInstructions } from "../resources/instructions.ts";
import type { InstructionSource } from "../session/instructions.ts";

type AgentsFiles = ReturnType<InstructionSource["getAgentsFiles"]>;

/** What a session reads besides its settings. A host that keeps these elsewhere supplies its own. */
export interface ResourceLoader extends InstructionSource {
  reload(): Promise<void>;
}

export interface DefaultResourceLoaderOptions {
  cwd: string;
  agentDir: string;
  settingsManager?: SettingsManager;
  noContextFiles?: boolean;
  /** Text, or the path of a file. */
  systemPrompt?: string;
  appendSystemPrompt?: string[];
  agentsFilesOverride?: (found: AgentsFiles) => AgentsFiles;
  systemPromptOverride?: (found: string | undefined) => string | undefined;
  appendSystemPromptOverride?: (found: string[]) => string[];
}

/** Finds resources in the agent folder and, where it is trusted, in the project. It holds nothing until `reload`. */
export class DefaultResourceLoader implements ResourceLoader {
  readonly #options: DefaultResourceLoaderOptions;
  readonly #settings: SettingsManager;
  #instructions: Instructions | undefined;

  constructor(options: DefaultResourceLoaderOptions) {
    this.#options = options;
    this.#settings = options.settingsManager ?? SettingsManager.create(options.cwd, options.agentDir);
  }

  get diagnostics(): Diagnostic[] {
    return this.#instructions?.diagnostics ?? [];
  }

  async reload(): Promise<void> {
    const { agentsFilesOverride, systemPromptOverride, appendSystemPromptOverride } = this.#options;
    const found = loadInstructions({ ...this.#options, projectTrusted: this.#settings.isProjectTrusted() });
    this.#instructions = {
      ...found,
      ...agentsFilesOverride?.({ agentsFiles: found.agentsFiles }),
      systemPrompt: systemPromptOverride ? systemPromptOverride(found.systemPrompt) : found.systemPrompt,
      appendSystemPrompt: appendSystemPromptOverride?.(found.appendSystemPrompt) ?? found.appendSystemPrompt,
    };
  }

  getAgentsFiles(): AgentsFiles {
    return { agentsFiles: this.#instructions?.agentsFiles ?? [] };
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
}
