import type { SessionContext, SessionEntry, SessionHeader, SessionProjection, SessionTreeNode } from "./entries.ts";
import { project, selectContext, toContext } from "./projection.ts";
import type { HistoryStore } from "./store.ts";
import { EntryTree } from "./tree.ts";

/** The part of `SessionManager` that looks at a session. The leaf is the entry that the next one will follow. */
export class SessionReader {
  protected store: HistoryStore;
  protected tree: EntryTree;
  protected leafId: string | null;
  /** About a session that this one came from. */
  protected inheritedWarnings: string[] = [];

  protected constructor(store: HistoryStore) {
    this.store = store;
    this.tree = new EntryTree(store.load(), store.earlier);
    this.leafId = this.tree.tip();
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
}
