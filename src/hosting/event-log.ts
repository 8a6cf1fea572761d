import type { HostedEvent, Watcher } from "./host.ts";

/** Ids start from the clock, so that they keep growing when a session is opened again. */
const IDS_PER_MILLISECOND = 1000;

/** Numbers a session's events, hands them to its watchers, and keeps the latest for a watcher that comes back. */
export class EventLog {
  readonly #watchers = new Set<Watcher>();
  readonly #room: () => number;
  /** Oldest first. */
  readonly #kept: HostedEvent[][] = [];
  #keptCharacters = 0;
  #unsent: HostedEvent[] = [];
  #lastId: number;

  /** `room` tells how many characters may be kept. */
  constructor(room: () => number, lastKnownId = 0) {
    this.#room = room;
    this.#lastId = Math.max(Date.now() * IDS_PER_MILLISECOND, lastKnownId + 1);
  }

  get lastId(): number {
    return this.#lastId;
  }

  get watcherCount(): number {
    return this.#watchers.size;
  }

  /** The events of one turn of the event loop go out together. */
  append(json: string): void {
    if (this.#unsent.push({ id: ++this.#lastId, json }) === 1) setImmediate(this.#flush);
  }

  /** Nothing when some of them are no longer kept, or the id is not one of this log's. */
  since(id: number): HostedEvent[] | undefined {
    const oldest = (this.#kept[0] ?? this.#unsent)[0]?.id ?? this.#lastId + 1;
    if (!(id >= oldest - 1 && id <= this.#lastId)) return undefined;
    return [...this.#kept, this.#unsent].flat().slice(id - oldest + 1);
  }

  /** Sends `first`, and then each event after `lastId`. Returns the function that stops it. */
  watch(watcher: Watcher, first: HostedEvent[]): () => void {
    this.#flush();
    this.#watchers.add(watcher);
    if (first.length > 0) watcher.send(first);
    return () => this.#watchers.delete(watcher);
  }

  /** Forgets the oldest events, until the rest fit the room that there is now. */
  trim(): void {
    const room = this.#room();
    while (this.#keptCharacters > room) this.#keptCharacters -= sizeOf(this.#kept.shift() ?? []);
  }

  close(): void {
    this.#flush();
    for (const watcher of this.#watchers) watcher.end();
    this.#watchers.clear();
  }

  readonly #flush = (): void => {
    const batch = this.#unsent;
    if (batch.length === 0) return;
    this.#unsent = [];
    this.#kept.push(batch);
    this.#keptCharacters += sizeOf(batch);
    this.trim();
    for (const watcher of this.#watchers) watcher.send(batch);
  };
}

function sizeOf(events: HostedEvent[]): number {
  return events.reduce((sum, { json }) => sum + json.length, 0);
}
