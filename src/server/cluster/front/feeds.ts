import { coalesce } from "../../../base/async/coalesce.ts";
import type { HostedEvent, Watch, Watcher, WatchRequest } from "../../host/host.ts";
import type { Database } from "../database/database.ts";
import type { Bell } from "../node/notifier.ts";
import type { Relay } from "./relay.ts";
import { findStart } from "./watch-start.ts";

const BATCHES_AT_ONCE = 200;

interface Feed {
  /** The last event that each has. */
  watchers: Map<Watcher, number>;
  pull(): Promise<void>;
}

/** Sends stored events to this node's watchers, whichever node made them. */
export class Feeds {
  readonly #database: Database;
  readonly #relay: Relay;
  readonly #feeds = new Map<string, Feed>();

  constructor(database: Database, bell: Bell, relay: Relay) {
    this.#database = database;
    this.#relay = relay;
    bell.on("events", (id) => this.#feeds.get(id)?.pull());
  }

  async watch(id: string, request: WatchRequest, watcher: Watcher): Promise<Watch> {
    const { startsAfter, present } = await findStart(this.#database.query, this.#relay, id, request);
    if (present.length > 0) watcher.send(present.map((json) => ({ id: startsAfter, json })));
    const feed = this.#feeds.get(id) ?? {
      watchers: new Map(),
      pull: coalesce(() => this.#pull(id).catch(this.#database.report)),
    };
    this.#feeds.set(id, feed);
    feed.watchers.set(watcher, startsAfter);
    void feed.pull();
    return { startsAfter, stop: () => this.#remove(id, watcher) };
  }

  /** Finds the events that the bell did not tell of. */
  async check(): Promise<void> {
    if (this.#feeds.size === 0) return;
    const rows = await this.#database.query<{ id: string; lastId: number }>(
      'SELECT id, last_event AS "lastId" FROM pinion.sessions WHERE id = ANY ($1)',
      [[...this.#feeds.keys()]],
    );
    const lastIds = new Map(rows.map(({ id, lastId }) => [id, lastId]));
    for (const [id, feed] of this.#feeds) if (lastIds.get(id) !== furthestBehind(feed.watchers)) void feed.pull();
  }

  /** The watchers get what is stored, and then come back through another node. */
  async close(): Promise<void> {
    await Promise.all(Array.from(this.#feeds.values(), ({ pull }) => pull()));
    for (const [id, { watchers }] of this.#feeds) for (const watcher of watchers.keys()) this.#end(id, watcher);
  }

  async #pull(id: string): Promise<void> {
    const feed = this.#feeds.get(id);
    if (!feed) return;
    const watchers = new Map(feed.watchers);
    const from = furthestBehind(watchers);
    const rows = await this.#database.query<{ lastId: number; firstId: number | null; body: string | null }>(
      `SELECT last_event AS "lastId", first_id AS "firstId", body FROM pinion.sessions LEFT JOIN LATERAL (
         SELECT * FROM pinion.events WHERE session = $1 AND last_id > $2 ORDER BY last_id LIMIT ${BATCHES_AT_ONCE}
       ) AS batch ON true WHERE id = $1 ORDER BY first_id`,
      [id, from],
      "events",
    );
    const events = rows.flatMap(({ firstId, body }): HostedEvent[] =>
      firstId === null || body === null ? [] : body.split("\n").map((json, index) => ({ id: firstId + index, json })),
    );
    for (const [watcher, seen] of watchers) {
      if (!feed.watchers.has(watcher)) continue;
      const fresh = seen < (events[0]?.id ?? 0) ? events : events.filter((event) => event.id > seen);
      const isBehind = rows.length === BATCHES_AT_ONCE && fresh.length === 0;
      if (isBehind || rows[0]?.lastId === seen) continue;
      // The session is gone, or events have been pruned from under it. Its next connection tells it which.
      if (fresh.some((event, index) => event.id !== seen + 1 + index) || fresh.length === 0) this.#end(id, watcher);
      else {
        feed.watchers.set(watcher, seen + fresh.length);
        watcher.send(fresh);
      }
    }
    if (rows.length === BATCHES_AT_ONCE) void feed.pull();
  }

  #end(id: string, watcher: Watcher): void {
    this.#remove(id, watcher);
    watcher.end();
  }

  #remove(id: string, watcher: Watcher): void {
    const feed = this.#feeds.get(id);
    feed?.watchers.delete(watcher);
    if (feed?.watchers.size === 0) this.#feeds.delete(id);
  }
}

function furthestBehind(watchers: Map<Watcher, number>): number {
  return [...watchers.values()].reduce((least, id) => Math.min(least, id), Number.MAX_SAFE_INTEGER);
}
