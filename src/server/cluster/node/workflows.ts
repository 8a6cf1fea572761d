import { AsyncResource } from "node:async_hooks";
import { DBOS, DBOSClient, type DLogger, type GetWorkflowsInput, type WorkflowStatus } from "@dbos-inc/dbos-sdk";
import type pg from "pg";
import { pause } from "../../../base/async/abort.ts";
import { messageOf } from "../../../base/errors.ts";
import { uuidv7 } from "../../../base/ids.ts";
import { type Database, down } from "../database/database.ts";

const NAMES = { application: "pinion", queue: "pinion", workflow: "hold" };
const DBOS_SCHEMA = "pinion_dbos";
/**
 * DBOS gives a workflow only to a node of its own version. The workflow is one step, whose state is in Pinion's
 * tables, so every release can go on with every other's, and this never changes.
 */
const VERSION = "1";
/** DBOS asks for one even when it is given a pool. This keeps the real one out of its messages. */
const UNUSED_URL = "postgres://pinion@localhost/pinion";
const POLL_MS = 50;
const POOL_SIZE = 5;
const PRUNED_AT_ONCE = 1000;

/**
 * Why a workflow runs on this node: it came from the `queue`, the node took a waiting session from one that is full
 * (`steal`), an extension opened it (`visit`), or a `read` skipped the queue. The first two count against the node's cap.
 */
export type StartReason = "queue" | "steal" | "visit" | "read";
export type Hold = (sessionId: string, workflowId: string, startReason: StartReason) => Promise<void>;

/** All that Pinion asks of DBOS. A workflow is one node's lease on one session. DBOS allows one of these per process. */
export class Workflows {
  readonly #database: Database;
  readonly #nodeId: number;
  /** DBOS tells by the async context whether it is called from a workflow, and a session's code always is. */
  readonly #outside = new AsyncResource("Workflows");
  readonly #workflow: (sessionId: string, startReason: StartReason) => Promise<void>;
  readonly #running = new Set<{ id: string }>();
  #client: DBOSClient | undefined;
  #missingBefore = new Set<string>();

  constructor(database: Database, nodeId: number, hold: Hold) {
    this.#database = database;
    this.#nodeId = nodeId;
    this.#workflow = DBOS.registerWorkflow(
      async (sessionId: string, startReason: StartReason) => {
        const execution = { id: DBOS.workflowID as string };
        const step = (): Promise<void> =>
          this.#outside.runInAsyncScope(hold, null, sessionId, execution.id, startReason);
        this.#running.add(execution);
        await DBOS.runStep(step, { name: NAMES.workflow }).finally(() => this.#running.delete(execution));
      },
      { name: NAMES.workflow },
    );
  }

  /** Migrates DBOS's tables, and starts to take work. */
  async launch(maxRuns: number): Promise<void> {
    // Without the count and the wait, the retries of one outage are one warning.
    const report = (entry: unknown): void =>
      this.#database.report(`DBOS: ${messageOf(entry).replace(/ Retrying in .*/, "")}`);
    const logger: DLogger = { debug() {}, info() {}, warn: report, error: report };
    const systemDatabasePool = this.#database.newPool({ max: POOL_SIZE });
    const shared = { systemDatabaseUrl: UNUSED_URL, systemDatabasePool, systemDatabaseSchemaName: DBOS_SCHEMA, logger };
    const identity = { name: NAMES.application, applicationVersion: VERSION, executorID: String(this.#nodeId) };
    this.#client = await DBOSClient.create({ ...shared, applicationName: NAMES.application });
    DBOS.setConfig({ ...shared, ...identity, useListenNotify: false, enableOTLP: false });
    await DBOS.launch();
    // DBOS stores one cap for all nodes, so it gets the largest. A node with a smaller one enforces that itself.
    const storedCap = await (await DBOS.retrieveQueue(NAMES.queue))?.getWorkerConcurrency();
    await DBOS.registerQueue(NAMES.queue, {
      partitionConcurrency: 1,
      workerConcurrency: Math.min(Math.max(maxRuns, storedCap ?? 0), 2 ** 31 - 1),
      minPollingIntervalMs: POLL_MS,
      onConflict: "always_update",
    });
    // DBOS looks for new queues once a second, and until then this node could take no work.
    if (storedCap === undefined) await pause(1100);
  }

  list(filter: GetWorkflowsInput): Promise<WorkflowStatus[]> {
    return (this.#client as DBOSClient).listWorkflows({ ...filter, loadInput: false, loadOutput: false }).catch(down);
  }

  /** The workflows in progress on a node: all, or those among `workflowIDs`. */
  pendingOn(nodeId: number, workflowIDs?: string[]): Promise<WorkflowStatus[]> {
    return this.list({ executorId: String(nodeId), status: "PENDING", workflowIDs });
  }

  /** Resolves to the workflow's id. It exists only if the transaction commits. */
  async enqueue(transaction: pg.ClientBase, sessionId: string): Promise<string> {
    const workflowID = uuidv7();
    const where = { queueName: NAMES.queue, queuePartitionKey: sessionId };
    const options = { workflowID, workflowName: NAMES.workflow, appVersion: VERSION, ...where };
    await (this.#client as DBOSClient).enqueueInTransaction(transaction, options, sessionId, "queue").catch(down);
    return workflowID;
  }

  /** Starts a workflow on this node, skipping the queue. */
  async startHere(sessionId: string, startReason: StartReason, workflowID: string = uuidv7()): Promise<void> {
    await DBOS.startWorkflow(this.#workflow, { workflowID })(sessionId, startReason);
  }

  /** Puts a dead node's workflows back on the queue, once it is known which are unneeded. */
  async recover(nodeId: number, findingUnneeded: Promise<Set<string>>): Promise<void> {
    const [pending, unneeded] = await Promise.all([this.pendingOn(nodeId), findingUnneeded]);
    await resume(pending.filter(({ workflowID }) => !unneeded.has(workflowID)));
    if (unneeded.size > 0) await DBOS.cancelWorkflows([...unneeded]);
  }

  /** The database may have given this node a workflow in a reply that was lost. Twice missing counts as lost. */
  async recoverOwn(): Promise<void> {
    const pending = await this.pendingOn(this.#nodeId);
    const running = new Set(Array.from(this.#running, ({ id }) => id));
    const missing = pending.filter(({ workflowID }) => !running.has(workflowID));
    const lost = missing.filter(({ workflowID }) => this.#missingBefore.has(workflowID));
    this.#missingBefore = new Set(missing.map(({ workflowID }) => workflowID));
    await resume(lost);
  }

  async prune(endedBefore: Date): Promise<void> {
    const ended = await this.list({ completedBefore: endedBefore.toJSON(), limit: PRUNED_AT_ONCE });
    if (ended.length > 0) await DBOS.deleteWorkflows(ended.map(({ workflowID }) => workflowID));
  }

  /** Takes no more from the queue, and resolves when this node's workflows have ended or the time is up. */
  shutDown(limitMs: number): Promise<void> {
    return DBOS.shutdown({ workflowCompletionTimeoutMS: limitMs });
  }
}

/** One that skipped the queue has no partition in it, and goes to DBOS's own. */
async function resume(workflows: WorkflowStatus[]): Promise<void> {
  for (const queueName of [NAMES.queue, undefined]) {
    const ids = workflows.flatMap((one) => (!one.queuePartitionKey === !queueName ? one.workflowID : []));
    if (ids.length > 0) await DBOS.resumeWorkflows(ids, { queueName });
  }
}
