import type { Dirent } from "node:fs";
import { readdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { CONFIG_DIR_NAME, selfAndAncestors } from "../../config/paths.ts";
import { outerRepositoryOf, protectRepositories, readUserGitConfig } from "./git.ts";
import { Layout } from "./layout.ts";
import { resolveLinks, statsOf } from "./paths.ts";
import type { Scratch } from "./scratch.ts";
import { SYSTEM_FOLDERS, systemSecrets, toolchainPaths } from "./system.ts";

/** Absolute paths. Each may be a file or a folder, and may lead through links. */
export interface SandboxPaths {
  /** Shown wherever they are, and never writable. */
  readable?: string[];
  /** Not writable, and not to be created if they are missing. */
  protected?: string[];
}

/** This machine's secrets and toolchains. Finding them is too slow to repeat for each tool call. */
export interface HostPaths {
  cwd: string;
  hidden: string[];
  toolchains: string[];
}

export function findHostPaths(cwd: string, hidden: string[]): HostPaths {
  const { real } = resolveLinks(cwd);
  const toolchains = toolchainPaths([real, ...hidden.map((path) => resolveLinks(path).real)]);
  return { cwd, hidden: [...hidden, ...systemSecrets()], toolchains };
}

/** A layout for reads only: it leaves out most write protection, which is slow to work out. */
export function planReading(host: HostPaths, { readable = [] }: SandboxPaths, scratch: Scratch): Layout {
  const layout = baseLayout(host, scratch);
  grantReadable(layout, readable);
  layout.seal();
  return layout;
}

/** `projects` are the folders inside the workspace that have a repository or a configuration of their own. */
export function planLayout(host: HostPaths, paths: SandboxPaths, scratch: Scratch, projects: string[]): Layout {
  const root = resolveLinks(host.cwd).real;
  const layout = baseLayout(host, scratch);
  for (const name of CONFIG_FOLDERS)
    for (const project of projects) if (statsOf(join(project, name))) layout.protect(join(project, name));
  // A new repository would come with hooks and a configuration written by the sandbox.
  if (!statsOf(join(root, ".git/HEAD"))) layout.protect(join(root, ".git"));
  protectRepositories(layout, [...selfAndAncestors(root), ...projects], readUserGitConfig());
  grantReadable(layout, paths.readable ?? []);
  for (const path of paths.protected ?? []) layout.protect(path);
  layout.seal();
  return layout;
}

function baseLayout({ cwd, hidden, toolchains }: HostPaths, scratch: Scratch): Layout {
  const root = resolveLinks(cwd).real;
  const layout = new Layout();
  layout.mount("/tmp", "write", scratch.tmp());
  for (const path of [...SYSTEM_FOLDERS, "/etc/resolv.conf"]) layout.grant(path, "read");
  layout.hide(homedir());
  for (const path of toolchains) layout.grant(path, "read");
  const outerRepository = outerRepositoryOf(root);
  if (outerRepository) layout.grant(outerRepository, "write");
  layout.grant(cwd, "write");
  for (const path of [...hidden, scratch.root]) layout.hide(path);
  layout.grant(rgPath, "read");
  layout.mount(scratch.spills(), "read");
  for (const name of CONFIG_FOLDERS) layout.protect(join(root, name));
  return layout;
}

/** Skips paths that go through a writable link, which a sandbox may have made. Call it before adding a session's own protected paths. */
function grantReadable(layout: Layout, readable: string[]): void {
  const trusted = readable.filter((path) => !resolveLinks(path).links.some((link) => layout.isWritable(link.path)));
  for (const path of trusted) {
    layout.grant(path, "read");
    layout.protect(path);
  }
}

const CONFIG_FOLDERS: readonly string[] = [CONFIG_DIR_NAME, ".agents"];
/** A folder with one of these has code that git or Pinion runs when it is started there. */
export const PROJECT_MARKERS: readonly string[] = [".git", ...CONFIG_FOLDERS];

const FOLDERS_AT_ONCE = 64;
/** A search's result serves for longer than it took, so that a large workspace is not searched all the time. */
const REUSE_MS_PER_FOLDER = 1;

/** A server's sessions share a workspace, and so its searches. */
const searches = new Map<string, Promise<string[]>>();

/** The folders inside the workspace that have a repository or a configuration of their own. */
export function projectsIn(root: string): Promise<string[]> {
  const projects =
    searches.get(root) ??
    search(root).then(({ found, searched }) => {
      setTimeout(() => searches.delete(root), searched * REUSE_MS_PER_FOLDER).unref();
      return found;
    });
  searches.set(root, projects);
  return projects;
}

async function search(root: string): Promise<{ found: string[]; searched: number }> {
  const found: string[] = [];
  const waiting = [root];
  let searched = 0;
  const visit = async (folder: string): Promise<void> => {
    const entries = await readdir(folder, { withFileTypes: true }).catch((): Dirent[] => []);
    searched++;
    if (folder !== root && entries.some(({ name }) => PROJECT_MARKERS.includes(name))) found.push(folder);
    for (const entry of entries) {
      const isSkipped = PROJECT_MARKERS.includes(entry.name) || entry.name === "node_modules";
      if (entry.isDirectory() && !isSkipped) waiting.push(join(folder, entry.name));
    }
  };
  while (waiting.length > 0) await Promise.all(waiting.splice(-FOLDERS_AT_ONCE).map(visit));
  return { found: found.sort(), searched };
}
