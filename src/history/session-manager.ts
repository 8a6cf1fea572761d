import { resolve } from "node:path";
import type { AgentMessage } from "../agent/messages.ts";
import { getCurrentSystemMessage } from "../ai/transcript.ts";
import type { Usage } from "../ai/types/messages.ts";
import { UsageError } from "../base/errors.ts";
import { resolvePath } from "../config/paths.ts";
import type {
  ContextEditEntry,
  CustomMessageEntry,
  FileEntry,
  NewSessionOptions,
  SessionContext,
  SessionEntry,
  SessionEntryBase,
  SessionHeader,
  SessionInfo,
  SessionListProgress,
  SessionProjection,
  SessionTreeNode,
  UsageEntry,
} from "./entries.ts";
import { FileStore } from "./file-store.ts";
import { assertReadableVersion, createHeader } from "./header.ts";
import { listSessions } from "./listing.ts";
import { allSessionPaths, findById, getDefaultSessionDir, sessionPlace, sessionsOf } from "./locations.ts";
import { MemoryStore } from "./memory-store.ts";
import { withContent } from "./messages.ts";
import { migrateSessionEntries } from "./migration.ts";
import { fitReplacement, isEditable, project, selectContext, toContext } from "./projection.ts";
import { readSessionFile } from "./session-file.ts";
import type { HistoryStore } from "./store.ts";
import { EntryTree } from "./tree.ts";

