import { rgPath } from "@vscode/ripgrep";
import picomatch from "picomatch";
import { PinionError } from "../../base/errors.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { shellEnv } from "../bash/env.ts";

const COMMON_FLAGS = ["--no-config", "--hidden", "--no-require-git", "--glob=!.git", "--sort=path", "--null"];
const MAX_ERROR_CHARS = 2000;

export interface Search {
  args: string[];
  cwd: string;
  separator: "\n" | "\0";
  signal: AbortSignal | undefined;
  /** Returns false once it has seen enough. */
  onRecord(record: string): boolean;
}

/** Runs ripgrep. Returns its error messages if it found something all the same, and throws them if not. */
export async function ripgrep(workspace: Workspace, search: Search): Promise<string | false> {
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
 * Tests relative paths against a glob, which may match at any depth unless it starts with `./` or `/`. ripgrep's own
 * `--glob` would bring back ignored files.
 */
export function globMatcher(glob: string, root: string): (path: string) => boolean {
  if (glob.startsWith("!")) {
    const excluded = globMatcher(`${glob.slice(1)}{,/**}`, root);
    return (path) => !excluded(path);
  }
  const anchor = [`${root}/`, "./", "/"].find((prefix) => glob.startsWith(prefix));
  const matches = picomatch(anchor ? glob.slice(anchor.length) : `**/${glob}`, { dot: true });
  return (path) => matches(path);
}
