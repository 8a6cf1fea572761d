import { homedir } from "node:os";
import { join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { CONFIG_DIR_NAME, selfAndAncestors } from "../config/paths.ts";
import { outerRepositoryOf, protectRepositories, readUserGitConfig } from "./git.ts";
import { Layout } from "./layout.ts";
import { entriesOf, statsOf, trace } from "./paths.ts";
import type { Scratch } from "./scratch.ts";
import { SYSTEM_FOLDERS, systemSecrets, toolchainPaths } from "./system.ts";

const CONFIG_FOLDERS = [CONFIG_DIR_NAME, ".agents"];
const MAX_SEARCHED_FOLDERS = 2000;

/** Absolute paths. Each may be a file or a folder, and may lead through links. */
export interface SandboxPaths {
  /** Shown wherever they are, and never writable. */
  readable?: string[];
  /** Not writable, and not to be created if they are missing. */
  protected?: string[];
}

/** What is too slow to find out for each call of a tool. */
export interface Survey {
  cwd: string;
  hidden: string[];
  toolchains: string[];
  /** The folders inside the workspace that have a repository or a configuration of their own. */
  projects: string[];
}

export function survey(cwd: string, hidden: string[]): Survey {
  const { real } = trace(cwd);
  const toolchains = toolchainPaths([real, ...hidden.map((path) => trace(path).real)]);
  return { cwd, hidden: [...hidden, ...systemSecrets()], toolchains, projects: projectsIn(real) };
}

export function planLayout({ cwd, hidden, toolchains, projects }: Survey, paths: SandboxPaths, own: Scratch): Layout {
  const { readable = [], protected: guarded = [] } = paths;
  const root = trace(cwd).real;
  const layout = new Layout();
  layout.mount("/tmp", "write", own.tmp());
  for (const path of [...SYSTEM_FOLDERS, "/etc/resolv.conf"]) layout.grant(path, "read");
  layout.hide(homedir());
  for (const path of toolchains) layout.grant(path, "read");
  for (const path of [outerRepositoryOf(root) ?? [], cwd].flat()) layout.grant(path, "write");
  for (const path of [...hidden, own.root]) layout.hide(path);
  layout.grant(rgPath, "read");
  layout.mount(own.spills(), "read");

  for (const name of CONFIG_FOLDERS) {
    layout.protect(join(root, name));
    for (const project of projects) if (statsOf(join(project, name))) layout.protect(join(project, name));
  }
  // A new repository would come with hooks and a configuration of the sandbox's making.
  if (!statsOf(join(root, ".git/HEAD"))) layout.protect(join(root, ".git"));
  protectRepositories(layout, [...selfAndAncestors(root), ...projects], readUserGitConfig());
  // So far only what every sandbox protects is protected. Any other link may be a sandbox's work, and opens nothing.
  const trusted = readable.filter((path) => !trace(path).links.some((link) => layout.isWritable(link.path)));
  for (const path of trusted) {
    layout.grant(path, "read");
    layout.protect(path);
  }
  for (const path of guarded) layout.protect(path);
  layout.seal();
  return layout;
}

/** The nearest first, as far as the limit reaches. */
function projectsIn(root: string): string[] {
  const marks = [".git", ...CONFIG_FOLDERS];
  const projects: string[] = [];
  const folders = [root];
  for (const folder of folders) {
    const entries = entriesOf(folder);
    if (folder !== root && entries.some(({ name }) => marks.includes(name))) projects.push(folder);
    for (const entry of entries) {
      const isSkipped = marks.includes(entry.name) || entry.name === "node_modules";
      if (entry.isDirectory() && !isSkipped && folders.length < MAX_SEARCHED_FOLDERS)
        folders.push(join(folder, entry.name));
    }
  }
  return projects;
}