export { parseSessionEntries } from "./entry-shape.ts";
export { assertValidSessionId } from "./header.ts";
export { type FoundSession, findSession, getDefaultSessionDir } from "./locations.ts";
export { migrateSessionEntries } from "./migration.ts";
export {
  buildContextEntries,
  buildSessionContext,
  buildSessionProjection,
  getLatestCompactionEntry,
  sessionEntryToContextMessages,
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

type Body<Entry = SessionEntry> = Entry extends SessionEntry ? Omit<Entry, "id" | "parentId" | "timestamp"> : never;

/**
 * One conversation, as a tree of entries that only grows. The leaf is the entry that the next one will follow. A
 * `HistoryStore` keeps the entries, an `EntryTree` indexes them, and `projection.ts` makes the model's context of them.
 */
export class SessionManager {
  /** @internal The session that this process made this one from. Unlike `parentSession`, no file can claim it. */
  origin: { header: SessionHeader; path: string | undefined } | undefined;
  private store: HistoryStore;
  private tree: EntryTree;
  private leafId: string | null;
  private isClaimed = false;
  /** About a session that this one came from. */
  private inheritedWarnings: string[] = [];
  private readonly cwd: string;
  /** Empty when the store is not a file. */
  private sessionDir: string;

  private constructor(store: HistoryStore, cwd: string, sessionDir: string = "") {
    this.store = store;
    this.tree = new EntryTree(store.load(), store.earlier);
    this.leafId = this.tree.tip();
    this.cwd = resolve(cwd);
    this.sessionDir = sessionDir;
  }

  static create(cwd: string, sessionDir?: string, options?: NewSessionOptions): SessionManager {
    const dir = chooseDir(cwd, sessionDir);
    return new SessionManager(FileStore.start(dir, createHeader(resolve(cwd), options)), cwd, dir);
  }

  /** A missing or empty file starts a session at that path. `sessionDir` is for the sessions that follow this one. */
  static open(path: string, sessionDir?: string, cwdOverride?: string): SessionManager {
    const absolute = resolvePath(path, ".");
    const file = readSessionFile(absolute, "end");
    const cwd = resolve(cwdOverride ?? file?.header?.cwd ?? "");
    const dir = chooseDir(cwd, sessionDir);
    const store = new FileStore(absolute, file?.header ?? createHeader(cwd), dir, file);
    if (file && !file.header) store.writeHeader();
    return new SessionManager(store, cwd, dir);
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
    const parentSession = resolvePath(sourcePath, ".");
    const source = readSessionFile(parentSession, "end");
    if (!source?.header) throw new UsageError(`Cannot fork ${parentSession}: it is ${source ? "empty" : "not there"}.`);
    const dir = chooseDir(targetCwd, sessionDir);
    const header = createHeader(resolve(targetCwd), { ...options, parentSession });
    const origin = { header: source.header, path: parentSession };
    if (source.earlier) {
      // A long session is copied unread, and then opens from its end as the source would.
      const fork = SessionManager.open(FileStore.copy(dir, header, parentSession, source.stats), dir);
      fork.origin = origin;
      return fork;
    }
    const fork = new SessionManager(
      FileStore.start(dir, header, new EntryTree(source.entries).entries()),
      targetCwd,
      dir,
    );
    fork.origin = origin;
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
    const { paths, owns } = sessionPlace(cwd, sessionDir);
    return listSessions(paths(), { owns, onProgress, signal });
  }

  static listAll(onProgress?: SessionListProgress, signal?: AbortSignal): Promise<SessionInfo[]>;
  static listAll(sessionDir?: string, onProgress?: SessionListProgress, signal?: AbortSignal): Promise<SessionInfo[]>;
  static async listAll(...args: (string | SessionListProgress | AbortSignal | undefined)[]): Promise<SessionInfo[]> {
    const sessionDir = args.find((arg) => typeof arg === "string");
    const onProgress = args.find((arg) => typeof arg === "function");
    const signal = args.find((arg) => typeof arg === "object");
    return listSessions(allSessionPaths(sessionDir), { onProgress, signal });
  }

  // Reading.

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

  getHeader(): SessionHeader {
    return this.store.header;
  }

  getSessionId(): string {
    return this.store.header.id;
  }

  /** A new session has its path before it has a file. */
  getSessionFile(): string | undefined {
    return this.store.path;
  }

  isPersisted(): boolean {
    return this.store.persistent;
  }

  getSessionName(): string | undefined {
    return this.tree.name();
  }

  getLeafId(): string | null {
    return this.leafId;
  }

  getLeafEntry(): SessionEntry | undefined {
    return this.leafId === null ? undefined : this.tree.get(this.leafId);
  }

  getEntry(id: string): SessionEntry | undefined {
    return this.tree.get(id);
  }

  getLabel(id: string): string | undefined {
    return this.tree.label(id)?.label;
  }

  getChildren(parentId: string): SessionEntry[] {
    return this.tree.entries().filter((entry) => entry.parentId === parentId);
  }

  /** The entries of all branches, in the order in which they were appended. */
  getEntries(): SessionEntry[] {
    return this.tree.entries();
  }

  getEntryCount(): number {
    return this.tree.count();
  }

  getTree(): SessionTreeNode[] {
    return this.tree.roots();
  }

  /** Every entry from the root to `fromId` or the leaf, compacted ones included. */
  getBranch(fromId?: string): SessionEntry[] {
    return this.tree.path(fromId ?? this.leafId);
  }

  /** The newest entry of a type on the current branch. Unlike `getBranch`, it reads no other entry. */
  findLatest<Type extends SessionEntry["type"]>(type: Type): Extract<SessionEntry, { type: Type }> | undefined {
    return this.tree.latest(this.leafId, type);
  }

  buildContextEntries(): SessionEntry[] {
    return selectContext(this.tree, this.leafId);
  }

  buildSessionProjection(): SessionProjection {
    return project(this.tree, this.leafId);
  }

  buildSessionContext(): SessionContext {
    return toContext(this.buildSessionProjection());
  }

  /** The damage found since the last call. Old parts of a long session are checked when they are first read. */
  takeWarnings(): string[] {
    return [...this.inheritedWarnings.splice(0), ...(this.store.takeWarnings?.() ?? [])];
  }

  // Writing. Each append follows the leaf and becomes the leaf.

  appendMessage(message: AgentMessage): string {
    return this.append({ type: "message", message: withContent(message) }).id;
  }

  appendThinkingLevelChange(thinkingLevel: string): string {
    return this.append({ type: "thinking_level_change", thinkingLevel }).id;
  }

  appendModelChange(provider: string, modelId: string): string {
    return this.append({ type: "model_change", provider, modelId }).id;
  }

  appendUsage(kind: string, provider: string, model: string, usage: Usage, note?: string): UsageEntry {
    return this.append({ type: "usage", kind, provider, model, usage, ...(note ? { note } : {}) });
  }

  /** With `null` for the first kept entry, the summary replaces everything. */
  appendCompaction<T = unknown>(
    summary: string,
    firstKeptEntryId: string | null,
    tokensBefore: number,
    details?: T,
    fromHook?: boolean,
    usage?: Usage,
  ): string {
    const id = this.tree.unusedId();
    const system = getCurrentSystemMessage(this.buildSessionContext().messages);
    const checkpoint = system && { systemMessage: { ...system, timestamp: Date.now() } };
    const body = { summary, firstKeptEntryId: firstKeptEntryId ?? id, tokensBefore, details, usage, fromHook };
    return this.append({ type: "compaction", ...body, ...checkpoint }, this.leafId, id).id;
  }

  appendCustomEntry(customType: string, data?: unknown): string {
    return this.append({ type: "custom", customType, data }).id;
  }

  appendCustomMessageEntry<T = unknown>(
    customType: string,
    content: CustomMessageEntry["content"],
    display: boolean,
    details?: T,
  ): string {
    return this.append({ type: "custom_message", customType, content: content ?? [], display, details }).id;
  }

  /** Names the session. An empty name clears it. */
  appendSessionInfo(name: string): string {
    return this.append({ type: "session_info", name: name.replace(/[\r\n]+/g, " ").trim() }).id;
  }

  /** An empty or absent label clears it. */
  appendLabelChange(targetId: string, label: string | undefined): string {
    this.requireEntry(targetId);
    return this.append({ type: "label", targetId, label }).id;
  }

  appendContextEdit(targetId: string, replacement: ContextEditEntry["replacement"]): string {
    const target = this.requireEntry(targetId);
    if (!isEditable(target))
      throw new UsageError(`Entry ${targetId} has no message content that an edit could replace.`);
    if (!this.tree.leadsTo(targetId, this.leafId)) {
      throw new UsageError(`Entry ${targetId} is not on the active branch, so an edit of it would have no effect.`);
    }
    if (replacement !== null && typeof replacement?.content !== "string" && !Array.isArray(replacement?.content)) {
      throw new UsageError("A context edit's replacement must be null, or { content } with a string or an array.");
    }
    return this.append({ type: "context_edit", targetId, replacement: fitReplacement(target, replacement) }).id;
  }

  /** Moves the leaf, so that the next append starts a branch there. */
  branch(branchFromId: string): void {
    this.leafId = this.requireEntry(branchFromId).id;
  }

  /** Makes the next append a new root. */
  resetLeaf(): void {
    this.leafId = null;
  }

  /** Starts a branch with a summary of the one that is left. */
  branchWithSummary(
    branchFromId: string | null,
    summary: string,
    details?: unknown,
    fromHook?: boolean,
    usage?: Usage,
  ): string {
    if (branchFromId !== null) this.requireEntry(branchFromId);
    const fromId = this.leafId ?? "root";
    return this.append({ type: "branch_summary", fromId, summary, details, usage, fromHook }, branchFromId).id;
  }

  /** Becomes the session's only writer until `close`. Throws when there is another. */
  claim(): void {
    this.store.claim?.();
    this.isClaimed = true;
  }

  /** Adopts what other programs have appended, and tells whether there was any. A leaf at the tip stays at the tip. */
  catchUp(): boolean {
    const oldTip = this.tree.tip();
    for (const entry of this.store.loadNew?.() ?? []) this.tree.add(entry);
    const tip = this.tree.tip();
    if (this.leafId === oldTip) this.leafId = tip;
    return tip !== oldTip;
  }

  /** Resolves when everything appended so far is stored. */
  flush(): Promise<void> {
    return this.store.flush();
  }

  /** Like `flush`, and also waits for the disk. */
  async sync(): Promise<void> {
    await this.store.flush();
    await this.store.sync?.();
  }

  /** Lets another writer in. The session stays readable, and a later append renews a claim. */
  close(): void {
    this.store.close?.();
  }

  // Changing to another session.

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
    const store = this.store.startSession(createHeader(this.cwd, options), entries);
    return new SessionManager(store, this.cwd, this.sessionDir).madeFrom(this);
  }

  /** A copy of another session, whole, in the same kind of store as this one. */
  copyOf(source: SessionManager): SessionManager {
    const header = createHeader(source.cwd, { parentSession: source.getSessionFile() });
    return new SessionManager(
      this.store.startSession(header, source.getEntries()),
      source.cwd,
      this.sessionDir,
    ).madeFrom(source);
  }

  /** @internal The current branch as a whole session, with the labels and the name that this one has now. */
  exportBranch(): SessionEntry[] {
    const copy = new EntryTree(this.leafId === null ? [] : copyBranch(this.tree, this.leafId));
    const name = this.getSessionName();
    if (name !== copy.name()) {
      const timestamp = new Date().toISOString();
      copy.add({ type: "session_info", id: copy.unusedId(), parentId: copy.tip(), timestamp, name: name ?? "" });
    }
    return copy.entries();
  }

  /** @internal */
  madeFrom(source: SessionManager): this {
    this.origin = { header: source.getHeader(), path: source.getSessionFile() };
    return this;
  }

  private switchTo(
    store: HistoryStore,
    tree: EntryTree = new EntryTree(store.load(), store.earlier),
  ): string | undefined {
    this.inheritedWarnings = this.takeWarnings();
    this.close();
    this.origin = undefined;
    this.store = store;
    this.tree = tree;
    this.leafId = tree.tip();
    if (this.isClaimed) this.claim();
    return store.path;
  }

  private requireEntry(id: string): SessionEntry {
    const entry = this.tree.get(id);
    if (!entry) throw new UsageError(`Entry ${id} not found in session ${this.getSessionId()}.`);
    return entry;
  }

  private append<B extends Body>(
    body: B,
    parentId: string | null = this.leafId,
    id: string = this.tree.unusedId(),
  ): B & SessionEntryBase {
    // The links come first in a line, where a reader finds them without parsing the rest.
    const entry = Object.assign({ type: body.type, id, parentId, timestamp: new Date().toISOString() }, body);
    this.store.append(entry);
    this.tree.add(entry);
    this.leafId = id;
    return entry;
  }
}

function chooseDir(cwd: string, sessionDir: string | undefined): string {
  return sessionDir ? resolve(sessionDir) : getDefaultSessionDir(cwd);
}

/** The path to `leafId` as a session of its own. Labels that were set or cleared on other branches come along. */
function copyBranch(source: EntryTree, leafId: string): SessionEntry[] {
  const path = source.path(leafId);
  const copy = new EntryTree(path);
  for (const { id: targetId } of path) {
    const current = source.label(targetId);
    if (current?.label === copy.label(targetId)?.label) continue;
    const timestamp = current?.timestamp ?? new Date().toISOString();
    copy.add({ type: "label", id: copy.unusedId(), parentId: copy.tip(), timestamp, targetId, label: current?.label });
  }
  return copy.entries();
}
