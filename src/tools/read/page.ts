import { isUtf8 } from "node:buffer";
import { PinionError } from "../../base/errors.ts";
import { MEGABYTE } from "../../base/limits.ts";
import { decodeText } from "../../base/text/decode.ts";
import { asBuffer, type Codec } from "../encoding.ts";
import type { Page } from "../seen/seen-files.ts";
import {
  DEFAULT_MAX_BYTES,
  DEFAULT_MAX_LINES,
  firstBytes,
  formatSize,
  type TruncationResult,
  truncateHead,
  withNotes,
} from "../truncate.ts";

const LINE_FEED = 0x0a;
/** A little over a page, so that a character cut in half is never part of one. */
const WINDOW_BYTES = DEFAULT_MAX_BYTES + 16;
/** The lines that follow a page are counted only this far, so that a huge file answers at once. */
const COUNT_BYTES = 8 * MEGABYTE;
const MAX_SKIPPED_BYTES = 512 * MEGABYTE;

export interface PageRequest {
  offset: number;
  limit: number;
  /** Absent for UTF-8. */
  codec: Codec | undefined;
}

interface Window {
  /** From the start of the first line asked for. */
  bytes: Buffer;
  /** From there to where reading stopped. */
  size: number;
  /** In the file, up to where reading stopped. */
  lines: number;
  reachedEnd: boolean;
}

/** One page of a text, in memory that does not grow with the file. */
export async function readPage(
  chunks: AsyncIterable<Uint8Array>,
  { offset, limit, codec }: PageRequest,
): Promise<{ text: string; truncation?: TruncationResult; shown: Page }> {
  const window = await scan(codec ? toUtf8(chunks, codec) : chunks, offset);
  if (offset > Math.max(1, window.lines)) {
    throw new PinionError(`Offset ${offset} is beyond the end of the file, which has ${window.lines} lines.`);
  }
  const page = truncateHead(decodeText(window.bytes), { maxLines: Math.min(limit, DEFAULT_MAX_LINES) });
  const text = page.firstLineExceedsLimit ? firstBytes(decodeText(window.bytes), DEFAULT_MAX_BYTES) : page.content;
  const last = offset + Math.max(1, page.outputLines) - 1;
  const total = window.reachedEnd ? window.lines : `at least ${window.lines}`;
  const garbled = text.includes("\ufffd") && (codec !== undefined || !isUtf8(withoutCutEnd(window)));
  const notes = [
    page.firstLineExceedsLimit &&
      `Line ${offset} is longer than ${formatSize(DEFAULT_MAX_BYTES)}; this is its start. Use bash for the rest.`,
    page.truncated &&
      (last < window.lines || !window.reachedEnd) &&
      `Showing lines ${offset}-${last} of ${total}. Use offset=${last + 1} to continue.`,
    garbled &&
      `This file is not valid ${codec?.name ?? "UTF-8"}: \ufffd stands for bytes that could not be decoded. ` +
        `Pass its real "encoding" (such as gbk, shift_jis or windows-1252) to read and edit.`,
  ];
  const cutShort = page.truncated && page.outputLines < limit;
  const truncation = { ...page, totalLines: window.lines - offset + 1, totalBytes: window.size };
  const shown = { firstLine: offset, lastLine: last, reachedEnd: window.reachedEnd && last >= window.lines };
  return { shown, text: withNotes(text, notes), truncation: cutShort ? truncation : undefined };
}

async function scan(chunks: AsyncIterable<Uint8Array>, offset: number): Promise<Window> {
  const kept: Buffer[] = [];
  let size = 0;
  let skipped = 0;
  let lineFeeds = 0;
  let inLine = false;
  let reachedEnd = true;
  for await (const bytes of chunks) {
    if (bytes.length === 0) continue;
    if (size > COUNT_BYTES) {
      reachedEnd = false;
      break;
    }
    const chunk = asBuffer(bytes);
    let start = lineFeeds >= offset - 1 ? 0 : chunk.length;
    for (let at = chunk.indexOf(LINE_FEED); at >= 0; at = chunk.indexOf(LINE_FEED, at + 1)) {
      lineFeeds++;
      if (lineFeeds === offset - 1) start = at + 1;
    }
    if (size < WINDOW_BYTES && start < chunk.length) kept.push(chunk.subarray(start));
    size += chunk.length - start;
    skipped += start;
    if (skipped > MAX_SKIPPED_BYTES) {
      throw new PinionError(
        `Line ${offset} is not in the first ${formatSize(MAX_SKIPPED_BYTES)}. Use bash to reach it.`,
      );
    }
    inLine = chunk.at(-1) !== LINE_FEED;
  }
  const bytes = Buffer.concat(kept, Math.min(size, WINDOW_BYTES));
  return { bytes, size, lines: lineFeeds + Number(inLine), reachedEnd };
}

function withoutCutEnd({ bytes, size }: Window): Buffer {
  if (size === bytes.length) return bytes;
  const lastCharacter = bytes.findLastIndex((byte) => (byte & 0xc0) !== 0x80);
  return bytes.subarray(0, Math.max(lastCharacter, DEFAULT_MAX_BYTES));
}

async function* toUtf8(chunks: AsyncIterable<Uint8Array>, codec: Codec): AsyncIterable<Uint8Array> {
  const decoder = codec.decoder();
  for await (const chunk of chunks) yield Buffer.from(decoder.write(asBuffer(chunk)));
  yield Buffer.from(decoder.end() ?? "");
}
