import type { SessionEntry, SessionHeader } from "./entries.ts";

/** An entry's place in the tree, from a store that puts off reading the rest. */
export interface DeferredEntry {
  readonly type: string;
  readonly id: string;
  readonly parentId: string | null;
  /** The same object each time, or undefined when the entry is damaged. */
  read(): SessionEntry | undefined;
}

export type StoredEntry = SessionEntry | DeferredEntry;

/** The oldest entries of a long session, left out of `load` so that it opens quickly. */
export interface EarlierEntries {
  load(): Iterable<StoredEntry>;
  /** False only when no entry of this type is among them. */
  mayHold(type: string): boolean;
}

/** Where one session is kept. A store that needs a network loads before it is handed over, and writes in `flush`. */
export interface HistoryStore {
  readonly header: SessionHeader;
  /** Whether the session outlives the process. */
  readonly persistent: boolean;
  /** The session's file, if it has one. */
  readonly path?: string;
  /** What the store held when it was opened, oldest first. Called once. */
  load(): Iterable<StoredEntry>;
  readonly earlier?: EarlierEntries;
  /** Accepts the entry whole, or throws and keeps none of it. */
  append(entry: SessionEntry): void;
  /** Resolves when every accepted entry is stored, and rejects when one could not be. */
  flush(): Promise<void>;
  /** Resolves when what is stored would outlast a power cut. For a store whose `flush` does not see to that. */
  sync?(): Promise<void>;
  /** A store of the same kind for another session, which begins with `entries`. */
  startSession(header: SessionHeader, entries: readonly SessionEntry[]): HistoryStore;
  /** Becomes the only writer, or throws. */
  claim?(): void;
  /** What other programs have appended since the last call. */
  loadNew?(): Iterable<StoredEntry>;
  /** Gives up the claim and all handles. A later append takes them again. */
  close?(): void;
  takeWarnings?(): string[];
}

export function defer(entry: StoredEntry): DeferredEntry {
  if ("read" in entry && typeof entry.read === "function") return entry;
  return { type: entry.type, id: entry.id, parentId: entry.parentId, read: (): SessionEntry => entry as SessionEntry };
}
