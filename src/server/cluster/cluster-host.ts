import { pause, unlessAborted } from "../../base/async/abort.ts";
import { isValidSessionId } from "../../history/header.ts";
import type { SessionManager } from "../../history/session-manager.ts";
import type { ModelRuntime } from "../../models/model-runtime.ts";
import type { NewSessionOptions, SessionPage } from "../../protocol/served-sessions.ts";
import { type AgentSessionRuntime, createAgentSessionRuntime } from "../../sdk/session-runtime.ts";
import {
  type Answer,
  DEFAULT_LIMITS,
  type Figure,
  type HostOptions,
  noSuchSession,
  type PageRequest,
  type SessionHost,
  shuttingDown,
  type Watch,
  type Watcher,
  type WatchRequest,
} from "../host/host.ts";
import { keyOfCommand, keyOfRun } from "../host/idempotency.ts";
import { gauge, RunTotals } from "../host/metrics.ts";
import { Database, type DatabaseOptions } from "./database/database.ts";
import { migrate } from "./database/schema.ts";
import { deleteSession, describeSessions, listSessions } from "./database/sessions.ts";
import { Catalogue } from "./front/catalogue.ts";
import { Feeds } from "./front/feeds.ts";
import { Relay } from "./front/relay.ts";
import { Holders } from "./leased/session-pool.ts";
import { clusterFigures } from "./metrics.ts";
import { keepHouse } from "./node/housekeeping.ts";
import { dispossess } from "./node/lease.ts";
import { Membership } from "./node/membership.ts";
import { Bell } from "./node/notifier.ts";
import { startReaper } from "./node/reaper.ts";

const EVERY_MS = { sweep: 100, check: 500, housekeeping: 5000, drainPoll: 25 };
/** For handing the sessions over, and then for closing. With the database down, neither would ever end. */
const LIMIT_MS = { handover: 6000, closing: 2000 };

export interface ClusterOptions extends HostOptions {
  database: Omit<DatabaseOptions, "warn">;
}

/** One node of a cluster. It answers for every session, and holds those that the queue gives it. */
export class ClusterHost implements SessionHost {
  readonly #options: ClusterOptions;
  readonly #database: Database;
  readonly #membership: Membership;
  readonly #bell: Bell;
  readonly #catalogue: Catalogue;
  readonly #holders: Holders;
  readonly #relay: Relay;
  readonly #feeds: Feeds;
  readonly #totals = new RunTotals();
  readonly #models = new Set<ModelRuntime>();
  readonly #draining = new AbortController();
  readonly #closing = new AbortController();

