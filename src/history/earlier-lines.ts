import type { Stats } from "node:fs";
import { codeOf, messageOf, PinionError } from "../base/errors.ts";
import { MEGABYTE } from "../base/limits.ts";
import { readInto, readRange, withFile } from "./file-bytes.ts";
import type { LineReader } from "./line-reader.ts";
import type { EarlierEntries, StoredEntry } from "./store.ts";

/** What every resumed session asks about. A search for these bytes is far quicker than reading lines. */
const MARKS: ReadonlyMap<string, string> = new Map([
  ["thinking_level_change", '_level_change"'],
  ["session_info", '_info"'],
]);
const CHUNK_BYTES = MEGABYTE / 4;
const OVERLAP_BYTES = 32;

/** The first `size` bytes of a long file, which stay on disk until something asks for them. */
export class EarlierLines implements EarlierEntries {
  private readonly path: string;
  private readonly inode: number;
  private readonly size: number;
  private readonly reader: LineReader;
  private entries: StoredEntry[] | undefined;
  private isMarked: boolean | undefined;

  constructor(path: string, stats: Stats, size: number, reader: LineReader) {
    this.path = path;
    this.inode = stats.ino;
    this.size = size;
    this.reader = reader;
  }

  load(): StoredEntry[] {
    this.entries ??= this.reader.readEarlier(this.reopen((descriptor) => readRange(descriptor, 0, this.size)));
    return this.entries;
  }

  mayHold(type: string): boolean {
    if (!MARKS.has(type)) return true;
    this.isMarked ??= this.reopen((descriptor) => this.findMark(descriptor));
    return this.isMarked;
  }

  private findMark(descriptor: number): boolean {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES + OVERLAP_BYTES);
    for (let start = 0; start < this.size; start += CHUNK_BYTES) {
      const chunk = readInto(descriptor, buffer.subarray(0, this.size - start), start);
      for (const mark of MARKS.values()) if (chunk.includes(mark)) return true;
    }
    return false;
  }

  private reopen<T>(use: (descriptor: number) => T): T {
    try {
      return withFile(this.path, (descriptor, { ino, size }) => {
        if (ino !== this.inode || size < this.size) throw new Error("another program replaced it");
        return use(descriptor);
      });
    } catch (error) {
      const cause = codeOf(error) === "ENOENT" ? "it was deleted or moved" : messageOf(error);
      throw new PinionError(`Cannot read the older entries of ${this.path}: ${cause}. Open the session again.`);
    }
  }
}
