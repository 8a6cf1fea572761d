import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pause } from "../../base/async/abort.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import { uuidv7 } from "../../base/ids.ts";
import { MEGABYTE } from "../../base/limits.ts";
import { createHeader } from "../../history/header.ts";
import { listSessions } from "../../history/listing.ts";
import type { NewSessionOptions, SessionPage } from "../../protocol/served-sessions.ts";
import { createAgentSessionRuntime } from "../../sdk/session-runtime.ts";
import { restorePosition } from "../host/choices.ts";
import {
  type Answer,
  DEFAULT_LIMITS,
  type Figure,
  HostError,
  type HostOptions,
  type PageRequest,
  type SessionHost,
  shuttingDown,
  tooManySessions,
  type Watch,
  type Watcher,
  type WatchRequest,
} from "../host/host.ts";
import { gauge, RunTotals } from "../host/metrics.ts";
import { recordOf } from "../host/record.ts";
import type { Neighbours, Seed } from "../host/session-forker.ts";
import { Resident } from "./local-session.ts";
import { SessionFolder } from "./session-folder.ts";
import { Residents } from "./session-pool.ts";

/** The events kept for watchers that come back: of one session, and of all together. */
const SESSION_EVENT_ROOM = 8 * MEGABYTE;
const TOTAL_EVENT_ROOM = 64 * MEGABYTE;
const DRAIN_POLL_MS = 25;

export interface FileHostOptions extends HostOptions {
  sessionDir: string;
}

/** Hosts sessions in this process, and keeps them in a folder. */
export class FileHost implements SessionHost {
  readonly #options: FileHostOptions;
  readonly #folder: SessionFolder;
  readonly #residents: Residents;
  readonly #totals = new RunTotals();
  readonly #neighbours: Neighbours = {
    add: (seed) => this.#add(seed),
    describeAll: () => listSessions(this.#folder.ids().map((id) => this.#folder.logPath(id))),
    visit: (id, work) => this.#residents.use(id, ({ live }) => work(live.runtime.session)),
    find: async (reference) => {
      const id = this.#folder.find(reference);
      if (id) return id;
      throw new UsageError("sessionPath names none of this server's sessions. Give the id or the path of one.");
    },
  };
  /** Other servers change the folder too, so it is counted again before a refusal. */
  #stored: number;
  #isDraining = false;

