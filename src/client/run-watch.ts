import { PinionError } from "../base/errors.ts";
import type { JsonAgentSessionEvent, RpcEvent, RpcSnapshot } from "../protocol/types.ts";
import type { RunResult } from "../session/run/result.ts";
import type { RpcEventListener } from "./types.ts";

const OUTCOME_LOST =
  "The server no longer knows how the run ended: it restarted, or later runs came while the client was away. " +
  "Read the session's messages to see how far it got.";

interface Waiter {
  resolve(result: RunResult | undefined): void;
  reject(error: Error): void;
  onEvent: RpcEventListener | undefined;
  /** False when it is enough that no run is in progress. */
  needsResult: boolean;
}

/** Picks one run out of a session's events: those after a position, up to the first `agent_settled`. */
export class RunWatch {
  readonly #waiter: Waiter;
  /** Events can overtake the response that says where the run begins. */
  #early: [RpcEvent, number][] = [];
  #after: number | undefined;
  #ended = false;

  constructor(waiter: Waiter) {
    this.#waiter = waiter;
  }

  begin(after: number): void {
    this.#after = after;
    for (const [event, position] of this.#early.splice(0)) this.handleEvent(event, position);
  }

  handleEvent(event: RpcEvent, position: number): void {
    if (this.#after === undefined) this.#early.push([event, position]);
    else if (position > this.#after && !this.#ended) this.#take(event, this.#after);
  }

  /** The events now come from another session. A run that has yet to begin will begin there. */
  leave(error: Error): void {
    this.#early = [];
    if (this.#after !== undefined) this.#waiter.reject(error);
  }

  #take(event: RpcEvent, after: number): void {
    this.#waiter.onEvent?.(event as JsonAgentSessionEvent);
    if (event.type === "snapshot") this.#recoverFromSnapshot(event, after);
    if (event.type !== "agent_settled") return;
    this.#ended = true;
    this.#waiter.resolve(event.result);
  }

  /** Events were missed, and the run may have ended among them. Another run's result must never stand in for it. */
  #recoverFromSnapshot({ state, lastRun, runningSince }: RpcSnapshot, after: number): void {
    if (lastRun && lastRun.since <= after && after < lastRun.eventId) {
      const { result } = lastRun;
      this.#take({ type: "agent_settled", aborted: result.status === "aborted", result }, after);
    } else if (!this.#waiter.needsResult) {
      if (!state.isStreaming) this.#waiter.resolve(undefined);
    } else if (runningSince === undefined || runningSince > after) {
      this.#waiter.reject(new PinionError(OUTCOME_LOST));
    }
  }
}
