import type { HostedEvent, Watcher } from "./host.ts";

/** Ids start from the clock, so that they keep growing when a session is opened again. */
export const IDS_PER_MILLISECOND = 1000;
/** Socket writes dominate the cost of a delta, so deltas are batched. The first does not wait. */
const DELTA_WAIT_MS = 80;
const PAGE_BYTES = 8192;
const LINE_FEED = 0x0a;

/** Events as lines. As bytes they take a third of the memory of strings, and give the garbage collector no work. */
interface Page {
  firstId: number;
  bytes: Buffer;
  used: number;
}

/** Numbers a session's events, hands them to its watchers, and keeps the latest for a watcher that comes back. */
export class EventLog {
  readonly #watchers = new Set<Watcher>();
  readonly #maxBytes: () => number;
  /** Oldest first. */
  readonly #pages: Page[] = [];
  #keptBytes = 0;
  #unsent: HostedEvent[] = [];
  #followsDelta = false;
  #timer: NodeJS.Timeout | undefined;
  #immediate: NodeJS.Immediate | undefined;
  #lastId: number;

  /** `maxBytes` tells how many bytes may be kept. */
  constructor(maxBytes: () => number, lastKnownId = 0) {
    this.#maxBytes = maxBytes;
    this.#lastId = Math.max(Date.now() * IDS_PER_MILLISECOND, lastKnownId + 1);
  }

  get lastId(): number {
    return this.#lastId;
  }

  get watcherCount(): number {
    return this.#watchers.size;
  }

  /** `json` is one line. The events of one turn of the event loop go out together, and deltas may wait for more. */
  append(json: string, isDelta = false): void {
    const event = { id: ++this.#lastId, json };
    this.#keep(event);
    if (this.#watchers.size === 0) return;
    this.#unsent.push(event);
    if (isDelta && this.#followsDelta) this.#timer ??= setTimeout(this.#flush, DELTA_WAIT_MS);
    else this.#immediate ??= setImmediate(this.#flush);
    this.#followsDelta = isDelta;
  }

  /** Nothing when some of them are no longer kept, or the id is not one of this log's. */
  since(id: number): HostedEvent[] | undefined {
    if (id === this.#lastId) return [];
    const start = this.#pages.findLastIndex(({ firstId }) => firstId <= id + 1);
    if (start === -1 || id > this.#lastId) return undefined;
    const events = this.#pages.slice(start).flatMap(({ firstId, bytes, used }) => {
      const lines = bytes.toString("utf8", 0, used - 1).split("\n");
      return lines.map((json, at) => ({ id: firstId + at, json }));
    });
    return events.filter((event) => event.id > id);
  }

  /** Sends `first`, and then each event after `lastId`. Returns the function that stops it. */
  watch(watcher: Watcher, first: HostedEvent[]): () => void {
    this.#flush();
    this.#watchers.add(watcher);
    if (first.length > 0) watcher.send(first);
    return () => this.#watchers.delete(watcher);
  }

  /** Forgets the oldest events, until the rest and `needed` more bytes fit. Returns a page that is free again. */
  trim(needed = 0): Buffer | undefined {
    const room = this.#maxBytes() - needed;
    let freed: Buffer | undefined;
    while (this.#pages.length > 0 && this.#keptBytes > room) {
      freed = this.#pages.shift()?.bytes;
      this.#keptBytes -= freed?.length ?? 0;
    }
    return freed;
  }

  close(): void {
    this.#flush();
    for (const watcher of this.#watchers) watcher.end();
    this.#watchers.clear();
  }

  #keep({ id, json }: HostedEvent): void {
    const size = Buffer.byteLength(json) + 1;
    let page = this.#pages.at(-1);
    if (!page || page.used + size > page.bytes.length) {
      const length = Math.max(size, PAGE_BYTES);
      const freed = this.trim(length);
      // An event that is larger than the whole limit has pushed out the rest, and is not kept either.
      if (length > this.#maxBytes()) return;
      page = { firstId: id, bytes: freed?.length === length ? freed : Buffer.allocUnsafeSlow(length), used: 0 };
      this.#pages.push(page);
      this.#keptBytes += length;
    }
    page.used += page.bytes.write(json, page.used);
    page.bytes[page.used++] = LINE_FEED;
  }

  readonly #flush = (): void => {
    clearTimeout(this.#timer);
    clearImmediate(this.#immediate);
    this.#timer = this.#immediate = undefined;
    const batch = this.#unsent;
    this.#unsent = [];
    if (batch.length > 0) for (const watcher of this.#watchers) watcher.send(batch);
  };
}
