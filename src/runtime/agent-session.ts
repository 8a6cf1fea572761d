import type { Diagnostic } from "../base/diagnostic.ts";
import type { ExtensionRunner } from "../extensions/runner.ts";
import type { AnyToolDefinition, DialogHandlers, ExtensionBindings, SessionStartEvent } from "../extensions/types.ts";
import { resourceCommands, type SlashCommandInfo } from "../resources/commands.ts";
import type { PromptTemplate } from "../resources/prompt-templates.ts";
import { SessionActions } from "../session/facade/actions.ts";
import type { SessionConfig, SessionParts } from "../session/parts.ts";
import { ExtensionHost } from "./extension-host.ts";
import type { ResourceLoader } from "./resource-loader.ts";

export interface AgentSessionConfig extends SessionConfig, DialogHandlers {
  resourceLoader: ResourceLoader;
  customTools?: AnyToolDefinition[];
  sessionStartEvent?: SessionStartEvent;
  /** Takes the warnings that arise as the session starts. */
  diagnostics?: Diagnostic[];
}

/** One conversation, with its extensions and resources. A facade: each job is one of the parts in `session/`. */
export class AgentSession extends SessionActions {
  readonly resourceLoader: ResourceLoader;
  /** @internal For the runtime that holds the session. */
  readonly extensions: ExtensionHost;

  constructor(config: AgentSessionConfig) {
    const extensions = new ExtensionHost(config);
    super(config, extensions);
    this.resourceLoader = config.resourceLoader;
    this.extensions = extensions;
    extensions.join(this, this.parts);
  }

  /** @internal For a host that moves sessions between processes. */
  static partsOf(session: AgentSession): SessionParts {
    return session.parts;
  }

  /** Absent in a session that has no extension. */
  get extensionRunner(): ExtensionRunner | undefined {
    return this.extensions.runner;
  }

  get promptTemplates(): readonly PromptTemplate[] {
    return this.resourceLoader.getPrompts().prompts;
  }

  /** Gives the extensions a user interface, and starts them. Without this call, the first prompt starts them. */
  bindExtensions(bindings: ExtensionBindings = {}): Promise<void> {
    return this.extensions.bind(bindings);
  }

  hasExtensionHandlers(event: string): boolean {
    return this.extensionRunner?.hasHandlers(event) ?? false;
  }

  override getToolDefinition(name: string): AnyToolDefinition | undefined {
    return super.getToolDefinition(name);
  }

  /** What a prompt can call with a leading `/`: the extensions' commands, then templates, then skills. */
  getCommands(): SlashCommandInfo[] {
    const own = (this.extensionRunner?.getRegisteredCommands() ?? []).map(
      ({ invocationName: name, description, sourceInfo }): SlashCommandInfo => ({
        name,
        description,
        source: "extension",
        sourceInfo,
      }),
    );
    const resources = { skills: this.resourceLoader.getSkills().skills, prompts: this.promptTemplates };
    return [...own, ...resourceCommands(resources, this.settingsManager.current.enableSkillCommands)];
  }

  /** Reads the settings, extensions and resources again. If an extension fails to load, the old ones stay in force. */
  reload(): Promise<void> {
    return this.extensions.reload();
  }
}
