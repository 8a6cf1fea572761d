import { PinionError } from "../../../base/errors.ts";
import { uuidv7 } from "../../../base/ids.ts";
import type { LiveSession } from "../../host/live-session.ts";
import type { Database } from "../database/database.ts";
import { PostgresStore } from "../database/postgres-store.ts";
import { claim, release } from "../node/lease.ts";
import { type Entrance, Workflows } from "../node/workflows.ts";
import { type Departure, Holder, type HolderContext } from "./leased-session.ts";

/** Past this many, the session that has been idle for longest leaves without waiting for its time. */
const MAX_IDLE = 256;

export interface HoldersOptions extends Omit<HolderContext, "review" | "onTakeover"> {
  database: Database;
  nodeId: number;
  idleMs: number;
  maxRuns: number;
}

/** The sessions that this node holds. An idle one stays, to be quick for its next request, until its place is wanted. */
export class Holders {
  readonly workflows: Workflows;
  readonly maxRuns: number;
  takeovers = 0;
  readonly #options: HoldersOptions;
  readonly #held = new Map<string, Holder>();
  /** By the id of the workflow that was started for each. */
  readonly #visits = new Map<string, (live: LiveSession | undefined) => Promise<void>>();
  #phase: "open" | "draining" | "closed" = "open";

  constructor(options: HoldersOptions) {
    this.#options = options;
    this.maxRuns = options.maxRuns;
    this.workflows = new Workflows(options.database, options.nodeId, (...args) => this.#hold(...args));
    options.bell.on("requests", (id) => this.#held.get(id)?.poke());
    options.bell.on("deleted", (id) => this.#held.get(id)?.journal.lose());
  }

  get size(): number {
    return this.#held.size;
  }

  get runCount(): number {
    return [...this.#held.values()].filter(({ live }) => live?.isRunning).length;
  }

  has(id: string): boolean {
    return this.#held.has(id);
  }

  /** Runs `work` on the session, in this process. It rejects when another node holds it. */
  visit(id: string, work: (live: LiveSession) => Promise<void>): Promise<void> {
    const holder = this.#held.get(id);
    if (holder?.live && !holder.isLeaving) {
      const working = work(holder.live);
      holder.use(working);
      return working;
    }
    const workflowId = uuidv7();
    const refuse = (): Promise<void> => Promise.reject(new PinionError(`The session ${id} is in use on another node.`));
    return new Promise<void>((resolve, reject) => {
      this.#visits.set(workflowId, (live) => {
        this.#visits.delete(workflowId);
        return (live ? work(live) : refuse()).then(resolve, reject);
      });
      this.workflows.startHere(id, "visit", workflowId).catch(reject);
    });
  }

  /** Finds what the bell did not tell: a request, a new epoch, or that a session is gone. */
  async check(): Promise<void> {
    this.#evict();
    const holders = [...this.#held.values()];
    if (holders.length === 0) return;
    const rows = await this.#options.database.query<{ id: string; epoch: number; newest: number | null }>(
      `SELECT id, epoch, (SELECT max(id) FROM pinion.requests WHERE session = held.id AND outcome IS NULL) AS newest
       FROM pinion.sessions AS held WHERE id = ANY ($1)`,
      [holders.map(({ tenure }) => tenure.id)],
    );
    const byId = new Map(rows.map((row) => [row.id, row]));
    for (const holder of holders) {
      const row = byId.get(holder.tenure.id);
      if (row?.epoch !== holder.tenure.epoch) holder.journal.lose();
      else if ((row.newest ?? 0) > holder.lastRequestId) void holder.poke();
    }
  }

  /** From now on a session leaves as soon as it is idle. */
  drain(): void {
    this.#phase = "draining";
    this.#evict();
  }

  /** Gives all sessions to other nodes, in the middle of whatever they are doing. */
  handOver(): void {
    this.#phase = "closed";
    for (const holder of this.#held.values()) holder.leave("handover");
  }

  async #hold(id: string, workflowId: string, entrance: Entrance): Promise<void> {
    const { database, nodeId } = this.#options;
    const tenure = await database.persist(() => claim(database.query, id, { nodeId, workflowId, entrance }));
    let holder: Holder | undefined;
    let departure: Departure = "handover";
    try {
      if (!tenure || this.#phase !== "open") return;
      const store = await PostgresStore.open(database, tenure);
      if (this.#phase !== "open") return;
      const review = (): void => this.#review();
      const onTakeover = (): void => void this.takeovers++;
      holder = new Holder(tenure, store, entrance !== "read", { ...this.#options, review, onTakeover });
      this.#held.get(id)?.journal.lose();
      this.#held.set(id, holder);
      review();
      departure = await holder.serve(this.#visits.get(workflowId));
    } finally {
      void this.#visits.get(workflowId)?.(undefined);
      if (holder && this.#held.get(id) === holder) this.#held.delete(id);
      const how = { isOrderly: departure !== "lost", declinedBy: departure === "declined" ? nodeId : undefined };
      const ending = tenure && { id, workflowId, epoch: tenure.epoch, ...how };
      if (ending) await database.persist(() => release(database, this.workflows, ending));
    }
  }

  #review(): void {
    if (this.#phase !== "open" || this.#held.size >= Math.min(this.maxRuns, MAX_IDLE)) this.#evict();
  }

  /** An idle session takes up a place in the queue's cap, so one place is kept free whenever it can be. */
  #evict(): void {
    const staying = [...this.#held.values()].filter(({ isLeaving }) => !isLeaving);
    const idle = staying.filter(({ isIdle }) => isIdle).sort((a, b) => a.lastUsed - b.lastUsed);
    const surplus =
      this.#phase === "open" ? Math.max(idle.length - MAX_IDLE, staying.length + 1 - this.maxRuns) : Infinity;
    const unusedSince = performance.now() - this.#options.idleMs;
    for (const [rank, holder] of idle.entries()) {
      if (rank < surplus || holder.lastUsed <= unusedSince) holder.leave("rest");
    }
  }
}
