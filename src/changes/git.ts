// All that tracking asks of git. None of it writes to the repository, or runs a filter, hook or monitor of the user's.

import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { orElse } from "../base/errors.ts";
import { programPath } from "../base/programs.ts";
import { findRepository } from "../resources/git-repository.ts";
import { GitIndex } from "./git-index.ts";
import { displayPath, type TreePath } from "./types.ts";

export interface Tracked {
  index?: GitIndex;
  indexTimeMs?: number;
  /** The files that the index may lack, such as those of submodules. */
  others: TreePath[];
}

/** Without the variables that name another repository or index, as those of a git hook do. */
export function gitEnvironment(): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !/^GIT_(?!CONFIG|EXEC)/.test(name));
  return { ...Object.fromEntries(inherited), GIT_OPTIONAL_LOCKS: "0", GIT_NO_REPLACE_OBJECTS: "1" };
}

const SAFELY = ["-c", "core.fsmonitor=false", "-c", "protocol.allow=never"];

/** Undefined if git is missing, or fails. */
function git(cwd: string, args: string[], input?: string): Promise<Buffer | undefined> {
  return new Promise((done) => {
    const options = { cwd, env: gitEnvironment(), encoding: "buffer", maxBuffer: Infinity, windowsHide: true } as const;
    const { stdin } = execFile(programPath("git"), [...SAFELY, ...args], options, (error, stdout) =>
      done(error ? undefined : stdout),
    );
    stdin?.on("error", () => {}).end(input);
  });
}

export async function headCommit(cwd: string): Promise<string | undefined> {
  return (await git(cwd, ["rev-parse", "--verify", "--quiet", "HEAD"]))?.toString().trim();
}

/** What git tracks below `cwd`. Such files count whatever the ignore rules say. */
export async function readTracked(cwd: string): Promise<Tracked> {
  const ask = ["rev-parse", "--show-object-format", "--show-prefix", "--git-path", "index", "--shared-index-path"];
  const answer = findRepository(cwd) && (await git(cwd, ask));
  if (!answer) return { others: [] };
  const [format, prefix = "", own = "", shared] = answer.toString("latin1").split("\n");
  // Most of a split index is in its shared part. What that says of a file still holds if the file has not changed.
  const path = resolve(cwd, displayPath(shared || own));
  const found = orElse(() => {
    const indexTimeMs = statSync(path).mtimeMs;
    return { indexTimeMs, index: new GitIndex(readFileSync(path), { idBytes: format === "sha256" ? 32 : 20, prefix }) };
  }, undefined);
  const isWhole = found && !shared && !found.index.hidesFiles;
  return { ...found, others: isWhole ? [] : await listFiles(cwd, "--recurse-submodules") };
}

async function listFiles(cwd: string, ...args: string[]): Promise<TreePath[]> {
  return (await git(cwd, ["ls-files", "-z", ...args]))?.toString("latin1").split("\0").slice(0, -1) ?? [];
}

/** For each row, whether its blob is byte for byte what was on disk when git last looked at the file. */
export async function exactRows(cwd: string, { index, indexTimeMs = 0 }: Tracked): Promise<boolean[]> {
  if (!index) return [];
  // From the top, since git before 2.42 misreads attributes below a folder that all patterns share.
  const filtered = git(cwd, ["ls-files", "-z", ":/", ":(top,exclude,attr:!filter !ident !working-tree-encoding)"]);
  // A partial clone lacks the blobs outside its sparse checkout, and git would try to fetch them.
  const ids = index.paths.map((_, row) => (index.describesFile(row) ? index.id(row) : "")).join("\n");
  const sizes = (await git(cwd, ["cat-file", "--buffer", "--batch-check=%(objectsize)"], ids))?.toString().split("\n");
  const skipped = (await filtered)?.toString("latin1").split("\0");
  if (!sizes || !skipped) return [];
  // A blob of another size than its file has had its line ends converted. A file that is as new as the index may have
  // changed again within the same tick of the clock.
  const isExact = index.paths.map(
    (_, row) => sizes[row] === String(index.size(row)) && index.timeMs(row, "ctime") < indexTimeMs,
  );
  for (const row of skipped.flatMap((path) => index.rowOf(path) ?? [])) isExact[row] = false;
  return isExact;
}

/** Leaves out those that the repository no longer has. */
export async function readBlobs(cwd: string, ids: string[]): Promise<Map<string, Buffer>> {
  const blobs = new Map<string, Buffer>();
  const output =
    ids.length > 0 ? await git(cwd, ["cat-file", "--buffer", "--batch"], `${ids.join("\n")}\n`) : undefined;
  for (let at = 0; output && at < output.length; ) {
    const start = output.indexOf("\n", at) + 1;
    const [id = "", type, size] = output.toString("latin1", at, start - 1).split(" ");
    at = type === "blob" ? start + Number(size) + 1 : start;
    if (type === "blob") blobs.set(id, output.subarray(start, at - 1));
  }
  return blobs;
}

/** Applies to `ours` the change from `base` to `theirs`. Undefined if they conflict, or are not text. */
export async function mergeText(ours: Buffer, base: Buffer, theirs: Buffer): Promise<Buffer | undefined> {
  const folder = mkdtempSync(join(tmpdir(), "pinion-merge-"));
  try {
    for (const [name, bytes] of Object.entries({ ours, base, theirs })) writeFileSync(join(folder, name), bytes);
    return await git(folder, ["merge-file", "--stdout", "ours", "base", "theirs"]);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
