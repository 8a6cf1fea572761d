import { resolve } from "node:path";
import { UsageError } from "../base/errors.ts";
import { copyBranch } from "./branch-copy.ts";
import type { FileEntry, NewSessionOptions, SessionInfo, SessionListProgress } from "./entries.ts";
import { FileStore } from "./file-store.ts";
import { assertReadableVersion, createHeader } from "./header.ts";
import { listSessions } from "./listing.ts";
import { allSessionPaths, findById, getDefaultSessionDir, sessionsOf } from "./locations.ts";
import { MemoryStore } from "./memory-store.ts";
import { migrateSessionEntries } from "./migration.ts";
import { readSessionFile } from "./session-file.ts";
import { SessionWriter } from "./session-writer.ts";
import type { HistoryStore } from "./store.ts";
import { EntryTree } from "./tree.ts";

export { sessionEntryToContextMessages } from "./entry-messages.ts";
export { parseSessionEntries } from "./entry-shape.ts";
export { assertValidSessionId } from "./header.ts";
export { type FoundSession, findSession, getDefaultSessionDir } from "./locations.ts";
export { migrateSessionEntries } from "./migration.ts";
export {
  buildContextEntries,
  buildSessionContext,
  buildSessionProjection,
  getLatestCompactionEntry,
} from "./projection.ts";

export type ReadonlySessionManager = Pick<
  SessionManager,
  | "getCwd"
  | "getSessionDir"
  | "getSessionId"
  | "getSessionFile"
  | "getLeafId"
  | "getLeafEntry"
  | "getEntry"
  | "getLabel"
  | "getBranch"
  | "buildContextEntries"
  | "buildSessionProjection"
  | "getHeader"
  | "getEntries"
  | "getTree"
  | "getSessionName"
>;

/** One conversation, as a tree of entries that only grows. This part opens, starts and replaces sessions. */
export class SessionManager extends SessionWriter {
  private readonly cwd: string;
  /** Empty when the store is not a file. */
  private sessionDir: string;

  private constructor(store: HistoryStore, cwd: string, sessionDir: string = "") {
    super(store);
    this.cwd = resolve(cwd);
    this.sessionDir = sessionDir;
  }

  static create(cwd: string, sessionDir?: string, options?: NewSessionOptions): SessionManager {
    const dir = chooseDir(cwd, sessionDir);
    return new SessionManager(FileStore.start(dir, createHeader(resolve(cwd), options)), cwd, dir);
  }

  /** A missing or empty file starts a session at that path. `sessionDir` is for the sessions that follow this one. */
  static open(path: string, sessionDir?: string, cwdOverride?: string): SessionManager {
    const file = readSessionFile(resolve(path), "end");
    const cwd = resolve(cwdOverride ?? file?.header?.cwd ?? "");
    const dir = chooseDir(cwd, sessionDir);
    return new SessionManager(new FileStore(resolve(path), file?.header ?? createHeader(cwd), dir, file), cwd, dir);
  }

  /** The session of `cwd` that was written last, or a new one. */
  static continueRecent(cwd: string, sessionDir?: string): SessionManager {
    const [recent] = sessionsOf(cwd, sessionDir);
    return recent ? SessionManager.open(recent.path, sessionDir, cwd) : SessionManager.create(cwd, sessionDir);
  }

  /** A new session in `targetCwd` with all of the source's entries. The source is only read. */
  static forkFrom(
    sourcePath: string,
    targetCwd: string,
    sessionDir?: string,
    options?: NewSessionOptions,
  ): SessionManager {
    const parentSession = resolve(sourcePath);
    const source = readSessionFile(parentSession, "end");
    if (!source?.header) throw new UsageError(`Cannot fork ${parentSession}: it is ${source ? "empty" : "not there"}.`);
    const dir = chooseDir(targetCwd, sessionDir);
    const header = createHeader(resolve(targetCwd), { ...options, parentSession });
    if (source.earlier) {
      // A long session is copied unread, and then opens from its end as the source would.
      const fork = SessionManager.open(FileStore.copy(dir, header, parentSession, source.stats), dir);
      fork.claim();
      return fork;
    }
    const fork = new SessionManager(
      FileStore.start(dir, header, new EntryTree(source.entries).entries()),
      targetCwd,
      dir,
    );
    fork.inheritedWarnings.push(...source.reader.takeWarnings());
    return fork;
  }

