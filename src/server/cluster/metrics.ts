import { gauge, type Metric } from "../host/metrics.ts";
import type { Query } from "./database/database.ts";
import type { Workflows } from "./node/workflows.ts";

const HELP = {
  pinion_cluster_nodes: "Nodes that are alive.",
  pinion_cluster_runs_active: "Runs in progress on all nodes, or on their way to another.",
  pinion_queue_held: "Sessions that a node holds.",
  pinion_queue_waiting: "Sessions that wait for a node.",
  pinion_queue_oldest_seconds: "How long the oldest of them has waited.",
};

/** The same on every node. While the database is down there is only the metric that says so. */
export async function clusterMetrics(query: Query, workflows: Workflows): Promise<Metric[]> {
  const row = await readCounts(query, workflows).catch(() => undefined);
  return [
    gauge("pinion_database_up", "Whether this node reaches the database.", row ? 1 : 0),
    ...(row ? Object.entries(HELP).map(([name, help]) => gauge(name, help, Number(row[name]))) : []),
  ];
}

async function readCounts(query: Query, workflows: Workflows): Promise<Record<string, unknown>> {
  const [{ waiting, ...counts } = {}] = await query<{ waiting?: string[] | null }>(
    `SELECT
       (SELECT count(*) FROM pinion.nodes) AS pinion_cluster_nodes,
       count(*) FILTER (WHERE is_running) AS pinion_cluster_runs_active,
       count(holder) AS pinion_queue_held,
       count(*) - count(holder) AS pinion_queue_waiting,
       array_agg(workflow) FILTER (WHERE holder IS NULL) AS waiting
     FROM pinion.sessions WHERE workflow IS NOT NULL`,
  );
  const now = Date.now();
  const statuses = waiting ? await workflows.list({ workflowIDs: waiting }) : [];
  const oldest = statuses.reduce((least, { updatedAt = now }) => Math.min(least, updatedAt), now);
  return { ...counts, pinion_queue_oldest_seconds: (now - oldest) / 1000 };
}
