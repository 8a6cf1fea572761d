// Tells the model at once when its change breaks a file. Text is only parsed: none of the project's code or settings runs.
import { extname } from "node:path";
import { MEGABYTE } from "../../base/limits.ts";
import { clipped } from "../../base/text/format.ts";
import type { Workspace } from "../../workspace/workspace.ts";

const CHECKED_FILE = /\.(?:jsonc?|[cm]?[jt]s|[jt]sx|py[iw]?)$/i;
const MAX_CHECKED_BYTES = 4 * MEGABYTE;
const MAX_CAUSE_LENGTH = 200;

export interface FileChange {
  path: string;
  /** Absent for a new file. */
  before: Buffer | undefined;
  after: Buffer;
}

/** A warning if the change leaves a file unparsable that was not so before. A parser that cannot run has no opinion. */
export async function syntaxWarning(
  change: FileChange,
  workspace: Workspace,
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  const { path, before, after } = change;
  if (!CHECKED_FILE.test(path) || Math.max(after.length, before?.length ?? 0) > MAX_CHECKED_BYTES) return undefined;
  try {
    const { parserFor } = await import("./syntax-parsers.ts");
    const findError = parserFor(extname(path).toLowerCase(), change, workspace, signal);
    const error = await findError(after);
    if (!error || (before && (await findError(before)))) return undefined;
    const cause = clipped(error.cause, MAX_CAUSE_LENGTH);
    return `The file was saved, but it now has a syntax error at line ${error.line}: ${cause}. Fix it.`;
  } catch {
    return undefined;
  }
}
