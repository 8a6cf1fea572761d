// Moves sessions between JSONL files and the database.
import { UsageError } from "../../base/errors.ts";
import { assertValidSessionId, isValidSessionId } from "../../history/header.ts";
import { readSessionFile } from "../../history/session-file.ts";
import { defer } from "../../history/store.ts";
import type { Query } from "./database/database.ts";
import { insertSession, readLines } from "./database/sessions.ts";

/** Resolves to the session's id, which stays the same. `cwd` is its workspace, by default the one in its header. */
export async function importSession(query: Query, path: string, cwd?: string): Promise<string> {
  const file = readSessionFile(path);
  if (!file?.header) throw new UsageError(`Cannot import ${path}: it is ${file ? "empty" : "not there"}.`);
  const { header } = file;
  const entries = file.entries.flatMap((entry) => defer(entry).read() ?? []);
  const [damage] = file.reader.takeWarnings();
  if (damage) throw new UsageError(`Cannot import ${path} without loss. ${damage}`);
  if (!cwd && !header.cwd) throw new UsageError(`${path} names no workspace. Give one with --cwd.`);
  if (!cwd && /[\0\p{Surrogate}]/u.test(header.cwd))
    throw new UsageError(`${path} names a workspace that no folder can be. Give one with --cwd.`);
  assertValidSessionId(header.id);
  if (await insertSession(query, { header, entries, cwd })) return header.id;
  throw new UsageError(`Cannot import ${path}: there is already a session ${header.id}.`);
}

export async function exportSession(query: Query, id: string): Promise<string> {
  const lines = isValidSessionId(id) ? await readLines(query, id) : [];
  if (lines.length === 0) throw new UsageError(`There is no session ${JSON.stringify(id)} in the database.`);
  return `${lines.join("\n")}\n`;
}
