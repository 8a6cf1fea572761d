// Where changes are stored. Small, since every run asks, also one that changes nothing.
import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { orElse } from "../base/errors.ts";
import { parseJsonLines } from "../base/json/json.ts";
import { getStateDir } from "../config/paths.ts";

export const JOURNAL_NAME = "journal.jsonl";
const CHECKS_NAME = "checks.json";

/** What a run must pass, and so must the run that continues it. */
export interface Checks {
  verify?: string | string[];
  verifyRounds?: number;
  protect?: string | string[];
  attempts?: number;
  attemptModels?: string[];
}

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

/** A folder with no store gets none. */
export function appendToJournal(folder: string, line: { id: string; [field: string]: unknown }): void {
  if (hasStore(folder)) appendJsonLine(join(folder, JOURNAL_NAME), line);
}

/** Each line starts afresh, in case a kill has cut off the one before it. */
export function appendJsonLine(path: string, line: unknown): void {
  appendFileSync(path, `\n${JSON.stringify(line)}`, { encoding: "utf8", mode: 0o600 });
}

export function readJsonLines<Line>(path: string): Line[] {
  return existsSync(path) ? parseJsonLines<Line>(readFileSync(path, "utf8")) : [];
}

/** The checks of the latest run, unless it completed. They name commands, so they are not in the session's file. */
export function readUnmetChecks(folder: string): Checks {
  return orElse(() => JSON.parse(readFileSync(join(folder, CHECKS_NAME), "utf8")) as Checks, {});
}

/** A folder with no store gets none. */
export function writeUnmetChecks(folder: string, checks: Checks): void {
  if (!hasStore(folder)) return;
  const { verify, verifyRounds, protect, attempts, attemptModels } = checks;
  const path = join(folder, CHECKS_NAME);
  if (verify || protect)
    writeFileSync(path, JSON.stringify({ verify, verifyRounds, protect, attempts, attemptModels }), { mode: 0o600 });
  else rmSync(path, { force: true });
}

/** For whoever deletes a session. */
export function deleteStore(changes: string, sessionId: string): void {
  rmSync(storeFolder(changes, sessionId), { recursive: true, force: true });
}
