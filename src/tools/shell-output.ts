import { TextDecoder } from "node:util";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { messageOf } from "../base/errors.ts";
import { MAX_SPILL_BYTES } from "../base/limits.ts";
import { countLineFeeds } from "../base/line-count.ts";
import {
  DEFAULT_MAX_BYTES,
  DEFAULT_MAX_LINES,
  firstBytes,
  formatSize,
  lastBytes,
  type TruncationResult,
  truncateTail,
} from "./truncate.ts";
import type { SpillFile, Workspace } from "./workspace.ts";

/** How much of each end of the output programs get. */
const END_BYTES = 512 * 1024;

/** Collects a command's output in bounded memory. Once that outgrows a page, it also goes to a spill file. */
export class ShellOutput {
  fullOutputPath: string | undefined;
  /** Why the spill file is missing or incomplete. */
  fullOutputError: string | undefined;
  /** Some bytes were not UTF-8. */
  garbled = false;

  readonly #workspace: Workspace;
  #decoder: TextDecoder | undefined;
  #head = "";
  #tail = "";
  #bytes = 0;
  #lineFeeds = 0;
  #inLine = false;
  #unsaved: Buffer[] = [];
  #spill: SpillFile | undefined;
  #spillRoom = MAX_SPILL_BYTES;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  /** Returns the text that these bytes complete. */
  add(data: Buffer): string {
    this.#decoder ??= new TextDecoder(getBOMEncoding(data) ?? "utf-8");
    const text = this.#decoder.decode(data, { stream: true });
    this.garbled ||= text.includes("\ufffd") && !data.includes("\ufffd");
    if (!this.fullOutputError) this.#unsaved.push(data);
    return this.#keep(text);
  }

  end(): string {
    const text = this.#keep(this.#decoder?.decode() ?? "");
    this.#spill?.close();
    return text;
  }

  /** The last page, which is what the model reads. */
  page(): TruncationResult {
    const recent = this.#tail.slice(-2 * DEFAULT_MAX_BYTES);
    return { ...truncateTail(recent), totalLines: this.#lines, totalBytes: this.#bytes };
  }

  /** All of it, or both ends. */
  excerpt(): { output: string; truncated: boolean } {
    if (this.#bytes <= 2 * END_BYTES) return { output: this.#tail, truncated: false };
    const omitted = `\n[${formatSize(this.#bytes - 2 * END_BYTES)} omitted]\n`;
    return { output: firstBytes(this.#head, END_BYTES) + omitted + lastBytes(this.#tail, END_BYTES), truncated: true };
  }

  get #lines(): number {
    return this.#lineFeeds + Number(this.#inLine);
  }

  #keep(text: string): string {
    if (this.#head.length <= END_BYTES) this.#head += text;
    this.#tail += text;
    if (this.#tail.length > 4 * END_BYTES) this.#tail = this.#tail.slice(-END_BYTES - 1);
    this.#bytes += Buffer.byteLength(text);
    this.#lineFeeds += countLineFeeds(text);
    if (text) this.#inLine = !text.endsWith("\n");
    if (this.#bytes > DEFAULT_MAX_BYTES || this.#lines > DEFAULT_MAX_LINES) this.#save();
    return text;
  }

  #save(): void {
    if (this.fullOutputError) return;
    const data = Buffer.concat(this.#unsaved.splice(0));
    try {
      this.#spill ??= this.#workspace.createSpillFile();
      this.fullOutputPath = this.#spill.path;
      let end = Math.min(data.length, this.#spillRoom);
      while (end > 0 && ((data[end] ?? 0) & 0xc0) === 0x80) end--;
      this.#spill.append(data.subarray(0, end));
      this.#spillRoom -= end;
      if (end < data.length) this.fullOutputError = `only the first ${formatSize(MAX_SPILL_BYTES)} were saved`;
    } catch (error) {
      this.fullOutputError = messageOf(error);
    }
  }
}
