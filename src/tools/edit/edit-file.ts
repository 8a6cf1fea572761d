import { isUtf8 } from "node:buffer";
import { PinionError } from "../../base/errors.ts";
import { MAX_RECORD_BYTES } from "../../base/limits.ts";
import { resolvePath } from "../../config/paths.ts";
import { localWorkspace } from "../../workspace/local/local-workspace.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { locateFile, readAll } from "../files.ts";
import type { SeenFiles } from "../seen/seen-files.ts";
import { formatSize } from "../truncate.ts";
import { replaceInBytes } from "./bytes.ts";
import { describeChange } from "./diff.ts";
import type { Edit } from "./match.ts";
import { withFileMutationQueue } from "./mutation-queue.ts";
import { syntaxWarning } from "./syntax-check.ts";

export interface EditToolDetails {
  /** With line numbers, for display. */
  diff: string;
  /** A unified patch. Empty when the lines that it would hold are over 1 MB. */
  patch: string;
  firstChangedLine?: number;
}

export interface EditOperations {
  readFile(absolutePath: string): Promise<Buffer>;
  writeFile(absolutePath: string, content: string): Promise<void>;
  /** Rejects if the file cannot be read and written. */
  access(absolutePath: string): Promise<void>;
}

export interface EditOutcome {
  details: EditToolDetails;
  warning: string | undefined;
}

interface OpenFile {
  bytes: Buffer;
  save(bytes: Buffer): Promise<void>;
}

/** The caller holds the mutation queue of `path`. */
export async function editFile(
  { path, edits, encoding }: { path: string; edits: Edit[]; encoding?: string },
  cwd: string,
  { operations, workspace = localWorkspace }: { operations?: EditOperations; workspace?: Workspace },
  seen: SeenFiles,
  signal: AbortSignal | undefined,
): Promise<EditOutcome> {
  const absolute = resolvePath(path, cwd);
  const located = operations ? undefined : await locateFile(workspace, path, cwd);
  const found = located?.path ?? absolute;
  const change = async (): Promise<EditOutcome> => {
    const file = await (operations ? openWith(operations, found) : openIn(workspace, found));
    const { bytes, before, after, replacements } = await replaceInBytes(file.bytes, edits, encoding, path);
    if (bytes.equals(file.bytes)) throw new PinionError(`The edits would leave ${path} as it is. Check newText.`);
    const details = describeChange(path, before, after, replacements);
    signal?.throwIfAborted();
    await file.save(bytes);
    if (located) await seen.edited({ ...located, bytes: file.bytes }, bytes, encoding);
    const warning = await syntaxWarning({ path: found, before: file.bytes, after: bytes }, workspace, signal);
    return { details, warning };
  };
  return found === absolute ? change() : withFileMutationQueue(found, change, workspace);
}

async function openIn(workspace: Workspace, path: string): Promise<OpenFile> {
  const tooLarge = (): Error =>
    new PinionError(`${path} is over edit's limit of ${formatSize(MAX_RECORD_BYTES)}. Change it with bash.`);
  return {
    bytes: await readAll(workspace.read(path), MAX_RECORD_BYTES, tooLarge),
    save: (bytes) => workspace.writeFile(path, bytes),
  };
}

async function openWith(operations: EditOperations, path: string): Promise<OpenFile> {
  await operations.access(path);
  return {
    bytes: await operations.readFile(path),
    async save(bytes) {
      if (!isUtf8(bytes)) throw new PinionError(`${path} is not UTF-8, and only UTF-8 can be written here.`);
      await operations.writeFile(path, bytes.toString());
    },
  };
}
