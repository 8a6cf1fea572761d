import { homedir } from "node:os";
import { join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { selfAndAncestors } from "../../config/paths.ts";
import { outerRepositoryOf, protectRepositories, readUserGitConfig } from "./git.ts";
import { Layout } from "./layout.ts";
import { statsOf, trace } from "./paths.ts";
import { CONFIG_FOLDERS } from "./projects.ts";
import type { Scratch } from "./scratch.ts";
import { SYSTEM_FOLDERS, systemSecrets, toolchainPaths } from "./system.ts";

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
}

export function survey(cwd: string, hidden: string[]): Survey {
  const { real } = trace(cwd);
  const toolchains = toolchainPaths([real, ...hidden.map((path) => trace(path).real)]);
  return { cwd, hidden: [...hidden, ...systemSecrets()], toolchains };
}

/** What can be seen. It lacks most of the guards, which are the slow part, and so must not judge a write. */
export function planReading(known: Survey, { readable = [] }: SandboxPaths, own: Scratch): Layout {
  const layout = outline(known, own);
  show(layout, readable);
  layout.seal();
  return layout;
}

/** `projects` are the folders inside the workspace that have a repository or a configuration of their own. */
export function planLayout(known: Survey, paths: SandboxPaths, own: Scratch, projects: string[]): Layout {
  const root = trace(known.cwd).real;
  const layout = outline(known, own);
  for (const name of CONFIG_FOLDERS)
    for (const project of projects) if (statsOf(join(project, name))) layout.protect(join(project, name));
  // A new repository would come with hooks and a configuration of the sandbox's making.
  if (!statsOf(join(root, ".git/HEAD"))) layout.protect(join(root, ".git"));
  protectRepositories(layout, [...selfAndAncestors(root), ...projects], readUserGitConfig());
  show(layout, paths.readable ?? []);
  for (const path of paths.protected ?? []) layout.protect(path);
  layout.seal();
  return layout;
}

function outline({ cwd, hidden, toolchains }: Survey, own: Scratch): Layout {
  const root = trace(cwd).real;
  const layout = new Layout();
  layout.mount("/tmp", "write", own.tmp());
  for (const path of [...SYSTEM_FOLDERS, "/etc/resolv.conf"]) layout.grant(path, "read");
  layout.hide(homedir());
  for (const path of toolchains) layout.grant(path, "read");
  const outerRepository = outerRepositoryOf(root);
  if (outerRepository) layout.grant(outerRepository, "write");
  layout.grant(cwd, "write");
  for (const path of [...hidden, own.root]) layout.hide(path);
  layout.grant(rgPath, "read");
  layout.mount(own.spills(), "read");
  for (const name of CONFIG_FOLDERS) layout.protect(join(root, name));
  return layout;
}

/** Call it while only what every sandbox protects is protected. Any other link may be a sandbox's work, and opens nothing. */
function show(layout: Layout, readable: string[]): void {
  const trusted = readable.filter((path) => !trace(path).links.some((link) => layout.isWritable(link.path)));
  for (const path of trusted) {
    layout.grant(path, "read");
    layout.protect(path);
  }
}
