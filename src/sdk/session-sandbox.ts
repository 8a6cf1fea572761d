import { statSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { compiledCodeFolder } from "../base/code-cache/command-loader.ts";
import { orElse } from "../base/errors.ts";
import { CONFIG_DIR_NAME, getAgentDir, resolvePath } from "../config/paths.ts";
import { compiled } from "../extensions/loader/cache.ts";
import type { SessionManager } from "../history/session-manager.ts";
import { loadMcpConfig, type McpServerConfig } from "../mcp/config.ts";
import { parseEntry } from "../packages/package-list.ts";
import type { Skill } from "../resources/skills.ts";
import { isWithin, resolveLinks } from "../workspace/sandbox/paths.ts";
import { createSandbox, type Sandbox, type SandboxOptions } from "../workspace/sandbox/sandbox.ts";
import { getDocsPath, getExamplesPath, getPackageDir, getReadmePath } from "./package-paths.ts";
import type { AgentSessionServices } from "./services.ts";

/** The sandbox for one session: its folder, less what the session has loaded from there, plus its skills. */
export async function createSessionSandbox(
  services: AgentSessionServices,
  history: SessionManager,
  options: SandboxOptions | true,
  keepJobs?: boolean,
): Promise<Sandbox> {
  const { cwd, agentDir, resourceLoader, settingsManager } = services;
  const { network, hidden: chosen = [] } = options === true ? {} : options;
  // These files may be links to elsewhere.
  const secrets = ["auth.json", "models.json", "mcp.json", "settings.json", "trust.json", "sessions"];
  const hidden = [
    ...new Set([agentDir, getAgentDir()]),
    ...secrets.map((name) => join(agentDir, name)),
    ...[history.getSessionDir(), ...chosen].filter(Boolean).map((path) => resolvePath(path, cwd)),
  ];
  const offLimits = [cwd, resolvePath("~", cwd), ...hidden].map((path) => resolveLinks(path).real);
  const manual = isWithin(resolveLinks(getDocsPath()).real, resolveLinks(cwd).real)
    ? []
    : [getDocsPath(), getExamplesPath(), getReadmePath()];
  let code: { of: unknown; paths: Promise<string[]> } | undefined;
  const sandbox = await createSandbox({
    cwd,
    network,
    hidden,
    keepJobs,
    id: history.getSessionId(),
    passVariables: settingsManager.current.shellPassEnv,
    async paths() {
      const loaded = resourceLoader.getExtensions();
      if (code?.of !== loaded) code = { of: loaded, paths: codeRunOutside(services) };
      const skills = resourceLoader.getSkills().skills.map((skill) => readablePartOf(skill, offLimits));
      const readable = [...skills, ...manual, settingsManager.current.shellPath ?? []].flat().filter(isAbsolute);
      return { readable, protected: [...(await code.paths), ...promptFilesOf(services)] };
    },
  });
  for (const { path, importedBy = path } of resourceLoader.getAgentsFiles().agentsFiles) {
    if (dirname(importedBy) === cwd && !sandbox.readWithin(path, () => true))
      services.diagnostics.push({ type: "warning", message: `${path} is not used: it leads out of the sandbox.` });
  }
  return sandbox;
}

/** A skill's folder has its scripts and references. A lone file's folder, or one that holds much more, is not the skill's. */
function readablePartOf({ filePath }: Skill, offLimits: string[]): string {
  const folder = dirname(filePath);
  const { real } = resolveLinks(folder);
  const isOwn = basename(filePath).toLowerCase() === "skill.md" && !offLimits.some((path) => isWithin(path, real));
  return isOwn ? folder : filePath;
}

/** The next session reads these from outside, and would follow a link to a secret. */
function promptFilesOf({ resourceLoader }: AgentSessionServices): string[] {
  const sources = [resourceLoader.getSystemPromptSource() ?? [], resourceLoader.getAppendSystemPromptSources()].flat();
  const templates = resourceLoader.getPrompts().prompts.map(({ filePath }) => filePath);
  return [...sources.map(({ path }) => path), ...templates].filter(isAbsolute);
}

// The code that Pinion runs with the user's full rights, now or at its next start. A sandbox must not change it.

const JAVASCRIPT = /\.[cm]?[jt]sx?$/;
const SCRIPT = /\.([cm]?[jt]sx?|py|sh|rb|jar)$/;

async function codeRunOutside(services: AgentSessionServices): Promise<string[]> {
  const { cwd, agentDir, resourceLoader } = services;
  const root = resolveLinks(cwd).real;
  const { extensions, errors, runtime } = resourceLoader.getExtensions();
  const entries = [...extensions, ...errors].map(({ path }) => path).filter(isAbsolute);
  const packages = extensions.flatMap(({ sourceInfo: { origin, baseDir } }) => (origin === "package" && baseDir) || []);
  const servers = [...loadMcpConfig({ agentDir, cwd, projectTrusted: true }).servers, ...runtime.mcpServers.values()];
  const scripts = servers.flatMap(({ config }) => scriptsOf(config as McpServerConfig, cwd));
  const modules = [
    ...entries,
    ...scripts.filter((path) => JAVASCRIPT.test(path) && isWithin(resolveLinks(path).real, root)),
  ];
  const imports = await Promise.all(modules.map((path) => importsOf(path, agentDir)));
  const named = resourceLoader.getNamedPaths?.() ?? [];
  const all = [...entries, ...packages, ...declaredIn(services), ...named, ...scripts, ...imports.flat(), ...ownCode()];
  // A package that is the workspace itself is guarded by its files alone, or nothing could be written.
  return [...new Set(all.map((path) => withDependencies(path, root)))].filter(
    (path) => !isWithin(root, resolveLinks(path).real),
  );
}

function ownCode(): string[] {
  const install = ["dist", "node_modules", "package.json"].map((name) => join(getPackageDir(), name));
  return install.concat(compiledCodeFolder() ?? []);
}

/** Local packages and resource folders that the settings name, whether or not they loaded this time. */
function declaredIn({ cwd, agentDir, settingsManager }: AgentSessionServices): string[] {
  const scopes = [
    [settingsManager.getGlobalSettings(), agentDir],
    [settingsManager.getProjectSettings(), join(cwd, CONFIG_DIR_NAME)],
  ] as const;
  return scopes.flatMap(([{ packages = [], extensions = [], skills = [], prompts = [] }, base]) => [
    ...packages
      .map((entry) => parseEntry(entry, base))
      .flatMap((source) => (source?.type === "local" ? source.path : [])),
    ...[...extensions, ...skills, ...prompts]
      .filter((entry) => !/^([!-]|builtin:)/.test(entry))
      .map((entry) => resolvePath(entry.replace(/^\+|[^/]*[*?].*/g, ""), base)),
  ]);
}

/** The files that a server's command line names. A folder there is what it serves, such as `.`. */
function scriptsOf(config: McpServerConfig, sessionCwd: string): string[] {
  if (!("command" in config)) return [];
  const cwd = resolvePath(config.cwd ?? ".", sessionCwd);
  const isFile = (path: string): boolean => orElse(() => statSync(path).isFile(), false);
  const words = [config.command, ...(config.args ?? [])];
  return words.flatMap((word, at) => {
    if (words[at - 1] === "-m") {
      const module = resolvePath(word.replace(/\..*/, ""), cwd);
      return isFile(`${module}.py`) ? `${module}.py` : module;
    }
    // A word may be a shell's whole command, or `--flag=path`.
    const parts = word.split(/[\s=;&"']+/).map((part) => resolvePath(part, cwd));
    const whole = resolvePath(word, cwd);
    const files = isFile(whole) ? [whole] : parts.filter((path) => isFile(path) || SCRIPT.test(path));
    // Python imports from the script's folder first.
    return files.flatMap((path) => (path.endsWith(".py") ? [path, dirname(path)] : path));
  });
}

/** The files that are compiled into a module, and those that it loads from packages. */
async function importsOf(path: string, agentDir: string): Promise<string[]> {
  const { inputs = {}, code = "" } = await compiled(resolveLinks(path).real, agentDir).catch(
    () => ({}) as Record<string, never>,
  );
  const kept = [...code.matchAll(/(?:__import|require)\("(\/[^"]+)"/g)].flatMap(([, file]) => file ?? []);
  return [...Object.keys(inputs), ...kept];
}

/** An installed package may load any of its neighbours. */
function withDependencies(path: string, root: string): string {
  const inner = isWithin(path, root) ? /^.*?\/node_modules(?=\/)/.exec(path.slice(root.length))?.[0] : undefined;
  return inner ? root + inner : path;
}
