// All that tracking asks of git. None of it writes to the repository, or runs a filter, hook or monitor of the user's.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { programPath } from "../base/programs.ts";
import { findRepository } from "../resources/git-repository.ts";
import type { TreePath } from "./types.ts";

const INDEX_ENTRY = /^\d+ ([\da-f]+) 0\t([^\0]+)\0 {2}ctime: (\d+):(\d+)\n.*\n.*\n.*\n {2}size: (\d+)\tflags: 0$/gm;

/** A file's content as the repository has it, and when the file had that content. */
export interface IndexedBlob {
  path: TreePath;
  id: string;
  size: number;
  ctimeMs: number;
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

/** For long input and output, through files in `scratch`. A pipe would stall git whenever this process is busy. */
async function gitThroughFiles(cwd: string, args: string[], scratch: string, input = ""): Promise<string> {
  const [inPath, outPath] = [join(scratch, "git-input"), join(scratch, "git-output")];
  writeFileSync(inPath, input, { mode: 0o600 });
  const stdio = [openSync(inPath, "r"), openSync(outPath, "w", 0o600)];
  try {
    const options = { cwd, env: gitEnvironment(), windowsHide: true };
    const child = spawn(programPath("git"), [...SAFELY, ...args], { ...options, stdio: [...stdio, "ignore"] });
    const [code] = await once(child, "exit").catch(() => []);
    return code === 0 ? readFileSync(outPath, "latin1") : "";
  } finally {
    for (const fd of stdio) closeSync(fd);
    for (const path of [inPath, outPath]) rmSync(path, { force: true });
  }
}

export async function headCommit(cwd: string): Promise<string | undefined> {
  return (await git(cwd, ["rev-parse", "--verify", "--quiet", "HEAD"]))?.toString().trim();
}

/** The files that git tracks, also in submodules, which count whatever the ignore rules say. */
export async function trackedFiles(cwd: string): Promise<TreePath[]> {
  if (!findRepository(cwd)) return [];
  return (
    (await git(cwd, ["ls-files", "-z", "--recurse-submodules"]))?.toString("latin1").split("\0").slice(0, -1) ?? []
  );
}

/** The files whose blobs are byte for byte what was on disk when git last looked at them. */
export async function indexedBlobs(cwd: string, scratch: string): Promise<IndexedBlob[]> {
  const unfiltered = ":(attr:!filter !ident !working-tree-encoding)";
  const [listing, indexPath] = await Promise.all([
    gitThroughFiles(cwd, ["ls-files", "-z", "--stage", "--debug", "--", unfiltered], scratch),
    git(cwd, ["rev-parse", "--git-path", "index"]),
  ]);
  const indexTime = statSync(resolve(cwd, String(indexPath).trim()), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const blobs = Array.from(listing.matchAll(INDEX_ENTRY), ([, id = "", path = "", seconds, nanoseconds, size]) => ({
    path,
    id,
    size: Number(size),
    ctimeMs: Number(seconds) * 1000 + Number(nanoseconds) / 1e6,
  }));
  // A blob of another size than its file has had its line ends converted.
  const askSizes = ["cat-file", "--buffer", "--batch-check=%(objectsize)"];
  const sizes = (await gitThroughFiles(cwd, askSizes, scratch, blobs.map(({ id }) => id).join("\n"))).split("\n");
  // A file that is as new as the index may have changed again within the same tick of the clock.
  return blobs.filter(({ size, ctimeMs }, at) => sizes[at] === String(size) && ctimeMs < indexTime);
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
