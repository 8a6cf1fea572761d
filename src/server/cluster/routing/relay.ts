import { coalesce } from "../../../base/async/coalesce.ts";
import { HostError, type HostResponse, noSuchSession } from "../../host/host.ts";
import { keyReused, type RequestKey } from "../../host/idempotency.ts";
import { type Database, DatabaseDown } from "../database/database.ts";
import { addRequest, isRead, type Outcome, type SessionRequest, startsRun } from "../database/requests.ts";
import { hasSession } from "../database/sessions.ts";
import type { Notifier } from "../node/notifier.ts";
import type { Workflows } from "../node/workflows.ts";

/** After this long in the queue, a request that starts no run skips it. */
const BYPASS_MS = 1000;
/** After this long, a request that no node has had room for is withdrawn. */
const QUEUE_LIMIT_MS = 30_000;

interface Waiter {
  sessionId: string;
  requestId: number;
  request: SessionRequest;
  isKeyed: boolean;
  since: number;
  /** The connection broke as the request was being stored, so it may not have been. */
  uncertainCommit?: DatabaseDown;
  settle(result: HostResponse | Error): void;
}

/** Takes requests to the node that holds their session, through the database, and brings the answers back. */
export class RequestRelay {
  readonly #database: Database;
  readonly #workflows: Workflows;
  readonly #notifier: Notifier;
  readonly #waiters = new Set<Waiter>();
  readonly #notified = new Set<string>();
  readonly #collectNotified = coalesce(async () => {
    const due = [...this.#waiters].filter(({ sessionId }) => this.#notified.has(sessionId));
    this.#notified.clear();
    await this.#collect(due).catch(this.#database.report);
  });

  constructor(database: Database, workflows: Workflows, notifier: Notifier) {
    this.#database = database;
    this.#workflows = workflows;
    this.#notifier = notifier;
    notifier.on("outcomes", (sessionId) => this.#look(sessionId));
  }

  get size(): number {
    return this.#waiters.size;
  }

  /** Once the request is stored it will be done, so from then on an outage is waited out, and not reported. */
  async ask(sessionId: string, request: SessionRequest, keyed?: RequestKey): Promise<HostResponse> {
    const stored = await this.#store(sessionId, request, keyed);
    const result = await new Promise<HostResponse | Error>((settle) => {
      this.#waiters.add({ sessionId, request, isKeyed: !!keyed, since: performance.now(), ...stored, settle });
      this.#notifier.publish("requests", sessionId);
      this.#look(sessionId);
    });
    if (result instanceof Error) throw result;
    return result;
  }

  /** Polls for responses whose notification was lost, and handles the requests that wait for a node. */
  async check(): Promise<void> {
    for (const waiter of await this.#collect([...this.#waiters])) {
      const waitedMs = performance.now() - waiter.since;
      if (waitedMs > QUEUE_LIMIT_MS && (await this.#withdraw(waiter)))
        this.#end(waiter, new HostError("busy", "Every node has reached its limit of runs at once. Try again later."));
      else if (waitedMs > BYPASS_MS && !startsRun(waiter.request))
        await this.#workflows.startHere(waiter.sessionId, "read").catch(this.#database.report);
    }
  }

  /** A 503 invites a repeat, so it is given only where that is safe. */
  async close(): Promise<void> {
    await this.#collect([...this.#waiters]).catch(() => {});
    for (const waiter of this.#waiters) {
      const mayRepeat = waiter.isKeyed || isRead(waiter.request) || (await this.#withdraw(waiter).catch(() => false));
      const advice = mayRepeat ? "Try another." : "The request is stored and goes on: watch the session on another.";
      this.#end(waiter, new HostError(mayRepeat ? "unavailable" : "conflict", `This node is shutting down. ${advice}`));
    }
  }

  async #store(
    sessionId: string,
    request: SessionRequest,
    keyed: RequestKey | undefined,
  ): Promise<Pick<Waiter, "requestId" | "uncertainCommit">> {
    let requestId: number | undefined;
    try {
      await this.#database.transaction(async (query, client) => {
        const row = await addRequest(query, sessionId, request, keyed);
        if (!row) throw noSuchSession(sessionId);
        if (keyed && row.hash !== keyed.hash) throw keyReused();
        if (row.needsWorkflow) {
          const workflowId = await this.#workflows.enqueue(client, sessionId);
          await query("UPDATE pinion.sessions SET workflow = $2 WHERE id = $1", [sessionId, workflowId]);
        }
        requestId = row.id;
      });
      return { requestId: requestId as number };
    } catch (thrown) {
      if (requestId === undefined || !(thrown instanceof DatabaseDown) || keyed) throw thrown;
      return { requestId, uncertainCommit: thrown };
    }
  }

  #look(sessionId: string): void {
    if (this.#waiters.size === 0) return;
    this.#notified.add(sessionId);
    void this.#collectNotified();
  }

  /** Resolves to those whose session no node holds. */
  async #collect(waiters: Waiter[]): Promise<Waiter[]> {
    if (waiters.length === 0) return [];
    const { query } = this.#database;
    const rows = await query<{ id: number; outcome: string | null; isUnheld: boolean }>(
      `SELECT request.id, outcome, holder IS NULL AS "isUnheld"
       FROM pinion.requests AS request JOIN pinion.sessions ON sessions.id = session WHERE request.id = ANY ($1)`,
      [waiters.map(({ requestId }) => requestId)],
    ).catch((thrown: DatabaseDown) => {
      for (const waiter of waiters) if (isRead(waiter.request)) this.#end(waiter, thrown);
      throw thrown;
    });
    const byId = new Map(rows.map((row) => [row.id, row]));
    for (const waiter of waiters) {
      const row = byId.get(waiter.requestId);
      const outcome: Outcome | null = JSON.parse(row?.outcome ?? "null");
      if (!row) await this.#handleMissing(waiter);
      else if (outcome)
        this.#end(waiter, "answer" in outcome ? outcome.answer : new HostError(outcome.refusal, outcome.message));
    }
    return waiters.filter((waiter) => this.#waiters.has(waiter) && byId.get(waiter.requestId)?.isUnheld);
  }

  async #handleMissing(waiter: Waiter): Promise<void> {
    const { sessionId, requestId, uncertainCommit, isKeyed } = waiter;
    const { query } = this.#database;
    // A commit that is still under way holds the session's lock.
    if (uncertainCommit) await query("SELECT FROM pinion.sessions WHERE id = $1 FOR SHARE", [sessionId]);
    if (uncertainCommit && (await query("SELECT FROM pinion.requests WHERE id = $1", [requestId])).length > 0) return;
    if (!(await hasSession(query, sessionId))) this.#end(waiter, noSuchSession(sessionId));
    else if (isKeyed)
      this.#end(waiter, new HostError("busy", "The request was withdrawn before it ran. Try again later."));
    else
      this.#end(
        waiter,
        uncertainCommit ?? new HostError("conflict", "The request was done, and its answer is no longer kept."),
      );
  }

  /** Resolves to true when no node has seen the request, and none will. */
  async #withdraw({ sessionId, requestId }: Waiter): Promise<boolean> {
    const rows = await this.#database.query(
      `WITH unheld AS (SELECT FROM pinion.sessions WHERE id = $1 AND holder IS NULL FOR NO KEY UPDATE)
       DELETE FROM pinion.requests USING unheld WHERE id = $2 AND outcome IS NULL AND NOT is_started RETURNING id`,
      [sessionId, requestId],
    );
    return rows.length > 0;
  }

  #end(waiter: Waiter, result: HostResponse | Error): void {
    this.#waiters.delete(waiter);
    waiter.settle(result);
  }
}
