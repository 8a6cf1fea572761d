import { coalesce } from "../../../base/async/coalesce.ts";
import { Listeners } from "../../../base/async/listeners.ts";
import type { Database } from "../database/database.ts";
import { DedicatedConnection } from "./dedicated-connection.ts";

/** Under PostgreSQL's limit of 8000 bytes. */
const MAX_PAYLOAD = 7500;

/** A session has new requests, outcomes or events, or is gone. */
export type Topic = "requests" | "outcomes" | "events" | "deleted";

/**
 * Tells all nodes to look at a session. It carries no data, and may be missed, so each listener also looks once in a
 * while. It is sent after a commit and not in it, since PostgreSQL commits the transactions that notify one at a time.
 */
export class Notifier {
  readonly #database: Database;
  readonly #connection: DedicatedConnection;
  readonly #sender: string;
  readonly #listeners = new Listeners<[Topic, string]>();
  readonly #unsent = new Set<string>();
  readonly #send = coalesce(() => this.#notify().catch(this.#database.report));

  constructor(database: Database, nodeId: number) {
    this.#database = database;
    this.#sender = String(nodeId);
    this.#connection = new DedicatedConnection(database, (query, client) => {
      client.on("notification", ({ payload = "" }) => this.#receive(payload));
      return query("LISTEN pinion");
    });
  }

  open(): Promise<void> {
    return this.#connection.open();
  }

  on(wanted: Topic, listener: (sessionId: string) => unknown): void {
    this.#listeners.add((topic, sessionId) => topic === wanted && listener(sessionId));
  }

  publish(topic: Topic, sessionId: string): void {
    this.#listeners.notify(topic, sessionId);
    this.#unsent.add(`${topic}:${sessionId}`);
    void this.#send();
  }

  async close(): Promise<void> {
    await this.#send();
    await this.#connection.close();
  }

  async #notify(): Promise<void> {
    const payloads: string[] = [];
    for (const notification of this.#unsent) {
      const hasRoom = (payloads.at(-1)?.length ?? Infinity) + notification.length < MAX_PAYLOAD;
      payloads.push(`${hasRoom ? payloads.pop() : this.#sender} ${notification}`);
    }
    this.#unsent.clear();
    if (payloads.length === 0) return;
    await this.#database.query("SELECT pg_notify('pinion', unnest($1::text[]))", [payloads], "notification");
  }

  #receive(payload: string): void {
    const [sender, ...notifications] = payload.split(" ");
    if (sender === this.#sender) return;
    for (const notification of notifications) this.#listeners.notify(...(notification.split(":") as [Topic, string]));
  }
}
