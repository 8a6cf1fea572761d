import type { Stats } from "node:fs";
import { join } from "node:path";
import { messageOf, orElse, PinionError } from "../base/errors.ts";
import { NO_HOME } from "../base/home.ts";
import { escapeLineSeparators } from "../base/json/json.ts";
import { encodeMessageJson } from "../base/json/long-text.ts";
import { unwritableAdvice } from "../config/own-folder.ts";
import { isWithin } from "../config/paths.ts";
import type { FileEntry, SessionEntry, SessionHeader } from "./entries.ts";
import { findNamesake } from "./locations.ts";
import { inUse, LogFile } from "./log-file.ts";
import { LineReader, readBody, type SessionFile } from "./session-file.ts";
import type { EarlierEntries, HistoryStore, StoredEntry } from "./store.ts";

/** A fork is written in parts, so that a long session is not held in memory twice more. */
const COPIED_AT_ONCE = 200;

/** A session as a JSONL file. Writes are synchronous, so a kill loses nothing that `append` returned for. */
export class FileStore implements HistoryStore {
  readonly header: SessionHeader;
  readonly path: string;
  readonly persistent: boolean = true;
  readonly earlier: EarlierEntries | undefined;
  /** Where the sessions that follow this one go. */
  private readonly sessionDir: string;
  private readonly reader: LineReader;
  private file: LogFile | undefined;
  private loaded: readonly StoredEntry[];
  private upgraded: Buffer | undefined;
  /** Lines that wait for the conversation to start, so that an unused session leaves no file. */
  private waiting: Buffer[];
  private isClaimed = false;

  /** `existing` is what was read from `path`, if there is a file. */
  constructor(path: string, header: SessionHeader, sessionDir: string, existing?: SessionFile) {
    this.path = path;
    this.header = header;
    this.sessionDir = sessionDir;
    this.reader = existing?.reader ?? new LineReader(path);
    this.file = existing && new LogFile(path, existing.stats, existing.bytes);
    this.loaded = existing?.entries ?? [];
    this.earlier = existing?.earlier;
    this.upgraded = existing?.upgraded;
    this.waiting = existing?.header ? [] : [toLine(header)];
  }

  static start(sessionDir: string, header: SessionHeader, entries: readonly SessionEntry[] = []): FileStore {
    const name = `${header.timestamp.replace(/[:.]/g, "-")}_${header.id}.jsonl`;
    const store = new FileStore(join(sessionDir, name), header, sessionDir);
    store.loaded = entries;
    try {
      for (let at = 0; at < entries.length; at += COPIED_AT_ONCE)
        store.appendAll(entries.slice(at, at + COPIED_AT_ONCE));
    } catch (error) {
      store.file?.remove();
      throw error;
    }
    store.close();
    return store;
  }

  /** Writes a session of `header` and the entries that the file at `source` had when `stats` were taken. Returns its path. */
  static copy(sessionDir: string, header: SessionHeader, source: string, stats: Stats): string {
    const store = FileStore.start(sessionDir, header);
    try {
      store.explained("write", () => {
        store.write(store.waiting);
        readBody(source, stats, (part) => store.file?.append(part));
      });
    } catch (error) {
      store.file?.remove();
      throw error;
    }
    store.close();
    return store.path;
  }

  /** Gives an empty file its header at once, so that whoever opens it next finds the same session. */
  writeHeader(): void {
    // Opening must work without the right to write. The first append tries again, and reports the cause.
    orElse(() => {
      this.write(this.waiting);
      this.waiting = [];
    }, undefined);
    this.close();
  }

  startSession(header: SessionHeader, entries: readonly SessionEntry[]): FileStore {
    return FileStore.start(this.sessionDir, header, entries);
  }

  load(): readonly StoredEntry[] {
    const { loaded } = this;
    this.loaded = [];
    return loaded;
  }

  loadNew(): StoredEntry[] {
    return this.explained("read", () => {
      // Entries cannot be added to a header or an upgrade that exists only here.
      if (this.upgraded || this.waiting.length > 0) this.file?.assertUnchanged();
      const bytes = this.file?.readNew();
      if (!bytes?.length) return [];
      // The new lines may be damaged, and their numbers depend on the earlier ones.
      this.earlier?.load();
      return this.reader.read(bytes);
    });
  }

  /** Without a claim, the lock ends with the write: a program that prepares a file for an agent never closes it. */
  append(entry: SessionEntry): void {
    try {
      this.appendAll([entry]);
    } finally {
      if (!this.isClaimed) this.close();
    }
  }

  flush(): Promise<void> {
    return Promise.resolve();
  }

  async sync(): Promise<void> {
    await this.file?.sync().catch((error: unknown) => {
      throw this.explain("write", error);
    });
  }

  claim(): void {
    this.explained("write", () => this.file?.lock());
    this.isClaimed = true;
  }

  close(): void {
    this.file?.close();
  }

  takeWarnings(): string[] {
    return this.reader.takeWarnings();
  }

  private appendAll(entries: readonly SessionEntry[]): void {
    this.explained("write", () => {
      const lines = this.waiting.concat(entries.map(toLine));
      const isDue = this.file !== undefined || entries.some(startsConversation);
      if (isDue) this.write(lines);
      this.waiting = isDue ? [] : lines;
    });
  }

  private write(lines: Buffer[]): void {
    if (this.upgraded) this.file?.replace(this.upgraded);
    this.upgraded = undefined;
    const bytes = Buffer.concat(this.file?.endsMidLine ? [Buffer.from("\n"), ...lines] : lines);
    if (this.file) this.file.append(bytes);
    else this.file = this.createFile(bytes);
    this.reader.skip(bytes);
  }

  /** Two creators of one id get different file names. Each looks after it has written, so one sees the other. */
  private createFile(bytes: Buffer): LogFile {
    const file = LogFile.create(this.path, bytes);
    const namesake = findNamesake(this.path, this.header);
    if (!namesake) return file;
    file.remove();
    throw inUse(namesake);
  }

  private explained<T>(verb: "read" | "write", action: () => T): T {
    try {
      return action();
    } catch (error) {
      throw this.explain(verb, error);
    }
  }

  private explain(verb: "read" | "write", error: unknown): PinionError {
    if (error instanceof PinionError) return error;
    const advice = isWithin(this.path, NO_HOME)
      ? unwritableAdvice(this.path)
      : "Fix that, or keep sessions elsewhere with --session-dir.";
    const fix = verb === "write" ? ` ${advice}` : "";
    return new PinionError(`Cannot ${verb} the session ${this.path}: ${messageOf(error)}.${fix}`, { cause: error });
  }
}

function toLine(entry: FileEntry): Buffer {
  const prompt = entry.type === "message" && entry.message.role === "user" ? entry.message : undefined;
  return encodeMessageJson(prompt, (replacer) => `${escapeLineSeparators(JSON.stringify(entry, replacer))}\n`);
}

function startsConversation(entry: SessionEntry): boolean {
  return entry.type === "message" && ["user", "assistant", "bashExecution"].includes(entry.message.role);
}
