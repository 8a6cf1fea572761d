import { readlinkSync } from "node:fs";
import { dirname, relative } from "node:path";
import { pipeline as pipe, Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { extract, type Header, type Pack, pack } from "tar-stream";
import { messageOf, orElse } from "../../base/errors.ts";
import { isWithin, withSlashes } from "../../config/paths.ts";
import { HostError } from "../host/host.ts";
import { openReal } from "./handles.ts";
import { readContent, type WalkedEntry, walk } from "./read.ts";
import { type FileRules, splitPath } from "./rules.ts";
import { assertUploadSize, type Upload } from "./upload.ts";

type Bytes = AsyncIterable<Uint8Array>;
const GZIP_FIRST_BYTES = Buffer.of(0x1f, 0x8b);
const BLOCK_BYTES = 512;

/** A folder's content as a tar archive. Hidden paths, special files and links that lead out of the folder are left out. */
export async function* packFolder(rules: FileRules, real: string): AsyncGenerator<Uint8Array> {
  const archive = pack();
  const fill = async (): Promise<void> => {
    using folder = openReal(real);
    for await (const entry of walk(rules, folder, real))
      if (rules.isVisible(entry.real)) await packEntry(archive, rules, real, entry);
    archive.finalize();
  };
  fill().catch((thrown: Error) => archive.destroy(thrown));
  yield* archive as Bytes;
}

async function packEntry(archive: Pack, rules: FileRules, top: string, entry: WalkedEntry): Promise<void> {
  const { stats } = entry.handle;
  const header = { name: withSlashes(relative(top, entry.real)), mode: stats.mode & 0o777, mtime: stats.mtime };
  const addEmpty = (more: Partial<Header>): Promise<void> =>
    new Promise((resolve, reject) => {
      archive.entry({ ...header, ...more }, (error) => (error ? reject(error) : resolve())).on("error", reject);
    });
  if (stats.isFile()) {
    const sink = archive.entry({ ...header, type: "file", size: stats.size });
    await pipeline(Readable.from(readContent(entry.handle)), sink as unknown as NodeJS.WritableStream);
  } else if (stats.isDirectory()) {
    await addEmpty({ type: "directory", name: `${header.name}/` });
  } else if (stats.isSymbolicLink()) {
    const linkname = orElse(() => portableTarget(rules, top, entry), undefined);
    if (linkname) await addEmpty({ type: "symlink", linkname });
  }
}

/** A target that stays inside wherever the archive is unpacked, if the link has one. */
function portableTarget(rules: FileRules, top: string, { real, place }: WalkedEntry): string | undefined {
  const target = readlinkSync(place);
  if (rules.staysInside(real, target, top)) return target;
  const end = rules.resolve([], real);
  return isWithin(end, top) ? withSlashes(relative(dirname(real), end)) || "." : undefined;
}

/** Adds the entries of a tar archive, which may be gzipped, to an upload. */
export async function unpackArchive(rules: FileRules, upload: Upload, base: string, body: Bytes): Promise<void> {
  const archive = extract();
  const read = { bytes: 0 };
  let entriesEnd = 0;
  // A failure of either end reaches the loop below, through the archive.
  pipe(Readable.from(limited(decompressed(body), read)), archive as unknown as NodeJS.WritableStream, () => {});
  try {
    for await (const entry of archive) {
      await unpackEntry(rules, upload, base, entry.header, entry as Bytes);
      entry.resume();
      entriesEnd = entry.offset + BLOCK_BYTES * (1 + Math.ceil((entry.header.size ?? 0) / BLOCK_BYTES));
    }
    // The reader does not miss the closing block, though nothing else shows a cut between two entries.
    if (read.bytes === entriesEnd) throw new Error("it is empty, or was cut short after an entry.");
  } catch (thrown) {
    if (thrown instanceof HostError || (thrown instanceof Error && "syscall" in thrown)) throw thrown;
    throw new HostError("invalid", `The body is not a whole tar archive: ${messageOf(thrown)}`, { cause: thrown });
  }
}

async function unpackEntry(rules: FileRules, upload: Upload, base: string, header: Header, data: Bytes): Promise<void> {
  const { name, type, mode, linkname } = header;
  assertCanUnpack(header);
  const names = splitPath(name);
  if (type === "directory") return upload.addFolder(rules.resolve(names, base));
  const real = rules.resolveParent(names, base);
  if (type === "file" || type === "contiguous-file")
    return upload.addFile(real, data, { mode: (mode & 0o755) | 0o600, mtime: mtimeOf(header) });
  if (type === "symlink") return upload.addLink(real, linkname ?? "");
  if (type === "link") return upload.addHardLink(real, rules.resolveParent(splitPath(linkname ?? ""), base));
  throw new HostError("invalid", `${rules.show(real)} in the archive is no plain file, folder or link.`);
}

/** The reader ignores a pax header's time, which replaces the plain one. */
function mtimeOf({ mtime, pax }: Header): Header["mtime"] {
  const exact = new Date(Number.parseFloat((pax as { mtime?: string } | null)?.mtime ?? "") * 1000);
  return Number.isNaN(exact.getTime()) ? mtime : exact;
}

/** The reader gives no error for these, but a wrong name or a wrong content. */
function assertCanUnpack({ name, linkname, pax }: Header): void {
  const refuse = (problem: string): never => {
    throw new HostError("invalid", `${JSON.stringify(name.slice(0, 200))} in the archive ${problem}.`);
  };
  if ([name, linkname].some((path) => path?.includes("\ufffd"))) refuse("has a name or a target that is not UTF-8");
  if (Object.keys(pax ?? {}).some((key) => key.startsWith("GNU.sparse.")))
    refuse("is a sparse file. Pack it without --sparse, or with bsdtar's --no-read-sparse");
}

async function* decompressed(body: Bytes): AsyncGenerator<Uint8Array> {
  const chunks = body[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  while (start.length < GZIP_FIRST_BYTES.length) {
    const next = await chunks.next();
    if (next.done) break;
    start = Buffer.concat([start, next.value]);
  }
  async function* whole(): AsyncGenerator<Uint8Array> {
    if (start.length > 0) yield start;
    yield* { [Symbol.asyncIterator]: () => chunks };
  }
  const isGzip = start.subarray(0, GZIP_FIRST_BYTES.length).equals(GZIP_FIRST_BYTES);
  yield* isGzip ? pipe(Readable.from(limited(whole())), createGunzip(), () => {}) : whole();
}

/** Headers and padding count too, or an archive could go on without end and hold no file. */
async function* limited(chunks: Bytes, read = { bytes: 0 }): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) {
    read.bytes += chunk.length;
    assertUploadSize(read.bytes);
    yield chunk;
  }
}