  private constructor(options: ClusterOptions, database: Database, nodeId: number) {
    this.#options = options;
    this.#database = database;
    this.#membership = new Membership(database, nodeId);
    this.#bell = new Bell(database, nodeId);
    this.#catalogue = new Catalogue(database.query, options);
    this.#holders = new Holders({
      database,
      nodeId,
      bell: this.#bell,
      idleMs: options.idleMs ?? DEFAULT_LIMITS.idleMs,
      maxRuns: options.maxRuns ?? DEFAULT_LIMITS.maxRuns,
      createRuntime: (history) => this.#createRuntime(history),
      onSettled: (result) => this.#totals.add(result),
      warn: options.onWarning,
      neighbours: {
        add: (seed) => this.#catalogue.add(seed),
        find: (reference) => this.#catalogue.find(reference),
        describeAll: () => describeSessions(database.query),
        visit: (id, work) => this.#holders.visit(id, ({ runtime }) => work(runtime.session)),
      },
    });
    this.#relay = new Relay(database, this.#holders.workflows, this.#bell);
    this.#feeds = new Feeds(database, this.#bell, this.#relay);
  }

  static async start(options: ClusterOptions): Promise<ClusterHost> {
    const database = new Database({ ...options.database, warn: options.onWarning });
    startReaper(options.database.leaseMs, options.onWarning);
    return migrate(database, async () => {
      const host = new ClusterHost(options, database, await Membership.newId(database));
      await host.#join();
      return host;
    });
  }

  async create(request: NewSessionOptions): Promise<string> {
    if (this.#draining.signal.aborted) throw shuttingDown();
    return this.#catalogue.add(undefined, request);
  }

  list(request: PageRequest): Promise<SessionPage> {
    return listSessions(this.#database.query, request);
  }

  async delete(id: string): Promise<void> {
    if (!(await deleteSession(this.#database.query, this.#checked(id)))) throw noSuchSession(id);
    for (const topic of ["deleted", "outcomes", "events"] as const) this.#bell.ring(topic, id);
  }

  async command(id: string, command: unknown, key?: string): Promise<Answer> {
    return this.#relay.ask(this.#checked(id), { kind: "command", command }, keyOfCommand(command, key));
  }

  async run(id: string, params: Record<string, unknown>, key?: string): Promise<Answer> {
    if (this.#draining.signal.aborted) throw shuttingDown();
    return this.#relay.ask(this.#checked(id), { kind: "run", params }, keyOfRun(params, key));
  }

  async watch(id: string, request: WatchRequest, watcher: Watcher): Promise<Watch> {
    return this.#feeds.watch(this.#checked(id), request, watcher);
  }

  async figures(): Promise<Figure[]> {
    const { size, runCount, takeovers } = this.#holders;
    return [
      gauge("pinion_sessions_in_memory", "Sessions that are open in this process.", size),
      gauge("pinion_runs_active", "Runs in progress.", runCount),
      ...this.#totals.figures(),
      { ...gauge("pinion_takeovers_total", "Runs that this node took over from another.", takeovers), type: "counter" },
      ...(await clusterFigures(this.#database.query)),
    ];
  }

  async ready(): Promise<boolean> {
    return !this.#draining.signal.aborted && this.#membership.isConnected;
  }

  /** The runs that outlast `graceMs` are not aborted. They go on on another node, or on the next to start. */
  async drain(graceMs: number): Promise<void> {
    const deadline = performance.now() + graceMs;
    this.#draining.abort();
    const stopped = this.#holders.workflows.shutDown(graceMs + LIMIT_MS.handover);
    this.#holders.drain();
    while (performance.now() < deadline && this.#holders.size + this.#relay.size > 0)
      await pause(EVERY_MS.drainPoll, this.#closing.signal);
    this.#holders.handOver();
    await within(LIMIT_MS.handover, stopped);
    this.#closing.abort();
    await within(LIMIT_MS.closing, this.#close());
  }

  async #join(): Promise<void> {
    const database = this.#database;
    const holders = this.#holders;
    const { workflows } = holders;
    await Promise.all([this.#membership.join(), this.#bell.open(), database.warmUp()]);
    await workflows.launch(holders.maxRuns);
    const recover = (nodeId: number): Promise<void> => workflows.recover(nodeId, dispossess(database, nodeId));
    this.#repeat(EVERY_MS.sweep, this.#draining, () => this.#membership.sweep(recover));
    for (const part of [holders, this.#relay, this.#feeds])
      this.#repeat(EVERY_MS.check, this.#closing, () => part.check());
    this.#repeat(EVERY_MS.housekeeping, this.#draining, () => keepHouse(database, workflows));
  }

  async #repeat(ms: number, { signal }: AbortController, chore: () => Promise<void>): Promise<void> {
    for (; !signal.aborted; await pause(ms, signal))
      await chore().catch((thrown: unknown) => signal.aborted || this.#database.report(thrown));
  }

  async #close(): Promise<void> {
    await Promise.all([this.#relay.close(), this.#feeds.close(), ...Array.from(this.#models, (one) => one.dispose())]);
    await Promise.all([this.#bell.close(), this.#membership.leave()]);
    await this.#database.close();
  }

  async #createRuntime(sessionManager: SessionManager): Promise<AgentSessionRuntime> {
    const { createRuntime, agentDir, onWarning } = this.#options;
    const options = { cwd: sessionManager.getCwd(), agentDir, sessionManager };
    const runtime = await createAgentSessionRuntime(createRuntime, options);
    for (const { message } of runtime.takeUnreportedDiagnostics()) onWarning(message);
    this.#models.add(runtime.session.modelRuntime);
    return runtime;
  }

  /** A node that drains still answers for the sessions that it holds, whose runs may need a reply to end. */
  #checked(id: string): string {
    if (this.#closing.signal.aborted || (this.#draining.signal.aborted && !this.#holders.has(id))) throw shuttingDown();
    if (!isValidSessionId(id)) throw noSuchSession(id);
    return id;
  }
}

function within(limitMs: number, work: Promise<void>): Promise<void> {
  return unlessAborted(work, AbortSignal.abort(), limitMs).catch(() => {});
}
