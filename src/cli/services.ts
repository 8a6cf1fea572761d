import { existsSync } from "node:fs";
import { type Diagnostic, throwErrors } from "../base/diagnostic.ts";
import { UsageError } from "../base/errors.ts";
import { isFile } from "../base/fs/is-file.ts";
import { getAgentDir, mcpConfigPaths, resolvePath } from "../config/paths.ts";
import { SettingsManager } from "../config/settings-manager.ts";
import { canonicalPath } from "../config/trust-lookup.ts";
import { createCodemodeExtension } from "../extensions/codemode/index.ts";
import { createToolSearchExtension } from "../extensions/tool-search/index.ts";
import type { InlineExtension } from "../extensions/types.ts";
import { createMcpExtension } from "../mcp/index.ts";
import type { ModelRuntime } from "../models/model-runtime.ts";
import { note, report } from "../modes/output.ts";
import { BUILTIN_PREFIX } from "../packages/resolve.ts";
import { isManaged } from "../packages/source.ts";
import { loadDiagnostics } from "../sdk/extension-host.ts";
import { type DefaultResourceLoaderOptions, findExtensionFiles } from "../sdk/resource-loader.ts";
import { type AgentSessionServices, createAgentSessionServices, type TrustAsker } from "../sdk/services.ts";
import { isMcpToolName } from "../session/tools/selection.ts";
import type { Flag, Flags } from "./flags.ts";
import { readIfPipe } from "./prompt-input.ts";

/** Makes each session's services as the flags say. */
export interface ServiceSource {
  /** Those of the current folder, ahead of the session that will take them. */
  preview(): Promise<AgentSessionServices>;
  take(cwd: string): Promise<AgentSessionServices>;
  /** Trusts a copy of the current folder just as far as that. Resolves to the warnings about a lack of trust. */
  shareTrustWith(cwd: string): Promise<Diagnostic[]>;
  setTrust(cwd: string, isTrusted: boolean): void;
}

export async function serviceSource(
  flags: Flags,
  modelRuntime: ModelRuntime,
  trustAsker?: TrustAsker,
  moreExtensions: InlineExtension[] = [],
): Promise<ServiceSource> {
  const agentDir = getAgentDir();
  const resourceLoaderOptions = {
    ...resourceOptionsOf(flags),
    noContextFiles: flags["no-context-files"],
    systemPrompt: flags["system-prompt"] && (await promptSource(flags["system-prompt"])),
    appendSystemPrompt:
      flags["append-system-prompt"] && (await Promise.all(flags["append-system-prompt"].map(promptSource))),
  };
  const decisions = new Map<string, boolean>();
  const lastSettings = new Map<string, SettingsManager>();
  const sharedTrust = new Map<string, boolean>();
  const create = (cwd: string): Promise<AgentSessionServices> => {
    // The user may have changed their mind during the last session there.
    if (decisions.has(cwd)) decisions.set(cwd, lastSettings.get(cwd)?.isProjectTrusted() ?? false);
    const projectTrusted = sharedTrust.get(cwd) ?? trustByFlags(flags, cwd);
    const settingsManager = SettingsManager.create(cwd, agentDir, { projectTrusted });
    lastSettings.set(cwd, settingsManager);
    const extensionFactories = [...builtInExtensions(flags, { cwd, agentDir, settingsManager }), ...moreExtensions];
    return createAgentSessionServices({
      cwd,
      agentDir,
      modelRuntime,
      settingsManager,
      resourceLoaderOptions: { ...resourceLoaderOptions, extensionFactories },
      projectTrustDecisions: projectTrusted === undefined ? decisions : undefined,
      trustAsker,
    });
  };
  let early: AgentSessionServices | undefined;
  const preview = async (): Promise<AgentSessionServices> => {
    early ??= await create(process.cwd());
    return early;
  };
  return {
    preview,
    async shareTrustWith(cwd) {
      const { settingsManager } = await preview();
      sharedTrust.set(cwd, settingsManager.isProjectTrusted());
      return settingsManager.isProjectTrusted() ? [] : settingsManager.diagnostics;
    },
    setTrust: (cwd, isTrusted) => void sharedTrust.set(cwd, isTrusted),
    async take(cwd) {
      const ready = early?.cwd === cwd && early;
      early = undefined;
      return ready || create(cwd);
    },
  };
}

/** Loads the extensions ahead of the session. A flag or a model may be missing only because one of them failed to load. */
export async function loadExtensionFlags(source: ServiceSource): Promise<Record<string, Flag>> {
  const services = await source.preview();
  throwErrors(loadDiagnostics(services.resourceLoader.getExtensions()));
  return extensionFlagsOf(services);
}

