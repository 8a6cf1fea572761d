// A lease is one node's right to write a session. Each new lease raises the epoch, which fences off the node before.
import type { Database, Query } from "../database/database.ts";
import type { StartReason, Workflows } from "./workflows.ts";

/** A session that this many nodes could not open is not offered to the rest. */
const MAX_DECLINES = 8;

export interface Lease {
  id: string;
  epoch: number;
  lastEventId: number;
  cwd: string;
  record: string;
  checkpoint: string | null;
  /** Since its run last added to the history. */
  takeovers: number;
  /** If this node fails to open it, another has yet to try. */
  hasUntriedNodes: boolean;
}

type Claimant = { nodeId: number; workflowId: string; startReason: StartReason };

/** Nothing when the session is gone or has another workflow. */
export async function claim(query: Query, id: string, by: Claimant): Promise<Lease | undefined> {
  const [lease] = await query<Lease>(
    `UPDATE pinion.sessions SET
       workflow = $2, holder = $3::integer, epoch = epoch + 1,
       takeovers = CASE WHEN is_running THEN takeovers + 1 ELSE 0 END
     WHERE id = $1 AND (workflow = $2 OR (holder IS NULL AND ($4 = 'steal' OR ($4 <> 'queue' AND NOT is_running))))
     RETURNING id, epoch, last_event AS "lastEventId", cwd, record, checkpoint, takeovers,
       cardinality(declined_by) < ${MAX_DECLINES} AND EXISTS (
         SELECT FROM pinion.nodes WHERE nodes.id <> ALL (declined_by || $3::integer)
       ) AS "hasUntriedNodes"`,
    [id, by.workflowId, by.nodeId, by.startReason],
    "claim",
  );
  return lease;
}

export interface Release {
  id: string;
  workflowId: string;
  /** Absent for a workflow that has ended. */
  epoch?: number;
  /** The node gave the session up, so its run is not what ended the node. */
  isGraceful?: boolean;
  /** The node that could not open it, and leaves it to the others. */
  declinedBy?: number;
}

/** Ends a workflow's lease. If work is left, the same transaction queues the next, so none is ever without one. */
export function release(database: Database, workflows: Workflows, what: Release): Promise<void> {
  const { id, workflowId, epoch, isGraceful = false, declinedBy } = what;
  return database.transaction(async (query, client) => {
    const [row] = await query<{ isRunning: boolean }>(
      `SELECT is_running AS "isRunning" FROM pinion.sessions
       WHERE id = $1 AND workflow = $2 AND (holder IS NULL OR epoch = coalesce($3, epoch)) FOR NO KEY UPDATE`,
      [id, workflowId, epoch],
    );
    if (!row) return;
    const waiting = await query("SELECT FROM pinion.requests WHERE session = $1 AND outcome IS NULL LIMIT 1", [id]);
    const next = row.isRunning || waiting.length > 0 ? await workflows.enqueue(client, id) : null;
    await query(
      `UPDATE pinion.sessions SET
         workflow = $2, holder = NULL, epoch = epoch + 1,
         takeovers = CASE WHEN $4::integer IS NOT NULL THEN greatest(0, takeovers - 1) WHEN $3 THEN 0 ELSE takeovers END,
         declined_by = CASE WHEN $4 IS NULL OR $2::text IS NULL THEN '{}' ELSE array_remove(declined_by, $4) || $4 END
       WHERE id = $1`,
      [id, next, isGraceful, declinedBy],
    );
  });
}

/**
 * From here on a node that was only paused can write nothing, even before another has taken its sessions up.
 * Resolves to the workflows of those that were idle, which no other node need open.
 */
export function revokeLeases(database: Database, nodeId: number): Promise<Set<string>> {
  return database.transaction(async (query) => {
    // Locking comes first, so that the next statement sees every request that counts on one of these workflows.
    const held = await query<{ id: string; workflow: string }>(
      "SELECT id, workflow FROM pinion.sessions WHERE workflow IS NOT NULL AND holder = $1 FOR NO KEY UPDATE",
      [nodeId],
    );
    const left = await query<{ workflow: string | null }>(
      `UPDATE pinion.sessions SET holder = NULL, epoch = epoch + 1, workflow = CASE WHEN is_running OR EXISTS (
         SELECT FROM pinion.requests WHERE session = sessions.id AND outcome IS NULL
       ) THEN workflow END
       WHERE id = ANY ($1) RETURNING workflow`,
      [held.map(({ id }) => id)],
    );
    const needed = new Set(left.map(({ workflow }) => workflow));
    return new Set(held.flatMap(({ workflow }) => (needed.has(workflow) ? [] : workflow)));
  });
}
