import { resolve } from "node:path";
import { localWorkspace } from "../../workspace/local/local-workspace.ts";
import type { Workspace } from "../../workspace/workspace.ts";

// Shared by all sessions because the files are. An entry lasts only while a change is under way.
const queues = new WeakMap<Workspace, Map<string, Promise<unknown>>>();

/** Runs `change` after every earlier change to the same file, by whatever name or link, has ended. */
export async function withFileMutationQueue<T>(
  path: string,
  change: () => Promise<T>,
  workspace: Workspace = localWorkspace,
): Promise<T> {
  // File ids hold across workspaces. Paths do not: two containers may each have an /app/main.ts.
  const scope = workspace.fileId ? localWorkspace : workspace;
  const lastChanges = queues.get(scope) ?? new Map<string, Promise<unknown>>();
  queues.set(scope, lastChanges);
  const key = workspace.fileId?.(resolve(path)) ?? path;
  const mine = (lastChanges.get(key) ?? Promise.resolve()).then(change, change);
  lastChanges.set(key, mine);
  return mine.finally(() => lastChanges.get(key) === mine && lastChanges.delete(key));
}
