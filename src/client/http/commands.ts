import { pause } from "../../base/async/abort.ts";
import { uuidv7 } from "../../base/ids.ts";
import type { RpcInput, RpcResponse } from "../../commands/types.ts";
import { CommandQueue } from "../../protocol/command-queue.ts";
import type { Ordering } from "../../protocol/order.ts";
import { encodeRecord } from "../connection.ts";
import { COMMAND_TRAITS } from "./command-traits.ts";
import { type Endpoint, eventIdOf, sessionPath } from "./endpoint.ts";

const KEYED = ["prompt", "continue", "steer", "follow_up"];
const REPLACING = ["new_session", "fork", "clone", "switch_session"];

export interface CommandReply {
  response: RpcResponse;
  position: number;
  /** The session that takes this one's place. */
  nextSessionId: string | undefined;
}

export async function postCommand(
  endpoint: Endpoint,
  sessionId: string,
  record: RpcInput,
  signal: AbortSignal,
): Promise<CommandReply> {
  const isKeyed = KEYED.includes(record.type);
  const { response, body } = await endpoint.call({
    method: "POST",
    path: `${sessionPath(sessionId)}/commands`,
    body: encodeRecord(record),
    headers: isKeyed ? { "idempotency-key": uuidv7() } : {},
    repeatable: isKeyed || COMMAND_TRAITS.get(record.type)?.isRepeatable,
    signal,
  });
  const { data } = body as { data?: { sessionId?: string } };
  return {
    response: { ...body, id: record.id } as RpcResponse,
    position: eventIdOf(response),
    nextSessionId: REPLACING.includes(record.type) ? data?.sessionId : undefined,
  };
}

const REPEAT_ABORT_MS = 100;
const ABORTS = ["abort", "abort_bash"];

interface PendingCommand {
  stoppedBy: Ordering["stoppedBy"];
  stopping: AbortController;
}

/** Requests can overtake each other. This sends them so that commands take effect as they would on one stream. */
export class CommandOrder {
  readonly #queue = new CommandQueue();
  readonly #unanswered = new Map<PendingCommand, Promise<unknown>>();
  /** Later commands wait for this, or an abort that came late would end them too. */
  #aborts: Promise<unknown> = Promise.resolve();

  /** Calls `send` when it is the command's turn. The turn lasts until its promise settles. */
  run<T>(type: string, send: () => Promise<T>): Promise<T> {
    const { order = "write", stoppedBy } = COMMAND_TRAITS.get(type) ?? {};
    if (ABORTS.includes(type)) return this.#abort(type, send);
    if (order === "immediate") return send();
    const job = { stoppedBy, stopping: new AbortController() };
    const answered = this.#aborts
      .then(() => this.#queue.turn(order, job.stopping.signal))
      .then((endTurn) => send().finally(endTurn))
      .finally(() => this.#unanswered.delete(job));
    this.#unanswered.set(job, answered);
    return answered;
  }

  /** The current command may wait for a dialog, whose handler may need to read before it can answer. */
  markLongRunning(): void {
    this.#queue.markLongRunning();
  }

  /** Nothing tells whether an unanswered command has arrived, so the abort is repeated until each is answered. */
  #abort<T>(type: string, send: () => Promise<T>): Promise<T> {
    const targets = [...this.#unanswered].filter(([{ stoppedBy }]) => stoppedBy === type);
    const answered = new AbortController();
    for (const [{ stopping }] of targets) stopping.abort();
    void Promise.allSettled(targets.map(([, answer]) => answer)).then(() => answered.abort());
    const repeat = async (): Promise<T> => {
      while (targets.length > 0 && !answered.signal.aborted) {
        await send();
        await pause(REPEAT_ABORT_MS, answered.signal);
      }
      return send();
    };
    const done = repeat();
    this.#aborts = Promise.allSettled([this.#aborts, done]).then(() => {});
    return done;
  }
}
