import { join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { PinionError } from "../../base/errors.ts";
import { selfAndAncestors } from "../../config/paths.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { shellEnv } from "../bash/env.ts";

const COMMON_FLAGS = ["--no-config", "--hidden", "--glob=!.git", "--null", "--path-separator=/"];
const MAX_ERROR_CHARS = 2000;
const MAX_UNSORTED_CHARS = 256 * 1024;
const SEPARATORS = process.platform === "win32" ? /[\\/]/g : /\//g;
const PLAIN_GLOB = /^(?:[\w.*@ -]*\/)*([\w.*-]*(?:\{[\w.-]+(?:,[\w.-]+)+\}[\w.*-]*)?)$/;

export interface Search {
  args: string[];
  cwd: string;
  separator: "\n" | "\0";
  signal: AbortSignal | undefined;
  /** Gets the records in the order of their paths. Returns false once it has seen enough. */
  onRecord(record: string): boolean;
}

/**
 * Runs ripgrep. Returns its error messages if it found something all the same, and throws them if not.
 * ripgrep sorts on one thread only, so it first searches in parallel, and the few records are sorted here. If there are
 * many, it starts again in order, and can then be stopped early.
 */
export async function ripgrep(workspace: Workspace, search: Search): Promise<string | false> {
  // The flag makes .gitignore count outside a repository. Inside one, it would bring in the files above its root too.
  const args = (await isInRepository(workspace, search.cwd)) ? search.args : ["--no-require-git", ...search.args];
  const records: string[] = [];
  let size = 0;
  const collect = (record: string): boolean => {
    records.push(record);
    size += record.length;
    return size <= MAX_UNSORTED_CHARS;
  };
  const problem = await run(workspace, { ...search, args, onRecord: collect });
  if (size > MAX_UNSORTED_CHARS) return run(workspace, { ...search, args: ["--sort=path", ...args] });
  return inPathOrder(records).every(search.onRecord) && problem;
}

async function isInRepository(workspace: Workspace, folder: string): Promise<boolean> {
  const markers = selfAndAncestors(folder).map((each) => workspace.stat(join(each, ".git")).catch(() => {}));
  return (await Promise.all(markers)).some(Boolean);
}

/** As `--sort=path` has them: by name within each folder. The records of one file keep their order. */
function inPathOrder(records: string[]): string[] {
  return records
    .map((record) => ({ record, key: (record.split("\0", 1)[0] ?? "").replace(SEPARATORS, "\0") }))
    .sort((one, other) => Number(one.key > other.key) - Number(one.key < other.key))
    .map(({ record }) => record);
}

async function run(workspace: Workspace, search: Search): Promise<string | false> {
  const { args, cwd, separator, signal, onRecord } = search;
  signal?.throwIfAborted();
  const stop = new AbortController();
  const decoder = new TextDecoder();
  let unfinished = "";
  let errors = "";
  let found = false;
  // A workspace on another machine has its own.
  const program = (await workspace.stat(rgPath).catch(() => true)) ? rgPath : "rg";
  try {
    const handle = await workspace.spawn(program, [...COMMON_FLAGS, ...args], {
      cwd,
      env: shellEnv({ workspace }),
      signal: signal ? AbortSignal.any([signal, stop.signal]) : stop.signal,
      onStdout(data) {
        found = true;
        const records = (unfinished + decoder.decode(data, { stream: true })).split(separator);
        unfinished = records.pop() ?? "";
        if (!stop.signal.aborted && !records.every(onRecord)) stop.abort();
      },
      onStderr(data) {
        errors = (errors + data).slice(0, MAX_ERROR_CHARS);
      },
    });
    const exitCode = await handle.exitCode;
    // One means that nothing matched.
    if (exitCode <= 1 || errors.includes("No files were searched")) return false;
    if (!found) throw new PinionError(`The search failed: ${errors.trim() || `ripgrep exited with code ${exitCode}`}`);
    return `The search is incomplete: ${errors.trim()}`;
  } catch (error) {
    signal?.throwIfAborted();
    if (stop.signal.aborted) return false;
    throw error;
  }
}

/**
 * Flags that spare ripgrep the files whose names cannot match a glob. Only the plain forms, which it reads as
 * `globMatcher` does, are passed on. Unlike `--glob`, a type brings back no ignored file.
 */
export function nameFilter(glob: string): string[] {
  const name = PLAIN_GLOB.exec(glob)?.[1];
  return name && !/\*\*|\.\./.test(name) ? [`--type-add=wanted:${name}`, "--type=wanted"] : [];
}
