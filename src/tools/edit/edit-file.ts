import { isUtf8 } from "node:buffer";
import { PinionError } from "../../base/errors.ts";
import { MAX_RECORD_BYTES } from "../../base/limits.ts";
import { resolvePath } from "../../config/paths.ts";
import { localWorkspace } from "../../workspace/local/local-workspace.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { type Codec, declaredEncoding, loadCodec, looksBinary } from "../encoding.ts";
import { locateFile, readAll } from "../files.ts";
import type { SeenFiles } from "../seen/seen-files.ts";
import { formatSize } from "../truncate.ts";
import { describeChange } from "./diff.ts";
import { type Edit, planReplacements, type Replacement } from "./match.ts";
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

/** The patch that the edits would make of these bytes. */
export async function previewEdit(
  bytes: Buffer,
  { path, edits, encoding }: { path: string; edits: Edit[]; encoding?: string },
): Promise<string> {
  const { before, after, replacements } = await replaceInBytes(bytes, edits, encoding, path);
  return describeChange(path, before, after, replacements).patch;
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

const NON_ASCII = /\P{ASCII}/u;
const NAME_IT = 'Pass its "encoding", such as gbk, shift_jis or windows-1252 (or utf-8, if it only has stray bytes).';

interface Edited {
  bytes: Buffer;
  before: string;
  after: string;
  replacements: Replacement[];
}

/** Applies edits to a file's bytes. Those outside the matches are copied, never decoded and encoded again. */
async function replaceInBytes(
  bytes: Buffer,
  edits: Edit[],
  encoding: string | undefined,
  path: string,
): Promise<Edited> {
  const declared = declaredEncoding(bytes, encoding);
  if (declared) return replaceEncoded(bytes, edits, await loadCodec(declared), path);
  if (looksBinary(bytes)) {
    throw new PinionError(`${path} is a binary file. Pass "encoding" if it is text such as utf-16le.`);
  }
  if (!isUtf8(bytes)) return replaceAscii(bytes, edits, path);
  const before = bytes.toString();
  const replacements = planReplacements(before, edits, path);
  const after = spliceText(before, replacements);
  return { bytes: Buffer.from(after), before, after, replacements };
}

/** In an unknown encoding only ASCII can be matched and written without a guess. */
function replaceAscii(bytes: Buffer, edits: Edit[], path: string): Edited {
  if (edits.some(({ oldText, newText }) => NON_ASCII.test(oldText + newText))) {
    throw new PinionError(`${path} is not UTF-8, and the edit is not plain ASCII. ${NAME_IT}`);
  }
  const before = asciiOf(bytes);
  const replacements = planReplacements(before, edits, path);
  // In GBK, Big5 and Shift JIS the second byte of a character can look like ASCII.
  if (replacements.some(({ start }) => /\ufffd[0-9@-~]/.test(before.substring(start - 1, start + 1)))) {
    throw new PinionError(`${path} is not UTF-8, and the match may start inside a character. ${NAME_IT}`);
  }
  const edited = spliceBytes(bytes, replacements, (index) => index, Buffer.from);
  return { bytes: edited, before, after: spliceText(before, replacements), replacements };
}

/** One character for each byte. A regular expression would hold all its matches at once. */
function asciiOf(bytes: Buffer): string {
  const units = Buffer.allocUnsafe(2 * bytes.length);
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    units.writeUInt16LE(byte < 0x80 ? byte : 0xfffd, 2 * at);
  }
  return units.toString("utf16le");
}

function replaceEncoded(bytes: Buffer, edits: Edit[], codec: Codec, path: string): Edited {
  const before = codec.decode(bytes);
  const replacements = planReplacements(before, edits, path);
  const after = spliceText(before, replacements);
  const edited = spliceBytes(bytes, replacements, byteOffsets(bytes, codec), codec.encode);
  const losesBytes = replacements.some(({ text }) => text.includes("\ufffd"));
  if (losesBytes || codec.decode(edited) !== after) {
    throw new PinionError(`newText has characters that cannot be stored as ${codec.name}. ${path} is unchanged.`);
  }
  return { bytes: edited, before, after, replacements };
}

/** Turns rising positions in the text into positions in the bytes, by watching how many the decoder has used. */
function byteOffsets(bytes: Buffer, codec: Codec): (index: number) => number {
  const decoder = codec.decoder();
  let used = 0;
  let decoded = 0;
  let latest = "";
  return (index) => {
    while (decoded < index && used < bytes.length) {
      // A byte yields one code unit at most, and a decoder holds back only a few.
      const piece = bytes.subarray(used, used + Math.max(1, index - decoded - 8));
      latest = decoder.write(piece);
      used += piece.length;
      decoded += latest.length;
    }
    // An invalid byte comes out only together with the character after it.
    return decoded > index ? used - codec.encode(latest.slice(index - decoded)).length : used;
  };
}

function spliceBytes(
  bytes: Buffer,
  replacements: Replacement[],
  offsetOf: (index: number) => number,
  encode: (text: string) => Uint8Array,
): Buffer {
  const parts: Uint8Array[] = [];
  let from = 0;
  for (const { start, end, text } of replacements) {
    parts.push(bytes.subarray(from, offsetOf(start)), encode(text));
    from = offsetOf(end);
  }
  return Buffer.concat([...parts, bytes.subarray(from)]);
}

function spliceText(before: string, replacements: Replacement[]): string {
  let after = "";
  let from = 0;
  for (const { start, end, text } of replacements) {
    after += before.slice(from, start) + text;
    from = end;
  }
  return after + before.slice(from);
}
