import type { Database } from "../database/database.ts";
import { release } from "./lease.ts";
import { DBOS_SCHEMA, type Workflows } from "./workflows.ts";

/** A listener that has been away for longer gets a snapshot. */
const KEEP_EVENTS = "10 minutes";
const KEEP_WORKFLOWS_MS = 10 * 60_000;
const ROWS_AT_ONCE = 10_000;

/** Removes what is old, and mends what a failure at the worst moment left. Any number of nodes may do it at once. */
export async function keepHouse(database: Database, workflows: Workflows): Promise<void> {
  await workflows.recoverOwn();
  await listUnlistedNodes(database);
  await requeueOrphans(database, workflows);
  await prune(database, "events", `created < now() - interval '${KEEP_EVENTS}'`);
  await prune(database, "requests", "expires < now()");
  await workflows.prune(new Date(Date.now() - KEEP_WORKFLOWS_MS));
}

/** A node that was taken for dead may take a workflow, and then die before it has joined again. */
async function listUnlistedNodes({ query }: Database): Promise<void> {
  await query(
    `INSERT INTO pinion.nodes
     SELECT DISTINCT executor_id::integer FROM ${DBOS_SCHEMA}.workflow_status WHERE status = 'PENDING'
     ON CONFLICT DO NOTHING`,
  );
}

/** Sessions whose workflow failed, or was cancelled by hand. */
async function requeueOrphans(database: Database, workflows: Workflows): Promise<void> {
  const orphans = await database.query<{ id: string; workflowId: string }>(
    `SELECT id, workflow AS "workflowId" FROM pinion.sessions WHERE workflow IS NOT NULL AND NOT EXISTS (
       SELECT FROM ${DBOS_SCHEMA}.workflow_status WHERE workflow_uuid = workflow AND status IN ('ENQUEUED', 'PENDING')
     )`,
  );
  for (const orphan of orphans) await release(database, workflows, orphan);
}

async function prune({ query }: Database, table: string, isOld: string): Promise<void> {
  const batch = `SELECT ctid FROM pinion.${table} WHERE ${isOld} LIMIT ${ROWS_AT_ONCE} FOR UPDATE SKIP LOCKED`;
  const statement = `DELETE FROM pinion.${table} WHERE ctid = ANY (ARRAY(${batch})) RETURNING true`;
  while ((await query(statement)).length === ROWS_AT_ONCE);
}
