import type { Database } from "../database/database.ts";
import { LOCKS } from "../database/schema.ts";
import { DedicatedConnection } from "./dedicated-connection.ts";

/** After an outage every node has lost its lock, and all get this long to take it again. */
const REJOIN_GRACE_MS = 3000;

/** Each node holds an advisory lock. One that can take another's knows that the other is dead, or as good as dead. */
export class Membership {
  readonly #id: number;
  readonly #connection: DedicatedConnection;
  #hasJoined = false;
  #sweepsFrom = 0;

  constructor(database: Database, id: number) {
    this.#id = id;
    this.#connection = new DedicatedConnection(database, async (query) => {
      // It waits for a node that is recovering this one's work.
      await query("SELECT pg_advisory_lock($1, $2)", [LOCKS.node, id]);
      await query("INSERT INTO pinion.nodes VALUES ($1) ON CONFLICT DO NOTHING", [id]);
      if (this.#hasJoined) this.#sweepsFrom = performance.now() + REJOIN_GRACE_MS;
      this.#hasJoined = true;
    });
  }

  static async newId({ query }: Database): Promise<number> {
    const [row] = await query<{ id: number }>("SELECT nextval('pinion.node_ids') AS id");
    return Number(row?.id);
  }

  get isConnected(): boolean {
    return this.#connection.query !== undefined;
  }

  join(): Promise<void> {
    return this.#connection.open();
  }

  /** Calls `recover` for each dead node, while holding that node's lock. */
  async sweep(recover: (nodeId: number) => Promise<void>): Promise<void> {
    const { query } = this.#connection;
    if (!query || performance.now() < this.#sweepsFrom) return;
    const dead = await query<{ id: number }>(
      "SELECT id FROM pinion.nodes WHERE CASE WHEN id <> $2 THEN pg_try_advisory_lock($1, id) END",
      [LOCKS.node, this.#id],
    );
    try {
      for (const { id } of dead) {
        await recover(id);
        await query("DELETE FROM pinion.nodes WHERE id = $1", [id]);
      }
    } finally {
      for (const { id } of dead) await query("SELECT pg_advisory_unlock($1, $2)", [LOCKS.node, id]);
    }
  }

  /** The others then recover whatever this node still has. */
  leave(): Promise<void> {
    return this.#connection.close();
  }
}