/** Whether an extension of the current folder might have the flag. None runs, so it spares them a second loading. */
export async function mayHaveExtensionFlag(flags: Flags, name: string): Promise<boolean> {
  const [cwd, agentDir] = [process.cwd(), getAgentDir()];
  const paths = findExtensionFiles({ ...resourceOptionsOf(flags), cwd, agentDir }, settingsFor(flags, cwd, agentDir));
  for (const path of paths) {
    const { mayRegisterFlag } = await import("../extensions/loader/may-register-flag.ts");
    // One that does not compile has no flags.
    if (await mayRegisterFlag(path, name, agentDir).catch(() => false)) return true;
  }
  return false;
}

export function extensionFlagsOf({ resourceLoader }: AgentSessionServices): Record<string, Flag> {
  const all = resourceLoader.getExtensions().extensions.flatMap(({ flags }) => [...flags.values()]);
  return Object.fromEntries(
    all.map(({ name, type, description, extensionPath }) => [
      name,
      { doc: description ?? `From ${extensionPath}`, value: type === "string" ? "value" : undefined },
    ]),
  );
}

export function settingsFor(flags: Flags, cwd: string, agentDir: string): SettingsManager {
  return SettingsManager.create(cwd, agentDir, { projectTrusted: trustByFlags(flags, cwd) });
}

/** `--approve` is about the folder that the user is in, not any that a session file may name. */
function trustByFlags(flags: Flags, cwd: string): boolean | undefined {
  if (flags["no-approve"]) return false;
  return flags.approve && process.cwd() === canonicalPath(cwd) ? true : undefined;
}

/** Paths are made absolute here, since a session may run in another folder than the one they were typed in. */
function resourceOptionsOf(flags: Flags): Partial<DefaultResourceLoaderOptions> {
  const paths = (name: "extension" | "skill" | "prompt-template" | "theme"): string[] | undefined =>
    flags[name]?.map((path) => {
      // An unset shell variable must not load all that the current folder holds.
      if (!path.trim()) throw new UsageError(`--${name} is empty. Give it a path.`);
      const isSource = isManaged(path) || path.startsWith(BUILTIN_PREFIX) || path.startsWith("file://");
      return name === "extension" && isSource ? path : resolvePath(path, ".");
    });
  return {
    additionalExtensionPaths: paths("extension"),
    additionalSkillPaths: paths("skill"),
    additionalPromptTemplatePaths: paths("prompt-template"),
    additionalThemePaths: paths("theme"),
    noExtensions: flags["no-extensions"],
    noSkills: flags["no-skills"],
    noPromptTemplates: flags["no-prompt-templates"],
    noThemes: flags["no-themes"],
  };
}

/** A file is named by its full path, as the other resources are. Anything else is the prompt's text. */
async function promptSource(textOrPath: string): Promise<string> {
  const path = resolvePath(textOrPath, ".");
  return isFile(path) ? path : readIfPipe(textOrPath);
}

/** The command line's own extensions. A run that has no use for them loads only their small stubs. */
function builtInExtensions(
  flags: Flags,
  { cwd, agentDir, settingsManager }: { cwd: string; agentDir: string; settingsManager: SettingsManager },
): InlineExtension[] {
  const named = [...(flags.tools ?? []), ...(flags["exclude-tools"] ?? [])].map((entry) => entry.replace(/^[+-]/, ""));
  const namedTools = [...named, ...(flags.ask ?? [])].filter(isMcpToolName);
  const asked = (name: string): boolean => flags.extension?.includes(`builtin:${name}`) ?? false;
  const signInOverRpc = flags.mode === "rpc" || flags.mode === "acp";
  const traits = { builtin: true, replaceable: true, hidden: true };
  const isNamed = (tool: string): boolean => [...named, ...settingsManager.current.defaultTools].includes(tool);
  const search: InlineExtension = {
    ...traits,
    name: "tool-search",
    isNeeded: () => asked("tool-search") || isNamed("tool_search"),
    factory: (pi) => createToolSearchExtension()(pi),
  };
  const mcp: InlineExtension = {
    ...traits,
    name: "mcp",
    isNeeded: () =>
      asked("mcp") ||
      namedTools.length > 0 ||
      Object.values(mcpConfigPaths(agentDir, cwd)).some((path) => existsSync(path)),
    factory: (pi) => createMcpExtension({ namedTools, onNotice, signInOverRpc })(pi),
  };
  const codemode: InlineExtension = {
    ...traits,
    name: "codemode",
    isNeeded: () => asked("codemode") || isNamed("codemode"),
    factory: (pi) => createCodemodeExtension()(pi),
  };
  return flags["no-mcp"] ? [search, codemode] : [search, mcp, codemode];
}

function onNotice(message: string, level: "info" | "warning"): void {
  if (level === "warning") report({ type: level, message });
  else note(message);
}
