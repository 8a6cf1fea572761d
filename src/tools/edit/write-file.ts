import { isUtf8 } from "node:buffer";
import { dirname } from "node:path";
import { PinionError } from "../../base/errors.ts";
import { MAX_RECORD_BYTES } from "../../base/limits.ts";
import { isUnicode } from "../../base/text/decode.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { declaredEncoding, loadCodec, looksBinary } from "../encoding.ts";
import { readAll } from "../files.ts";
import { resolveLookAlikes, withEscapes } from "../look-alike.ts";
import { type FileState, stateOf } from "../seen/file-state.ts";
import type { SeenFiles } from "../seen/seen-files.ts";
import { withLineEndsOf } from "./match.ts";
import { withFileMutationQueue } from "./mutation-queue.ts";
import { syntaxWarning } from "./syntax-check.ts";

const BOM = "\ufeff";

interface Write {
  path: string;
  content: string;
  workspace: Workspace;
  seen: SeenFiles;
  signal: AbortSignal | undefined;
}

export interface Written {
  size: number;
  /** For the model. */
  notes: (string | undefined)[];
}

/** The caller holds the mutation queue of `path`. */
export async function writeFile(write: Write): Promise<Written> {
  const { workspace, path, seen } = write;
  const old = await load(workspace, path);
  const real = old ? path : await resolveLookAlikes(workspace, path);
  if (real === path) return replace(write, old);
  const replaceLookAlike = async (): Promise<Written> => {
    const lookAlike = await load(workspace, real);
    // The model means a look-alike that it has seen. One that it has not may be another file.
    if (lookAlike && !(await seen.statusOf(lookAlike))) {
      throw new PinionError(
        `Nothing was written: a file with a look-alike name exists, ${withEscapes(real)}. Read it first to replace it, or choose another name.`,
      );
    }
    const { size, notes } = await replace({ ...write, path: real }, lookAlike);
    return { size, notes: [`The real path is ${withEscapes(real)}.`, ...notes] };
  };
  return withFileMutationQueue(real, replaceLookAlike, workspace);
}

async function load(workspace: Workspace, path: string): Promise<FileState | undefined> {
  const info = await workspace.stat(path);
  if (info?.kind !== "file") return undefined;
  if (info.size > MAX_RECORD_BYTES) return stateOf(workspace, { ...info, path });
  const grew = (): Error => new PinionError(`${path} is being written by another program.`);
  return { ...info, path, bytes: await readAll(workspace.read(path), MAX_RECORD_BYTES, grew) };
}

async function replace(
  { workspace, path, content, seen, signal }: Write,
  old: FileState | undefined,
): Promise<Written> {
  const known = old && (await seen.statusOf(old));
  if (old && (known?.isOutdated || seen.isChangeUnread(path)) && !old.bytes.equals(Buffer.from(content))) {
    throw new PinionError(
      `${path} has changed since you last saw it, so nothing was written. Read all of it again, and keep those changes in what you write.`,
    );
  }
  const bytes = old ? await inFormatOf(old, content, known?.encoding) : Buffer.from(content);
  signal?.throwIfAborted();
  await workspace.mkdir(dirname(path));
  await workspace.writeFile(path, bytes);
  seen.wrote(path, bytes, known?.encoding);
  const warning = await syntaxWarning({ path, before: old?.bytes, after: bytes }, workspace, signal);
  return { size: bytes.length, notes: [warning] };
}

/** The content with the old file's line ends, byte order mark and encoding. */
async function inFormatOf({ path, bytes }: FileState, content: string, named: string | undefined): Promise<Buffer> {
  // A model that read a file in the wrong encoding writes U+FFFD back for each character that it could not see.
  if (content.includes("\ufffd") && !isUnicode(bytes)) {
    throw new PinionError(
      `${path} is unchanged: content has \ufffd in place of text that would be lost. Read it with its "encoding", and use edit.`,
    );
  }
  const declared = declaredEncoding(bytes, named);
  if (!declared && looksBinary(bytes)) return Buffer.from(content);
  if (!declared && !isUtf8(bytes) && /\P{ASCII}/u.test(content)) {
    throw new PinionError(
      `${path} is unchanged: it is not UTF-8, and its encoding is not known. Read it with its "encoding" (such as gbk, shift_jis or windows-1252), then write it.`,
    );
  }
  const codec = declared ? await loadCodec(declared) : undefined;
  const text = inStyleOf(codec ? codec.decode(bytes) : bytes.toString(), content);
  if (!codec) return Buffer.from(text);
  const encoded = Buffer.from(codec.encode(text));
  if (codec.decode(encoded) !== text) {
    throw new PinionError(`content has characters that cannot be stored as ${codec.name}. ${path} is unchanged.`);
  }
  return encoded;
}

function inStyleOf(old: string, content: string): string {
  const marked = old.startsWith(BOM) && !content.startsWith(BOM) ? BOM + content : content;
  const mayDiffer = old.includes("\r") || (old.includes("\n") && content.includes("\r\n"));
  return mayDiffer ? withLineEndsOf(old, 0, old.length, { oldText: "", newText: marked }) : marked;
}
