// Where changes are stored. Small, since every run asks, also one that changes nothing.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { getStateDir } from "../config/paths.ts";

export const JOURNAL_NAME = "journal.jsonl";

/** Holds one store for each session. */
export function changesFolder(agentDir: string): string {
  return join(getStateDir(agentDir), "changes");
}

/** A session's id may come from a stranger's file, so it is never taken for a path. */
export function storeFolder(changes: string, sessionId: string): string {
  return join(changes, `session-${encodeURIComponent(sessionId.toWellFormed())}`);
}

export function hasStore(folder: string): boolean {
  return existsSync(join(folder, JOURNAL_NAME));
}

/** For whoever deletes a session. */
export function deleteStore(changes: string, sessionId: string): void {
  rmSync(storeFolder(changes, sessionId), { recursive: true, force: true });
}
