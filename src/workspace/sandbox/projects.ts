import type { Dirent } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { CONFIG_DIR_NAME } from "../../config/paths.ts";

export const CONFIG_FOLDERS: readonly string[] = [CONFIG_DIR_NAME, ".agents"];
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
