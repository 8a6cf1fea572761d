import { toJson } from "../../base/json.ts";
import type { AgentSessionRuntime } from "../../runtime/session-runtime.ts";
import { EventLog } from "../event-log.ts";
import type { Answer, HostedEvent, NewSession, Watch, Watcher, WatchRequest } from "../host.ts";
import type { Hosting } from "../hosting.ts";
import { IdempotencyKeys, keyOfCommand, keyOfRun } from "../idempotency.ts";
import { LiveSession } from "../live-session.ts";
import { setUpSession } from "../new-session.ts";
import type { SessionRecord } from "../record.ts";

const MAX_LATE_STARTS = 1000;

export interface Residence extends Omit<Hosting, "events"> {
  /** How many bytes of events the session may keep. */
  roomForEvents(): number;
}

/** A live session whose events and idempotency keys are handled in this process. */
export class Resident {
  readonly live: LiveSession;
  readonly events: EventLog;
  readonly #keys: IdempotencyKeys;
  readonly #write: () => Promise<void>;
  /** The ids under which standing events were sent. A watcher that resumes from one may have got only some of them. */
  readonly #lateStarts = new Set<number>();
  #writing: Promise<unknown> = Promise.resolve();
  #nextWrite: Promise<void> | undefined;
  #isClosed = false;

  constructor(runtime: AgentSessionRuntime, record: SessionRecord, residence: Residence) {
    const save = (): Promise<void> => this.#save();
    this.#write = residence.save;
    this.#keys = new IdempotencyKeys(record, save);
    this.events = new EventLog(residence.roomForEvents, record.lastRun?.eventId);
    this.live = new LiveSession(runtime, record, { ...residence, save, events: this.events });
  }

  get isIdle(): boolean {
    return this.events.watcherCount === 0 && this.live.isAtRest;
  }

  async setUp(request: NewSession): Promise<void> {
    await setUpSession(this.live.runtime.session, request);
    await this.#writing;
  }

  command(command: unknown, key: string | undefined): Promise<Answer> {
    return this.#keys.once(keyOfCommand(command, key), () => this.live.command(command));
  }

  run(params: Record<string, unknown>, key: string | undefined): Promise<Answer> {
    return this.#keys.once(keyOfRun(params, key), () => this.live.run(params));
  }

  watch({ after, snapshot }: WatchRequest, watcher: Watcher): Watch {
    const missed = after === undefined || snapshot ? undefined : this.events.since(after);
    const startsAfter = missed ? (after as number) : this.events.lastId;
    const reason = !missed && (snapshot ? "requested" : after !== undefined && "expired");
    const standing = !missed || this.#lateStarts.has(startsAfter) ? this.live.standingEvents().map(toJson) : [];
    if (!missed && standing.length > 0) this.#noteLateStart(startsAfter);
    const present = [
      ...(reason ? [toJson(this.live.snapshot(reason))] : []),
      ...standing.filter((json) => !missed?.some((event) => event.json === json)),
    ];
    const first = present.map((json): HostedEvent => ({ id: startsAfter, json }));
    return { startsAfter, stop: this.events.watch(watcher, [...first, ...(missed ?? [])]) };
  }

  /** `requests` settles when those in progress have been answered. */
  async close(requests: () => Promise<unknown>): Promise<void> {
    try {
      await this.live.stop();
      await requests();
      // The record may be written only while the history's lock is held.
      await this.#writing;
      this.#isClosed = true;
      await this.live.dispose();
    } finally {
      this.abandon();
    }
  }

  /** Lets go of the files and the watchers, whatever is still running. */
  abandon(): void {
    this.#isClosed = true;
    this.live.runtime.session.sessionManager.close();
    this.events.close();
  }

  #noteLateStart(id: number): void {
    const [oldest] = this.#lateStarts.add(id);
    if (oldest && this.#lateStarts.size > MAX_LATE_STARTS) this.#lateStarts.delete(oldest);
  }

  /** One write at a time. The changes made during one share the next. */
  #save(): Promise<void> {
    if (!this.#nextWrite) {
      this.#nextWrite = this.#writing.then(() => {
        this.#nextWrite = undefined;
        return this.#isClosed ? undefined : this.#write();
      });
      this.#writing = Promise.allSettled([this.#nextWrite]);
    }
    return this.#nextWrite;
  }
}
