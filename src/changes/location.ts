// Where changes are stored. Small, since every run asks, also one that changes nothing.
import { appendFileSync, existsSync, rmSync } from "node:fs";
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

/** Each line starts afresh, in case a kill has cut off the one before it. A folder with no store gets none. */
export function appendToJournal(folder: string, line: { id: string; [field: string]: unknown }): void {
  if (hasStore(folder)) appendFileSync(join(folder, JOURNAL_NAME), `\n${JSON.stringify(line)}`);
}

/** For whoever deletes a session. */
export function deleteStore(changes: string, sessionId: string): void {
  rmSync(storeFolder(changes, sessionId), { recursive: true, force: true });
}
