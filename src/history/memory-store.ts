import type { SessionEntry, SessionHeader } from "./entries.ts";
import type { HistoryStore } from "./store.ts";

export class MemoryStore implements HistoryStore {
  readonly header: SessionHeader;
  readonly persistent: boolean = false;
  private readonly entries: SessionEntry[];

  constructor(header: SessionHeader, entries: readonly SessionEntry[] = []) {
    this.header = header;
    this.entries = [...entries];
  }

  load(): SessionEntry[] {
    return [...this.entries];
  }

  append(entry: SessionEntry): void {
    this.entries.push(entry);
  }

  flush(): Promise<void> {
    return Promise.resolve();
  }

  startSession(header: SessionHeader, entries: readonly SessionEntry[]): MemoryStore {
    return new MemoryStore(header, entries);
  }
}
