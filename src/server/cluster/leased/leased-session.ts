import { coalesce } from "../../../base/async/coalesce.ts";
import { messageOf, PinionError } from "../../../base/errors.ts";
import { toJson } from "../../../base/json/json.ts";
import { SessionManager } from "../../../history/session-manager.ts";
import type { AgentSessionRuntime } from "../../../sdk/session-runtime.ts";
import { restorePosition } from "../../host/choices.ts";
import type { Hosting } from "../../host/hosting.ts";
import { LiveSession } from "../../host/live-session.ts";
import type { SessionRecord } from "../../host/record.ts";
import type { Checkpoint } from "../../host/session-checkpointer.ts";
import type { Journal } from "../database/journal.ts";
import type { PostgresStore } from "../database/postgres-store.ts";
import { startsRun, waitingRequests } from "../database/requests.ts";
import { summarise } from "../database/sessions.ts";
import type { Tenure } from "../node/lease.ts";
import type { Bell } from "../node/notifier.ts";
import { closeInTime, takeRequest } from "./answering.ts";
import { decline, giveUp, isFromLaterRelease, passOn } from "./giving-up.ts";
import { answerReads, assertWorkspace, hasWorkspace } from "./workspace.ts";

/** A run that has seen this many nodes die, and got no further, is probably what kills them. */
const MAX_TAKEOVERS = 10;

export interface HolderContext extends Pick<Hosting, "neighbours" | "onSettled"> {
  bell: Bell;
  createRuntime(history: SessionManager): Promise<AgentSessionRuntime>;
  /** A session may have become idle. */
  review(): void;
  onTakeover(): void;
  warn(message: string): void;
}

/** `rest`: it is idle. `handover`: another node is to go on. `lost`: one already may. `declined`: it would not open. */
export type Departure = "rest" | "handover" | "lost" | "declined";

