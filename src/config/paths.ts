import { existsSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { orElse } from "../base/errors.ts";
import { homeDir } from "../base/home.ts";

const WINDOWS = process.platform === "win32";

/** The folder, in a project or in the home folder, that holds its configuration. Shared with Pi. */
export const CONFIG_DIR_NAME = ".pi";

export function getAgentDir(): string {
  const chosen = process.env.PI_CODING_AGENT_DIR;
  return chosen ? resolve(expandHome(chosen)) : join(homeDir(), CONFIG_DIR_NAME, "agent");
}

/** Where Pinion keeps what Pi would not understand. */
export function getStateDir(agentDir: string): string {
  return join(agentDir, "pinion");
}

/** `path` may begin with `~`, or be a `file://` URL. */
export function resolvePath(path: string, cwd: string): string {
  const plain = path.startsWith("file://") ? orElse(() => fileURLToPath(path), path) : expandHome(path);
  return resolve(cwd, fromGitBashPath(plain));
}

/** On Windows, Git Bash prints `C:\a` as `/c/a`, and models copy that. Cygwin and WSL put a folder before it. */
export function fromGitBashPath(path: string): string {
  if (!WINDOWS) return path;
  return path.replace(/^\/(?:cygdrive\/|mnt\/)?([a-z])(?:\/|$)/i, (_, drive: string) => `${drive.toUpperCase()}:/`);
}

/** A path or a glob with `/` between its names, on Windows too. */
export function withSlashes(path: string): string {
  return WINDOWS ? path.replaceAll(sep, "/") : path;
}

export function expandHome(path: string): string {
  const isAtHome = path === "~" || path.startsWith("~/") || path.startsWith(`~${sep}`);
  return isAtHome ? join(homeDir(), path.slice(1)) : path;
}

export function isOffline(): boolean {
  return !/^(?:0|false|no|off|)$/i.test(process.env.PI_OFFLINE?.trim() ?? "");
}

/** By the text of two absolute paths: links are not followed. */
export function isWithin(path: string, folder: string): boolean {
  const [inner, outer] = WINDOWS ? [path.toLowerCase(), folder.toLowerCase()] : [path, folder];
  return inner === outer || inner.startsWith(outer.endsWith(sep) ? outer : outer + sep);
}

/** `folder` and each folder above it, nearest first. */
export function selfAndAncestors(folder: string): string[] {
  const folders: string[] = [];
  for (let next = resolve(folder); next !== folders.at(-1); next = dirname(next)) folders.push(next);
  return folders;
}

/** From `cwd` up to its repository's root: the folders whose `.agents/skills` a project loads. */
export function skillFoldersOf(cwd: string): string[] {
  const folders = selfAndAncestors(cwd);
  const root = folders.findIndex((folder) => existsSync(join(folder, ".git")));
  return root < 0 ? folders : folders.slice(0, root + 1);
}

export function mcpConfigPaths(agentDir: string, cwd: string): { global: string; project: string } {
  return { global: join(agentDir, "mcp.json"), project: join(cwd, CONFIG_DIR_NAME, "mcp.json") };
}
