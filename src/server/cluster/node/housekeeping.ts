import type { Database } from "../database/database.ts";
import { release } from "./lease.ts";
import type { Workflows } from "./workflows.ts";

/** A listener that has been away for longer gets a snapshot. */
const KEEP_EVENTS = "10 minutes";
const KEEP_WORKFLOWS_MS = 10 * 60_000;
const ROWS_AT_ONCE = 10_000;

/** Removes what is old, and repairs what a failure at the worst moment left. Any number of nodes may do it at once. */
export async function runHousekeeping(database: Database, workflows: Workflows): Promise<void> {
  await workflows.recoverOwn();
  await reconcile(database, workflows);
  await prune(database, "events", `created < now() - interval '${KEEP_EVENTS}'`);
  await prune(database, "requests", "expires < now()");
  await workflows.prune(new Date(Date.now() - KEEP_WORKFLOWS_MS));
}

/** Lists the nodes that have workflows, and queues the sessions whose workflow failed or was cancelled by hand. */
async function reconcile(database: Database, workflows: Workflows): Promise<void> {
  // Sessions are read first, so a workflow that is missing from the second list has ended.
  const sessions = await database.query<{ id: string; workflowId: string }>(
    'SELECT id, workflow AS "workflowId" FROM pinion.sessions WHERE workflow IS NOT NULL',
  );
  const active = await workflows.list({ status: ["ENQUEUED", "PENDING"] });
  // A node that was taken for dead may take a workflow, and then die before it has joined again.
  const nodeIds = new Set(active.flatMap(({ status, executorId }) => (status === "PENDING" ? Number(executorId) : [])));
  await database.query("INSERT INTO pinion.nodes SELECT unnest($1::integer[]) ON CONFLICT DO NOTHING", [[...nodeIds]]);
  const activeIds = new Set(active.map(({ workflowID }) => workflowID));
  for (const session of sessions) if (!activeIds.has(session.workflowId)) await release(database, workflows, session);
}

async function prune({ query }: Database, table: string, isOld: string): Promise<void> {
  const batch = `SELECT ctid FROM pinion.${table} WHERE ${isOld} LIMIT ${ROWS_AT_ONCE} FOR UPDATE SKIP LOCKED`;
  const statement = `DELETE FROM pinion.${table} WHERE ctid = ANY (ARRAY(${batch})) RETURNING true`;
  while ((await query(statement)).length === ROWS_AT_ONCE);
}
