// What a scan remembers of one path. A large folder has very many, so they are plain numbers, in one shape.
import type { Stats } from "node:fs";
import { kindOf } from "./tree.ts";
import type { FileState, TreePath } from "./types.ts";

type Status = Pick<Stats, "mode" | "size" | "ino" | "nlink" | "birthtimeMs" | "mtimeMs" | "ctimeMs">;
type Identity = Pick<Stats, "ino" | "birthtimeMs">;

export interface Entry extends Status {
  kind: FileState["kind"] | "ignored";
  /** It changed so shortly before it was seen that it could change again and keep its times. */
  isRacy: boolean;
  /** It is ignored, and the run made it. Under a name that is not ignored, it counts as added. */
  isRunsWork: boolean;
  /** Where its content is: at this offset of the snapshot's own file, or in the repository under this id. */
  source: number | string | undefined;
}

export function toEntry(kind: Entry["kind"], status: Status, isRacy: boolean, isRunsWork: boolean): Entry {
  const { mode, size, ino, nlink, birthtimeMs, mtimeMs, ctimeMs } = status;
  return { kind, mode, size, ino, nlink, birthtimeMs, mtimeMs, ctimeMs, isRacy, isRunsWork, source: undefined };
}

/** Follows a file through a rename. */
export function identityOf({ ino, birthtimeMs }: Identity): string {
  return `${ino}@${birthtimeMs}`;
}

/** Of an entry that was made from git's index. Its other fields tell whether the file has changed. */
export const UNKNOWN_IDENTITY: Identity = { ino: -1, birthtimeMs: 0 };

export function isSameFile(old: Identity, now: Identity): boolean {
  return old.ino === UNKNOWN_IDENTITY.ino || (old.ino === now.ino && old.birthtimeMs === now.birthtimeMs);
}

export function hasContent(entry: Entry | undefined): entry is Entry {
  return entry?.kind === "file" || entry?.kind === "link";
}

const NUMBERS = ["mode", "size", "ino", "nlink", "birthtimeMs", "mtimeMs", "ctimeMs"] as const;
const [IGNORED, RACY, RUNS_WORK] = [1, 2, 4];
const ROW_LENGTH = NUMBERS.length + 1;

/** Entries as they are stored. Printing their times as text would take longer than all the rest. */
export interface PackedEntries {
  paths: TreePath[];
  sources: (number | string | null)[];
  /** In base64, a row of doubles for each path: its flags, then its `NUMBERS`. A path that is gone has zeros. */
  rows: string;
}

export function pack(paths: TreePath[], entries: ReadonlyMap<TreePath, Entry>): PackedEntries {
  const rows = new Float64Array(paths.length * ROW_LENGTH);
  const sources = paths.map((path, row) => {
    const entry = entries.get(path);
    if (!entry) return null;
    let at = row * ROW_LENGTH;
    rows[at] =
      (entry.kind === "ignored" ? IGNORED : 0) | (entry.isRacy ? RACY : 0) | (entry.isRunsWork ? RUNS_WORK : 0);
    for (const name of NUMBERS) rows[++at] = entry[name];
    return entry.source ?? null;
  });
  return { paths, sources, rows: Buffer.from(rows.buffer).toString("base64") };
}

export function unpack({ paths, sources, rows }: PackedEntries): [TreePath, Entry | undefined][] {
  const all = new Float64Array(new Uint8Array(Buffer.from(rows, "base64")).buffer);
  return paths.map((path, row) => {
    const [flags = 0, ...numbers] = all.subarray(row * ROW_LENGTH, (row + 1) * ROW_LENGTH);
    const status = Object.fromEntries(NUMBERS.map((name, at) => [name, numbers[at]])) as Status;
    const kind = flags & IGNORED ? "ignored" : kindOf(status);
    const entry = kind && toEntry(kind, status, (flags & RACY) > 0, (flags & RUNS_WORK) > 0);
    return [path, entry && { ...entry, source: sources[row] ?? undefined }];
  });
}
