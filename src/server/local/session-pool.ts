import { unlessAborted } from "../../base/async/abort.ts";
import { messageOf } from "../../base/errors.ts";
import { HostError, shuttingDown } from "../host/host.ts";
import type { Resident } from "./local-session.ts";

/** Each holds a file open. */
const MAX_RESIDENTS = 10_000;
/** Past this many, the session that has been idle for longest leaves without waiting for its time. */
const MAX_IDLE = 256;
/** An extension that never finishes must not hold up a delete or a shutdown. */
const CLOSE_LIMIT_MS = 5000;

interface Seat {
  opening: Promise<Resident>;
  resident?: Resident;
  requests: Set<Promise<unknown>>;
  timer?: NodeJS.Timeout;
}

export interface ResidentsOptions {
  open(id: string): Promise<Resident>;
  idleMs: number;
  warn(id: string, message: string): void;
}

/** The sessions in memory. One is opened by its first use, and leaves when it has been idle for a while. */
export class Residents {
  readonly #options: ResidentsOptions;
  readonly #seats = new Map<string, Seat>();
  readonly #leaving = new Map<string, Promise<unknown>>();
  /** Longest idle first. */
  readonly #idle = new Set<string>();
  #isClosed = false;

  constructor(options: ResidentsOptions) {
    this.#options = options;
  }

  get size(): number {
    return this.#seats.size;
  }

  get(id: string): Resident | undefined {
    return this.#seats.get(id)?.resident;
  }

  all(): Resident[] {
    return [...this.#seats.values()].flatMap(({ resident }) => resident ?? []);
  }

  /** The session stays in memory until `work` is done. */
  async use<T>(id: string, work: (resident: Resident) => T | Promise<T>): Promise<T> {
    const seat = this.#seats.get(id) ?? this.#open(id);
    const request = seat.opening.then(work);
    seat.requests.add(request);
    this.#idle.delete(id);
    try {
      return await request;
    } finally {
      seat.requests.delete(request);
      this.review(id);
    }
  }

  /** Call it when a session may have become idle. Work that ends with no call is noticed by the timer. */
  review(id: string): void {
    const seat = this.#seats.get(id);
    if (!seat) return;
    clearTimeout(seat.timer);
    seat.timer = setTimeout(() => this.#leaveIfIdle(id), this.#options.idleMs).unref();
    this.#idle.delete(id);
    if (isIdle(seat)) this.#idle.add(id);
    const [longest] = this.#idle;
    if (longest && this.#idle.size > MAX_IDLE) this.#leaveIfIdle(longest);
  }

  /** Ends the session's work and takes it out of memory. `then` runs before anybody can open it again. */
  leave(id: string, then?: () => void): Promise<void> {
    const seat = this.#seats.get(id);
    this.#seats.delete(id);
    this.#idle.delete(id);
    clearTimeout(seat?.timer);
    const left = Promise.resolve(seat ? this.#close(id, seat) : this.#leaving.get(id)).then(then);
    const leaving = Promise.allSettled([left]).then(() => {
      if (this.#leaving.get(id) === leaving) this.#leaving.delete(id);
    });
    this.#leaving.set(id, leaving);
    return left;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const id of [...this.#seats.keys()]) void this.leave(id);
    await Promise.all(this.#leaving.values());
  }

  #open(id: string): Seat {
    if (this.#isClosed) throw shuttingDown();
    if (this.#seats.size >= MAX_RESIDENTS) {
      throw new HostError("busy", `${MAX_RESIDENTS} sessions are in use, which is the limit. Try again later.`);
    }
    const opening = Promise.resolve(this.#leaving.get(id)).then(() => this.#options.open(id));
    const seat: Seat = { opening, requests: new Set() };
    this.#seats.set(id, seat);
    opening.then(
      (resident) => Object.assign(seat, { resident }),
      () => this.#seats.get(id) === seat && this.#seats.delete(id),
    );
    return seat;
  }

  #leaveIfIdle(id: string): void {
    const seat = this.#seats.get(id);
    if (seat && isIdle(seat)) void this.leave(id);
    else this.review(id);
  }

  async #close(id: string, seat: Seat): Promise<void> {
    const resident = await seat.opening.catch(() => undefined);
    if (!resident) return;
    const { session } = resident.live.runtime;
    const closing = resident.close(() => Promise.allSettled(seat.requests));
    await unlessAborted(closing, AbortSignal.abort(), CLOSE_LIMIT_MS).catch((thrown: unknown) => {
      this.#options.warn(id, `It did not end cleanly: ${messageOf(thrown)}`);
      resident.abandon();
    });
    // Another session may share the models, and so may one that is still opening.
    for (const { resident: other } of this.#seats.values()) {
      if (!other || other.live.runtime.session.modelRuntime === session.modelRuntime) return;
    }
    await session.modelRuntime.dispose();
  }
}

function isIdle({ resident, requests }: Seat): boolean {
  return requests.size === 0 && !!resident?.isIdle;
}