  static inMemory(cwd: string = process.cwd(), options?: NewSessionOptions, entries: FileEntry[] = []): SessionManager {
    migrateSessionEntries(entries);
    const header = entries.find((entry) => entry.type === "session") ?? createHeader(resolve(cwd), options);
    const body = entries.filter((entry) => entry.type !== "session");
    return SessionManager.fromStore(new MemoryStore(header, body), cwd);
  }

  /** A session in a store of the host's own. */
  static fromStore(store: HistoryStore, cwd: string = store.header.cwd): SessionManager {
    assertReadableVersion(store.header, `Session ${store.header.id}`);
    return new SessionManager(store, cwd);
  }

  static findById(cwd: string, id: string, sessionDir?: string): string | undefined {
    return findById(cwd, id, sessionDir);
  }

  static async list(
    cwd: string,
    sessionDir?: string,
    onProgress?: SessionListProgress,
    signal?: AbortSignal,
  ): Promise<SessionInfo[]> {
    const paths = Array.from(sessionsOf(cwd, sessionDir), ({ path }) => path);
    return listSessions(paths, onProgress, signal);
  }

  static listAll(onProgress?: SessionListProgress, signal?: AbortSignal): Promise<SessionInfo[]>;
  static listAll(sessionDir?: string, onProgress?: SessionListProgress, signal?: AbortSignal): Promise<SessionInfo[]>;
  static async listAll(...args: (string | SessionListProgress | AbortSignal | undefined)[]): Promise<SessionInfo[]> {
    const sessionDir = args.find((arg) => typeof arg === "string");
    const onProgress = args.find((arg) => typeof arg === "function");
    const signal = args.find((arg) => typeof arg === "object");
    return listSessions(allSessionPaths(sessionDir), onProgress, signal);
  }

  getCwd(): string {
    return this.cwd;
  }

  /** Where new sessions and forks go. */
  getSessionDir(): string {
    return this.sessionDir;
  }

  getCustomSessionDir(): string | undefined {
    return this.usesDefaultSessionDir() ? undefined : this.sessionDir;
  }

  usesDefaultSessionDir(): boolean {
    return !this.sessionDir || this.sessionDir === getDefaultSessionDir(this.cwd);
  }

  /** Leaves this session for the one in a file. */
  setSessionFile(sessionFile: string): void {
    const opened = SessionManager.open(sessionFile, this.sessionDir, this.cwd);
    this.switchTo(opened.store, opened.tree);
    this.sessionDir = opened.sessionDir;
  }

  /** Leaves this session for an empty one, and returns its file. */
  newSession(options?: NewSessionOptions): string | undefined {
    return this.switchTo(this.store.startSession(createHeader(this.cwd, options), []));
  }

  /** Leaves this session for a new one that holds the path to `leafId`, and returns its file. */
  createBranchedSession(leafId: string): string | undefined {
    this.requireEntry(leafId);
    const header = createHeader(this.cwd, { parentSession: this.store.path });
    return this.switchTo(this.store.startSession(header, copyBranch(this.tree, leafId)));
  }

  /** A new session in the same kind of store, which holds the path to `leafId`. This one stays as it is. */
  branchOff(leafId: string | null, options?: NewSessionOptions): SessionManager {
    const entries = leafId === null ? [] : copyBranch(this.tree, this.requireEntry(leafId).id);
    return new SessionManager(
      this.store.startSession(createHeader(this.cwd, options), entries),
      this.cwd,
      this.sessionDir,
    );
  }

  /** A copy of another session, whole, in the same kind of store as this one. */
  copyOf(source: SessionManager): SessionManager {
    const header = createHeader(source.cwd, { parentSession: source.getSessionFile() });
    return new SessionManager(this.store.startSession(header, source.getEntries()), source.cwd, this.sessionDir);
  }

  private switchTo(
    store: HistoryStore,
    tree: EntryTree = new EntryTree(store.load(), store.earlier),
  ): string | undefined {
    this.inheritedWarnings = this.takeWarnings();
    this.close();
    this.store = store;
    this.tree = tree;
    this.leafId = tree.tip();
    return store.path;
  }
}

function chooseDir(cwd: string, sessionDir: string | undefined): string {
  return sessionDir ? resolve(sessionDir) : getDefaultSessionDir(cwd);
}
