import type { Figure } from "../host/host.ts";
import { gauge } from "../host/metrics.ts";
import type { Query } from "./database/database.ts";
import { DBOS_SCHEMA } from "./node/workflows.ts";

const HELP = {
  pinion_cluster_nodes: "Nodes that are alive.",
  pinion_cluster_runs_active: "Runs in progress on all nodes, or on their way to another.",
  pinion_queue_held: "Sessions that a node holds.",
  pinion_queue_waiting: "Sessions that wait for a node.",
  pinion_queue_oldest_seconds: "How long the oldest of them has waited.",
};

/** The same on every node. While the database is down there is only the figure that says so. */
export async function clusterFigures(query: Query): Promise<Figure[]> {
  const [row] = await query<Record<string, number>>(
    `SELECT
       (SELECT count(*) FROM pinion.nodes) AS pinion_cluster_nodes,
       count(*) FILTER (WHERE is_running) AS pinion_cluster_runs_active,
       count(holder) AS pinion_queue_held,
       count(*) - count(holder) AS pinion_queue_waiting,
       greatest(0, extract(epoch FROM now()) - min(updated_at) FILTER (WHERE holder IS NULL) / 1000.0)::float
         AS pinion_queue_oldest_seconds
     FROM pinion.sessions JOIN ${DBOS_SCHEMA}.workflow_status ON workflow_uuid = workflow WHERE workflow IS NOT NULL`,
  ).catch(() => []);
  return [
    gauge("pinion_database_up", "Whether this node reaches the database.", row ? 1 : 0),
    ...(row ? Object.entries(HELP).map(([name, help]) => gauge(name, help, Number(row[name]))) : []),
  ];
}
