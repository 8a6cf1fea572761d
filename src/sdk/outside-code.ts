// The code that Pinion runs with the user's full rights, now or at its next start. A sandbox must not change it.

import { dirname, isAbsolute, join } from "node:path";
import { compiledCodeFolder } from "../base/code-cache/command-loader.ts";
import { isFile } from "../base/fs/is-file.ts";
import { CONFIG_DIR_NAME, resolvePath } from "../config/paths.ts";
import { trustedPathsOf } from "../config/sandbox-records.ts";
import type { SettingsManager } from "../config/settings-manager.ts";
import { compiled } from "../extensions/loader/cache.ts";
import { loadMcpConfig, type McpServerConfig } from "../mcp/config.ts";
import { parseEntry } from "../packages/package-list.ts";
import { isWithin, resolveLinks } from "../workspace/sandbox/paths.ts";
import { getPackageDir } from "./package-paths.ts";
import type { AgentSessionServices } from "./services.ts";

const JAVASCRIPT = /\.[cm]?[jt]sx?$/;
const SCRIPT = /\.([cm]?[jt]sx?|py|sh|rb|jar)$/;

export async function codeRunOutside(services: AgentSessionServices): Promise<string[]> {
  const { cwd, agentDir, resourceLoader } = services;
  const root = resolveLinks(cwd).real;
  const { extensions, errors, runtime } = resourceLoader.getExtensions();
  const entries = [...extensions, ...errors].map(({ path }) => path).filter(isAbsolute);
  const packages = extensions.flatMap(({ sourceInfo: { origin, baseDir } }) => (origin === "package" && baseDir) || []);
  const servers = [...loadMcpConfig({ agentDir, cwd, projectTrusted: true }).servers, ...runtime.mcpServers.values()];
  const scripts = servers.flatMap(({ config }) => scriptsOf(config as McpServerConfig, cwd));
  const scriptModules = scripts.filter((path) => JAVASCRIPT.test(path) && isWithin(resolveLinks(path).real, root));
  const importsOfAll = async (paths: string[]): Promise<string[]> =>
    (await Promise.all(paths.map((path) => importsOf(path, agentDir)))).flat();
  const named = resourceLoader.getNamedPaths?.() ?? [];
  const { settingsManager } = services;
  // These load without the project's trust, or start again while the session runs.
  const always = [...declaredIn(settingsManager.getGlobalSettings(), agentDir), ...named, ...scripts, ...ownCode()];
  const loaded = [
    ...[...entries, ...packages, ...(await importsOfAll(entries)), ...promptFilesOf(services)],
    ...declaredIn(settingsManager.getProjectSettings(), join(cwd, CONFIG_DIR_NAME)),
  ];
  // A change to these costs the project its trust, so git may make one.
  const needsTrust = (path: string): boolean =>
    [cwd, root].some((top) => trustedPathsOf(top).some((folder) => isWithin(path, folder)));
  const all = [...always, ...(await importsOfAll(scriptModules)), ...loaded.filter((path) => !needsTrust(path))];
  // A package that is the workspace itself is guarded by its files alone, or nothing could be written.
  return [...new Set(all.map((path) => withDependencies(path, root)))].filter(
    (path) => !isWithin(root, resolveLinks(path).real),
  );
}

/** The next session reads these from outside, and would follow a link to a secret. */
function promptFilesOf({ resourceLoader }: AgentSessionServices): string[] {
  const sources = [resourceLoader.getSystemPromptSource() ?? [], resourceLoader.getAppendSystemPromptSources()].flat();
  const templates = resourceLoader.getPrompts().prompts.map(({ filePath }) => filePath);
  return [...sources.map(({ path }) => path), ...templates].filter(isAbsolute);
}

function ownCode(): string[] {
  const install = ["dist", "node_modules", "package.json"].map((name) => join(getPackageDir(), name));
  return install.concat(compiledCodeFolder() ?? []);
}

/** Local packages and resource folders that the settings name, whether or not they loaded this time. */
function declaredIn(
  { packages = [], extensions = [], skills = [], prompts = [] }: ReturnType<SettingsManager["getGlobalSettings"]>,
  base: string,
): string[] {
  return [
    ...packages
      .map((entry) => parseEntry(entry, base))
      .flatMap((source) => (source?.type === "local" ? source.path : [])),
    ...[...extensions, ...skills, ...prompts]
      .filter((entry) => !/^([!-]|builtin:)/.test(entry))
      .map((entry) => resolvePath(entry.replace(/^\+|[^/]*[*?].*/g, ""), base)),
  ];
}

/** The files that a server's command line names. A folder there is what it serves, such as `.`. */
function scriptsOf(config: McpServerConfig, sessionCwd: string): string[] {
  if (!("command" in config)) return [];
  const cwd = resolvePath(config.cwd ?? ".", sessionCwd);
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
