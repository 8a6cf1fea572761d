import { isUtf8 } from "node:buffer";
import { tryParseObject } from "../base/json/json.ts";
import { MEGABYTE } from "../base/limits.ts";
import type { SessionEntry } from "./entries.ts";
import { ENTRY_TYPES, misspelling, toEntry } from "./entry-shape.ts";
import type { StoredEntry } from "./store.ts";

export const LINE_FEED = 0x0a;
const CLOSING_BRACE = 0x7d;
/** This much of a file's end is parsed at once, and the rest on demand. */
export const EAGER_BYTES: number = 2 * MEGABYTE;
const MAX_WARNINGS = 20;

const LINKS = /^\{"type":"(\w+)","id":"([\w-]+)","parentId":(?:null|"([\w-]+)")/;
const LINKS_BYTES = 140;

/** An entry's place in the tree, from the first bytes of its line. */
export function peekLinks(
  bytes: Buffer,
  start: number,
  end: number,
): Pick<StoredEntry, "type" | "id" | "parentId"> | undefined {
  const match = LINKS.exec(bytes.toString("latin1", start, Math.min(end, start + LINKS_BYTES)));
  return match?.[1] && match[2] ? { type: match[1], id: match[2], parentId: match[3] ?? null } : undefined;
}

/** Where the line after the header starts. */
export function bodyStart(bytes: Buffer): number {
  return bytes.indexOf(LINE_FEED, bytes.indexOf("{")) + 1 || bytes.length;
}

/** Turns the successive pieces of one file into entries, and notes the lines that are damaged. */
export class LineReader {
  private readonly path: string;
  private readonly problems = new Map<number, string>();
  private readonly reported = new Set<number>();
  private lineNumber = 1;
  /** A last line that is not whole. Another program may still be writing it. */
  private unfinished: Buffer = Buffer.alloc(0);

  constructor(path: string) {
    this.path = path;
  }

  /** Passes over bytes that need no reading: the header, and what this process wrote. */
  skip(bytes: Buffer): void {
    this.unfinished = Buffer.alloc(0);
    for (let at = bytes.indexOf(LINE_FEED); at >= 0; at = bytes.indexOf(LINE_FEED, at + 1)) this.lineNumber++;
  }

  read(piece: Buffer): StoredEntry[] {
    const bytes = this.unfinished.length > 0 ? Buffer.concat([this.unfinished, piece]) : piece;
    this.unfinished = Buffer.alloc(0);
    const entries: StoredEntry[] = [];
    for (let start = 0; start < bytes.length; ) {
      const lineFeed = bytes.indexOf(LINE_FEED, start);
      const end = lineFeed < 0 ? bytes.length : lineFeed;
      const entry = this.readLine(bytes, start, end);
      if (entry) entries.push(entry);
      if (lineFeed >= 0) this.lineNumber++;
      else if (!tryParseObject(bytes.toString("utf8", start))) this.unfinished = Buffer.from(bytes.subarray(start));
      start = end + 1;
    }
    return entries;
  }

  /** Reads the start of the file, after its end was read first. Only then are line numbers right. */
  readEarlier(bytes: Buffer): StoredEntry[] {
    const { lineNumber, unfinished } = this;
    this.lineNumber = 1;
    const body = bodyStart(bytes);
    this.skip(bytes.subarray(0, body));
    const entries = this.read(bytes.subarray(body));
    this.lineNumber += lineNumber - 1;
    this.unfinished = unfinished;
    return entries;
  }

  private warn(lineNumber: number, problem: string): void {
    if (!this.reported.has(lineNumber)) this.problems.set(lineNumber, problem);
  }

  takeWarnings(): string[] {
    const problems = [...this.problems].sort(([a], [b]) => a - b);
    this.problems.clear();
    for (const [lineNumber] of problems) this.reported.add(lineNumber);
    const warnings = problems.slice(0, MAX_WARNINGS).map(([line, problem]) => `${this.path}: line ${line} ${problem}`);
    const more = problems.length - warnings.length;
    return more > 0 ? [...warnings, `${this.path}: ${more} more lines are damaged.`] : warnings;
  }

  private readLine(bytes: Buffer, start: number, end: number): StoredEntry | undefined {
    const { lineNumber } = this;
    const links = peekLinks(bytes, start, end);
    if (!links) return this.parse(bytes.subarray(start, end), lineNumber);
    let unread: Buffer | undefined = bytes;
    let entry: SessionEntry | undefined;
    const read = (): SessionEntry | undefined => {
      if (unread) entry = this.parse(unread.subarray(start, end), lineNumber);
      unread = undefined;
      return entry;
    };
    const looksWhole = bytes[end - 1] === CLOSING_BRACE || bytes[end - 2] === CLOSING_BRACE;
    if (!looksWhole || !ENTRY_TYPES.has(links.type) || bytes.length - end < EAGER_BYTES) read();
    // A damaged line keeps its links, which show exactly where its children belong.
    return { type: links.type, id: links.id, parentId: links.parentId, read };
  }

  private parse(line: Buffer, lineNumber: number): SessionEntry | undefined {
    const text = line.toString().trim();
    if (!text) return undefined;
    const entry = toEntry(tryParseObject(text));
    if (!entry) this.warn(lineNumber, "is damaged and was skipped.");
    else if (!isUtf8(line)) this.warn(lineNumber, "has bytes that are not UTF-8, which were read as U+FFFD.");
    const typo = entry && misspelling(entry);
    if (typo) this.warn(lineNumber, typo);
    return entry;
  }
}
