// Who holds a session. Each change of hands begins a new epoch, which ends the writes of the node before.
import type { Database, Query } from "../database/database.ts";
import { DBOS_SCHEMA, type Entrance, type Workflows } from "./workflows.ts";

/** A session that this many nodes could not open is not offered to the rest. */
const MAX_DECLINES = 8;

export interface Tenure {
  id: string;
  epoch: number;
  lastEventId: number;
  cwd: string;
  record: string;
  checkpoint: string | null;
  /** Since its run last added to the history. */
  takeovers: number;
  /** Should this node fail to open it, another is still to try. */
  hasOtherTakers: boolean;
}

export interface Claimant {
  nodeId: number;
  workflowId: string;
  entrance: Entrance;
}

/** Nothing when the session is gone or has another workflow, or the workflow has been given to another node. */
export async function claim(query: Query, id: string, claimant: Claimant): Promise<Tenure | undefined> {
  const [tenure] = await query<Tenure>(
    `UPDATE pinion.sessions SET
       workflow = $2, holder = $3::integer, epoch = epoch + 1,
       takeovers = CASE WHEN is_running THEN takeovers + 1 ELSE 0 END
     WHERE id = $1 AND (workflow = $2 OR ($4 AND holder IS NULL AND NOT is_running)) AND EXISTS (
       SELECT FROM ${DBOS_SCHEMA}.workflow_status
       WHERE workflow_uuid = $2 AND status = 'PENDING' AND executor_id = $3::integer::text
     )
     RETURNING id, epoch, last_event AS "lastEventId", cwd, record, checkpoint, takeovers,
       cardinality(declined_by) < ${MAX_DECLINES} AND EXISTS (
         SELECT FROM pinion.nodes WHERE nodes.id <> ALL (declined_by || $3::integer)
       ) AS "hasOtherTakers"`,
    [id, claimant.workflowId, claimant.nodeId, claimant.entrance !== "queue"],
    "claim",
  );
  return tenure;
}

export interface Release {
  id: string;
  workflowId: string;
  /** Absent for a workflow that has ended. */
  epoch?: number;
  /** The node gave the session up, so its run is not what ended the node. */
  isOrderly?: boolean;
  /** The node that could not open it, and leaves it to the others. */
  declinedBy?: number;
}

/** Ends a workflow's hold. If work is left, the same transaction queues the next, so none is ever without one. */
export function release(database: Database, workflows: Workflows, what: Release): Promise<void> {
  const { id, workflowId, epoch, isOrderly = false, declinedBy } = what;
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
      [id, next, isOrderly, declinedBy],
    );
  });
}

/**
 * From here on a node that was only paused can write nothing, even before another has taken its sessions up.
 * Resolves to the workflows of those that were idle, which no other node need open.
 */
export function dispossess(database: Database, nodeId: number): Promise<Set<string>> {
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
