import { toJson } from "../../base/json/json.ts";
import type { RpcSnapshot } from "../../protocol/events.ts";
import type { NewSessionOptions } from "../../protocol/served-sessions.ts";
import type { AgentSessionRuntime } from "../../sdk/session-runtime.ts";
import { EventLog } from "../host/event-log.ts";
import type { HostedEvent, Watch, Watcher, WatchRequest } from "../host/host.ts";
import { IdempotencyKeys } from "../host/idempotency.ts";
import { withinCloseLimit } from "../host/lifecycle.ts";
import { type HostServices, LiveSession } from "../host/live-session.ts";
import { setUpSession } from "../host/new-session.ts";
import type { SessionRecord } from "../host/record.ts";

const MAX_REPLAY_IDS = 1000;

export interface LocalServices extends Omit<HostServices, "events"> {
  /** How many bytes of events the session may keep. */
  maxEventBytes(): number;
}

/** A live session whose events and idempotency keys are handled in this process. */
export class LocalSession {
  readonly live: LiveSession;
  readonly events: EventLog;
  readonly keys: IdempotencyKeys;
  readonly #write: () => Promise<void>;
  /** The ids under which pending events were sent. A watcher that resumes from one may have got only some of them. */
  readonly #replayIds = new Set<number>();
  #writing: Promise<unknown> = Promise.resolve();
  #nextWrite: Promise<void> | undefined;
  #isClosed = false;

  constructor(runtime: AgentSessionRuntime, record: SessionRecord, services: LocalServices) {
    const save = (): Promise<void> => this.#save();
    this.#write = services.save;
    this.keys = new IdempotencyKeys(record, save);
    this.events = new EventLog(services.maxEventBytes, record.lastRun?.eventId);
    this.live = new LiveSession(runtime, record, { ...services, save, events: this.events });
  }

  get isIdle(): boolean {
    return this.events.watcherCount === 0 && this.live.isIdle;
  }

  async setUp(request: NewSessionOptions): Promise<void> {
    await setUpSession(this.live.runtime.session, request);
    await this.#writing;
  }

  watch({ after, snapshot }: WatchRequest, watcher: Watcher): Watch {
    if (snapshot) return this.#watchFromNow(watcher, "requested");
    if (after === undefined) return this.#watchFromNow(watcher);
    const missed = this.events.since(after);
    if (!missed) return this.#watchFromNow(watcher, "expired");
    const pending = this.#replayIds.has(after) ? this.live.pendingEvents().map(toJson) : [];
    const repeated = pending.filter((json) => !missed.some((event) => event.json === json));
    return { startsAfter: after, stop: this.events.watch(watcher, [...numbered(repeated, after), ...missed]) };
  }

  /** `requests` settles when those in progress have been answered. */
  async close(requests: () => Promise<unknown>): Promise<void> {
    const beforeDispose = async (): Promise<void> => {
      await requests();
      // The record may be written only while the history's lock is held.
      await this.#writing;
      this.#isClosed = true;
    };
    try {
      await withinCloseLimit(this.live.close(beforeDispose));
    } finally {
      // The files and the watchers are released, whatever is still running.
      this.#isClosed = true;
      this.live.runtime.session.sessionManager.close();
      this.events.close();
    }
  }

  #watchFromNow(watcher: Watcher, snapshotReason?: RpcSnapshot["reason"]): Watch {
    const startsAfter = this.events.lastId;
    const initialEvents = this.live.pendingEvents().map(toJson);
    if (initialEvents.length > 0) this.#noteReplayId(startsAfter);
    if (snapshotReason) initialEvents.unshift(toJson(this.live.snapshot(snapshotReason)));
    return { startsAfter, stop: this.events.watch(watcher, numbered(initialEvents, startsAfter)) };
  }

  #noteReplayId(id: number): void {
    const [oldest] = this.#replayIds.add(id);
    if (oldest && this.#replayIds.size > MAX_REPLAY_IDS) this.#replayIds.delete(oldest);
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
