import { rmSync } from "node:fs";
import { join } from "node:path";
import { MEGABYTE } from "../base/limits.ts";
import { appendJsonLine, readJsonLines } from "./location.ts";

const MAX_CONTENT_BYTES = 64 * 1024;
const MAX_TOTAL_BYTES = 4 * MEGABYTE;

type Line = [hash: string, base64: string];

/**
 * The small contents of a run that is under way, or was killed, in one file. A run passes through many versions and keeps
 * few, and making and deleting a file for each would cost more than the edits themselves.
 */
export class RecentContents {
  readonly #path: string;
  #loaded: Map<string, Buffer> | undefined;
  #addedBytes = 0;

  constructor(storeFolder: string) {
    this.#path = join(storeFolder, "recent.jsonl");
  }

  /** By their hash. */
  get contents(): Map<string, Buffer> {
    this.#loaded ??= new Map(
      readJsonLines<Line>(this.#path).map(([hash, text]) => [hash, Buffer.from(text, "base64")]),
    );
    return this.#loaded;
  }

  /** False if there is no room for it. */
  add(hash: string, bytes: Buffer): boolean {
    if (bytes.length > MAX_CONTENT_BYTES || this.#addedBytes > MAX_TOTAL_BYTES) return false;
    const line: Line = [hash, bytes.toString("base64")];
    appendJsonLine(this.#path, line);
    this.contents.set(hash, bytes);
    this.#addedBytes += bytes.length;
    return true;
  }

  clear(): void {
    rmSync(this.#path, { force: true });
    this.#loaded = new Map();
    this.#addedBytes = 0;
  }
}