  constructor(options: FileHostOptions) {
    this.#options = options;
    this.#folder = new SessionFolder(options.sessionDir);
    this.#stored = this.#folder.ids().length;
    this.#residents = new Residents({
      open: (id) => this.#open(id),
      idleMs: options.idleMs ?? DEFAULT_LIMITS.idleMs,
      warn: (id, message) => this.#warn(id, message),
    });
  }

  async create(request: NewSessionOptions): Promise<string> {
    const id = await this.#add();
    try {
      await this.#residents.use(id, (resident) => resident.setUp(request));
      return id;
    } catch (thrown) {
      await this.delete(id);
      if (this.#options.workspaces) rmSync(this.#workspaceOf(id), { recursive: true, force: true });
      throw thrown;
    }
  }

  async list({ limit, cursor }: PageRequest): Promise<SessionPage> {
    const ids = this.#folder.idsAfter(cursor);
    const sessions = ids.slice(0, limit).flatMap((id) => {
      const live = this.#residents.get(id)?.live;
      const session = this.#folder.describe(id, live?.record);
      return session ? { ...session, isRunning: live?.isRunning ?? false } : [];
    });
    return { sessions, nextCursor: ids.length > limit ? ids[limit - 1] : undefined };
  }

  async delete(id: string): Promise<void> {
    await this.#residents.leave(id, () => this.#folder.remove(id));
    this.#stored--;
  }

  command(id: string, command: unknown, key?: string): Promise<Answer> {
    return this.#residents.use(id, (resident) => resident.command(command, key));
  }

  run(id: string, params: Record<string, unknown>, key?: string): Promise<Answer> {
    return this.#residents.use(id, (resident) => resident.run(params, key));
  }

  async watch(id: string, request: WatchRequest, watcher: Watcher): Promise<Watch> {
    const watch = await this.#residents.use(id, (resident) => resident.watch(request, watcher));
    const stop = (): void => {
      watch.stop();
      this.#residents.review(id);
    };
    return { ...watch, stop };
  }

  async figures(): Promise<Figure[]> {
    return [
      gauge("pinion_sessions_in_memory", "Sessions that are open in this process.", this.#residents.size),
      gauge("pinion_runs_active", "Runs in progress.", this.#runCount()),
      ...this.#totals.figures(),
    ];
  }

  async ready(): Promise<boolean> {
    return !this.#isDraining;
  }

  async drain(graceMs: number): Promise<void> {
    this.#isDraining = true;
    const deadline = Date.now() + graceMs;
    const isWorking = ({ live }: Resident): boolean =>
      live.isRunning || !live.runtime.session.isIdle || live.runtime.session.isBashRunning;
    while (Date.now() < deadline && this.#residents.all().some(isWorking)) await pause(DRAIN_POLL_MS);
    await this.#residents.close();
  }

  async #add(seed?: Seed): Promise<string> {
    const { workspaces, maxSessions = DEFAULT_LIMITS.maxSessions } = this.#options;
    if (this.#isDraining) throw shuttingDown();
    if (this.#stored >= maxSessions) this.#stored = this.#folder.ids().length;
    if (this.#stored >= maxSessions) throw tooManySessions(maxSessions);
    const id = uuidv7();
    const cwd = seed?.cwd ?? this.#workspaceOf(id);
    if (workspaces) mkdirSync(cwd, { recursive: true, mode: 0o700 });
    this.#stored++;
    if (seed) await this.#folder.writeRecord(id, recordOf(seed.entries, seed.choices));
    this.#folder.add(createHeader(cwd, { id, parentSession: seed?.parentSession }), seed?.entries ?? []);
    return id;
  }

  async #open(id: string): Promise<Resident> {
    const { createRuntime, agentDir } = this.#options;
    // Each doubling of the sessions halves their room for events, which one that is idle would never notice.
    const hasDoubled = Number.isInteger(Math.log2(this.#residents.size));
    if (hasDoubled) for (const { events } of this.#residents.all()) events.trim();
    const history = this.#folder.claim(id, this.#workspaceOf(id));
    try {
      const record = this.#folder.readRecord(id);
      restorePosition(history, record);
      const options = { cwd: history.getCwd(), agentDir, sessionManager: history };
      const runtime = await createAgentSessionRuntime(createRuntime, options);
      for (const { message } of runtime.takeUnreportedDiagnostics()) this.#options.onWarning(message);
      return new Resident(runtime, record, {
        neighbours: this.#neighbours,
        save: () => this.#folder.writeRecord(id, record),
        admitRun: () => this.#admitRun(),
        roomForEvents: () => Math.min(SESSION_EVENT_ROOM, TOTAL_EVENT_ROOM / this.#residents.size),
        warn: (message) => this.#warn(id, message),
        onSettled: (result) => {
          this.#totals.add(result);
          this.#residents.review(id);
        },
      });
    } catch (thrown) {
      history.close();
      if (thrown instanceof HostError) throw thrown;
      throw new HostError("unavailable", `The session could not be opened: ${messageOf(thrown)}`, { cause: thrown });
    }
  }

  #workspaceOf(id: string): string {
    const { workspaces, cwd } = this.#options;
    return workspaces ? join(workspaces, id) : cwd;
  }

  #admitRun(): void {
    const { maxRuns = DEFAULT_LIMITS.maxRuns } = this.#options;
    if (this.#isDraining) throw shuttingDown();
    if (this.#residents.size <= maxRuns || this.#runCount() < maxRuns) return;
    throw new HostError("busy", `The server has reached its limit of ${maxRuns} runs at once. Try again later.`);
  }

  #runCount(): number {
    return this.#residents.all().filter(({ live }) => live.isRunning).length;
  }

  #warn(id: string, message: string): void {
    this.#options.onWarning(`Session ${id}: ${message}`);
  }
}