/** One session, for as long as this node holds it. */
export class Holder {
  readonly tenure: Tenure;
  readonly journal: Journal;
  live: LiveSession | undefined;
  /** The latest request that it has seen. */
  lastRequestId = 0;
  lastUsed = performance.now();
  /** Reads the requests that have come. */
  readonly poke = coalesce(() => this.#takeRequests().catch((thrown) => this.#fail(thrown)));
  readonly #store: PostgresStore;
  readonly #context: HolderContext;
  readonly #mayRun: boolean;
  readonly #departure: Promise<Departure>;
  #depart!: (departure: Departure) => void;
  #isLeaving = false;
  /** Opening counts as one. */
  #uses = 1;

  /** Unless it `mayRun`, prompts are left for a holder that comes through the queue. */
  constructor(tenure: Tenure, store: PostgresStore, mayRun: boolean, context: HolderContext) {
    this.tenure = tenure;
    this.journal = store.journal;
    this.#store = store;
    this.#mayRun = mayRun;
    this.#context = context;
    this.#departure = new Promise((resolve) => {
      this.#depart = resolve;
    });
    this.journal.owner = {
      onLost: () => this.leave("lost"),
      onCommit: ({ events, outcomes }) => {
        if (events) context.bell.ring("events", tenure.id);
        if (outcomes) context.bell.ring("outcomes", tenure.id);
      },
    };
  }

  get isLeaving(): boolean {
    return this.#isLeaving;
  }

  /** Queued messages do not count, since they are in the checkpoint. */
  get isIdle(): boolean {
    return !this.#isLeaving && this.#uses === 0 && !this.live?.isBusy;
  }

  /** Resolves when it has left, and will write no more. */
  async serve(onOpen?: (live: LiveSession) => Promise<void>): Promise<Departure> {
    if (isFromLaterRelease(this.tenure, this.#store)) {
      this.#isLeaving = true;
      await passOn(this.tenure, this.#store);
      return "handover";
    }
    try {
      this.live = await this.#open();
    } catch (thrown) {
      this.#isLeaving = true;
      return this.#turnAway(messageOf(thrown));
    }
    if (this.tenure.takeovers > 0) this.#context.onTakeover();
    if (onOpen) this.use(onOpen(this.live));
    this.#uses--;
    this.use(this.poke());
    const departure = await this.#departure;
    // Sealing comes first in a handover, so that the next node does not see the run as aborted.
    if (departure === "handover") await this.journal.seal();
    await closeInTime(this.live).catch((thrown) => this.#warn(`It did not end cleanly: ${messageOf(thrown)}`));
    await this.journal.seal();
    return departure;
  }

  leave(departure: Departure): void {
    this.#isLeaving = true;
    this.#depart(departure);
  }

  /** The session is not idle before `work` has settled. */
  use(work: Promise<unknown>): void {
    this.#uses++;
    void Promise.allSettled([work]).then(() => {
      this.#uses--;
      this.#review();
    });
  }

  async #turnAway(cause: string): Promise<Departure> {
    const { tenure } = this;
    this.#warn(cause);
    if (!hasWorkspace(tenure.cwd))
      await answerReads(tenure, this.#store, this.#context).catch((thrown) => this.#warn(messageOf(thrown)));
    const isWorthPassing = tenure.hasOtherTakers && tenure.takeovers <= MAX_TAKEOVERS;
    await (isWorthPassing ? decline(this.#store) : giveUp(tenure, this.#store, cause, this.#context.onSettled));
    return isWorthPassing ? "declined" : "rest";
  }

  async #open(): Promise<LiveSession> {
    const { journal, tenure } = this;
    const { neighbours, onSettled, createRuntime } = this.#context;
    const record: SessionRecord = JSON.parse(tenure.record);
    const inherited: Checkpoint | undefined = tenure.checkpoint ? JSON.parse(tenure.checkpoint) : undefined;
    if (tenure.takeovers > MAX_TAKEOVERS)
      throw new PinionError(`The run was given up, since ${MAX_TAKEOVERS} nodes in a row died with it.`);
    assertWorkspace(tenure.cwd);
    const history = SessionManager.fromStore(this.#store, tenure.cwd);
    restorePosition(history, record);
    const live = new LiveSession(await createRuntime(history), record, {
      events: journal,
      neighbours,
      // The record goes into the same commit as the answer, so there is nothing to wait for.
      save: async () => journal.touch(),
      admitRun: () => assertWorkspace(tenure.cwd),
      backlog: () => journal.backlog(),
      durability: { inherited, secure: () => journal.secure() },
      warn: (message) => this.#isLeaving || this.#warn(message),
      onSettled: (result) => {
        if (!this.#isLeaving) onSettled(result);
        this.#review();
      },
    });
    journal.owner.describe = () => {
      const checkpoint = live.checkpoint();
      const summary = summarise(record, this.#store.messageCount);
      return { record: toJson(record), summary, checkpoint: toJson(checkpoint), isRunning: !!checkpoint?.run };
    };
    return live;
  }

  async #takeRequests(): Promise<void> {
    const { live, journal } = this;
    if (!live || this.#isLeaving) return;
    const { database } = journal;
    const rows = await database.persist(() => waitingRequests(database.query, this.tenure.id, this.lastRequestId));
    // Only a prompt that is handled anew can ask an earlier holder's question again.
    if (!rows.some(({ request, isStarted }) => !isStarted && startsRun(request))) live.closeOrphans();
    for (const row of rows) {
      if (this.#isLeaving) return;
      this.lastRequestId = row.id;
      const isNewRun = !live.isRunning && startsRun(row.request);
      if (isNewRun && !this.#mayRun) continue;
      // The workspace has gone from this node, and another may still have it.
      if (isNewRun && this.isIdle && !hasWorkspace(this.tenure.cwd)) return this.leave("rest");
      const taking = takeRequest(row, live, journal);
      this.use(taking.then(({ answered }) => answered).then(() => isNewRun && live.closeOrphans()));
      await taking;
    }
  }

  #review(): void {
    this.lastUsed = performance.now();
    if (this.#mayRun) this.#context.review();
    else if (this.isIdle) this.leave("rest");
  }

  #fail(thrown: unknown): void {
    if (!this.#isLeaving) this.#warn(messageOf(thrown));
    this.leave("handover");
  }

  #warn(message: string): void {
    this.#context.warn(`Session ${this.tenure.id}: ${message}`);
  }
}
