// Changes as a list with line counts, and as a patch in git's format.
import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import { PinionError } from "../base/errors.ts";
import { MEGABYTE } from "../base/limits.ts";
import { countLines } from "../base/text/line-count.ts";
import { generateHunks } from "../tools/edit/diff.ts";
import { looksBinary } from "../tools/encoding.ts";
import type { ChangeStore } from "./store.ts";
import { type Change, displayPath, type FileChange, type FileVersion, type TreePath } from "./types.ts";

const CONTEXT_LINES = 3;
const MAX_COMPARED_BYTES = 4 * MEGABYTE;
const NOTHING = Buffer.alloc(0);
const BASE85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const BYTES_PER_LINE = 52;
const CHARACTERS_PER_LINE = 67;

export function listChanges(changes: Change[], store: ChangeStore): FileChange[] {
  return ofFiles(changes).map((change) => {
    const [before, after] = contentsOf(change, store);
    const isText = before && after && !looksBinary(before) && !looksBinary(after);
    const [additions = 0, deletions = 0] = isText ? countChangedLines(before, after) : [];
    return { path: displayPath(change.path), kind: kindOf(change), additions, deletions };
  });
}

/** Added and removed. Neither is known for a file that is too large to compare. */
function countChangedLines(before: Buffer, after: Buffer): number[] {
  if (before.length === 0 || after.length === 0)
    return [after, before].map((bytes) => countLines(bytes.toString("latin1")));
  if (isTooLargeToCompare(before, after)) return [];
  const lines = diffLines(before, after, "latin1").split("\n");
  return ["+", "-"].map((sign) => lines.filter((line) => line[0] === sign).length);
}

/** Comparing takes memory for each line, from the first difference to the last. */
function isTooLargeToCompare(before: Buffer, after: Buffer): boolean {
  const [shorter, longer] = [Math.min(before.length, after.length), Math.max(before.length, after.length)];
  if (longer <= MAX_COMPARED_BYTES) return false;
  let head = 0;
  while (head < shorter && before[head] === after[head]) head++;
  let tail = 0;
  while (head + tail < shorter && before[before.length - 1 - tail] === after[after.length - 1 - tail]) tail++;
  return longer - head - tail > MAX_COMPARED_BYTES;
}

/** The patch is UTF-8. A file in any other encoding, or too large to compare, is in it as a binary one. `folder` is put before each path. */
export function toPatch(changes: Change[], store: ChangeStore, folder: TreePath = ""): string {
  // Git knows a file that became a link only as one that went and one that came.
  const split = (change: Change): Change[] =>
    change.before && change.after && change.before.kind !== change.after.kind
      ? [
          { ...change, after: undefined },
          { ...change, before: undefined },
        ]
      : [change];
  // Git refuses a whole patch that names one of its own files.
  const isGitsOwn = ({ path }: Change): boolean => path.split("/").includes(".git");
  return ofFiles(changes)
    .filter((change) => !isGitsOwn(change))
    .flatMap(split)
    .map((change) => filePatch(folder ? { ...change, path: `${folder}/${change.path}` } : change, store))
    .join("");
}

/** As in git, a folder is not listed. */
function ofFiles(changes: Change[]): Change[] {
  const file = (version: FileVersion | undefined): FileVersion | undefined =>
    version?.kind === "folder" ? undefined : version;
  return changes
    .map(({ path, before, after }) => ({ path, before: file(before), after: file(after) }))
    .filter(({ before, after }) => before ?? after);
}

function kindOf({ before, after }: Change): FileChange["kind"] {
  if (!before) return "added";
  return after ? "modified" : "deleted";
}

function contentsOf({ before, after }: Change, store: ChangeStore): (Buffer | undefined)[] {
  return [before, after].map((version) => (version ? store.load(version) : NOTHING));
}

function diffLines(before: Buffer, after: Buffer, encoding: BufferEncoding): string {
  return generateHunks(before.toString(encoding), after.toString(encoding), CONTEXT_LINES);
}

function filePatch(change: Change, store: ChangeStore): string {
  const { path } = change;
  const [oldMode, newMode] = [change.before, change.after].map(gitMode);
  const header = [`diff --git ${quoted("a/", path)} ${quoted("b/", path)}`];
  if (!oldMode) header.push(`new file mode ${newMode}`);
  else if (!newMode) header.push(`deleted file mode ${oldMode}`);
  else if (oldMode !== newMode) header.push(`old mode ${oldMode}`, `new mode ${newMode}`);
  if (change.before?.content === change.after?.content) return header.length > 1 ? `${header.join("\n")}\n` : "";

  const [before, after] = contentsOf(change, store);
  if (!before || !after)
    throw new PinionError(`No patch can be made, because the content of ${displayPath(path)} was too large to keep.`);
  const ids = [oldMode && before, newMode && after].map((bytes) => (bytes ? blobId(bytes) : "0".repeat(40)));
  header.push(`index ${ids.join("..")}${oldMode === newMode ? ` ${oldMode}` : ""}`);
  if (isTooLargeToCompare(before, after) || [before, after].some((bytes) => bytes.includes(0) || !isUtf8(bytes)))
    return `${header.join("\n")}\nGIT binary patch\n${binaryLiteral(after)}${binaryLiteral(before)}`;
  const hunks = diffLines(before, after, "utf8");
  if (hunks)
    header.push(
      `--- ${oldMode ? quoted("a/", path) : "/dev/null"}`,
      `+++ ${newMode ? quoted("b/", path) : "/dev/null"}`,
    );
  return `${header.join("\n")}\n${hunks}`;
}

function gitMode(version: FileVersion | undefined): string | undefined {
  if (version?.kind !== "file") return version && "120000";
  return version.mode & 0o100 ? "100755" : "100644";
}

function quoted(prefix: string, path: TreePath): string {
  if (/^[!#-[\]-~]+$/.test(path)) return prefix + path;
  const octal = (byte: string): string => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `"${prefix}${path.replace(/[^ !#-[\]-~]/g, octal)}"`;
}

function blobId(bytes: Buffer): string {
  return createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
}

/** Each line is a letter for its number of bytes, and then five digits for every four of them. */
function binaryLiteral(bytes: Buffer): string {
  const packed = deflateSync(bytes);
  const padded = Buffer.concat([packed, Buffer.alloc(3)]);
  // A string that grew by each digit would keep the garbage collector busy for seconds.
  const text = Buffer.allocUnsafe(Math.ceil(packed.length / BYTES_PER_LINE) * CHARACTERS_PER_LINE);
  let end = 0;
  for (let start = 0; start < packed.length; start += BYTES_PER_LINE) {
    const length = Math.min(BYTES_PER_LINE, packed.length - start);
    text[end++] = BASE85.charCodeAt(9 + length);
    for (let at = start; at < start + length; at += 4, end += 5)
      for (let place = 4, word = padded.readUInt32BE(at); place >= 0; place--, word = Math.floor(word / 85))
        text[end + place] = BASE85.charCodeAt(word % 85);
    end += text.write("\n", end);
  }
  return `literal ${bytes.length}\n${text.toString("latin1", 0, end)}\n`;
}
