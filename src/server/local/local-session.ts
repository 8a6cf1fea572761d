import { toJson } from "../../base/json/json.ts";
import type { RpcSnapshot } from "../../protocol/events.ts";
import type { NewSessionOptions } from "../../protocol/served-sessions.ts";
import type { AgentSessionRuntime } from "../../sdk/session-runtime.ts";
import { EventLog } from "../host/event-log.ts";
import type { Answer, HostedEvent, Watch, Watcher, WatchRequest } from "../host/host.ts";
import type { Hosting } from "../host/hosting.ts";
import { IdempotencyKeys, keyOfCommand, keyOfRun } from "../host/idempotency.ts";
import { LiveSession } from "../host/live-session.ts";
import { setUpSession } from "../host/new-session.ts";
import type { SessionRecord } from "../host/record.ts";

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

  async setUp(request: NewSessionOptions): Promise<void> {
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
    if (snapshot) return this.#watchFromNow(watcher, "requested");
    if (after === undefined) return this.#watchFromNow(watcher);
    const missed = this.events.since(after);
    if (!missed) return this.#watchFromNow(watcher, "expired");
    const standing = this.#lateStarts.has(after) ? this.live.standingEvents().map(toJson) : [];
    const repeated = standing.filter((json) => !missed.some((event) => event.json === json));
    return { startsAfter: after, stop: this.events.watch(watcher, [...numbered(repeated, after), ...missed]) };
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

  #watchFromNow(watcher: Watcher, snapshotReason?: RpcSnapshot["reason"]): Watch {
    const startsAfter = this.events.lastId;
    const present = this.live.standingEvents().map(toJson);
    if (present.length > 0) this.#noteLateStart(startsAfter);
    if (snapshotReason) present.unshift(toJson(this.live.snapshot(snapshotReason)));
    return { startsAfter, stop: this.events.watch(watcher, numbered(present, startsAfter)) };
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

function numbered(events: string[], id: number): HostedEvent[] {
  return events.map((json) => ({ id, json }));
}
