import { Listeners } from "../base/async/listeners.ts";
import { PinionError, UsageError } from "../base/errors.ts";
import { exceededJsonLimit, toJson } from "../base/json/json.ts";
import { MAX_JSON_DEPTH, MAX_JSON_VALUES, MAX_RECORD_BYTES, MAX_TIMER_MS, MEGABYTE } from "../base/limits.ts";
import type { RpcCommandType, RpcInput, RpcResponse, RpcResult } from "../commands/types.ts";
import type { JsonAgentSessionEvent, RpcEvent, RpcSnapshot } from "../protocol/types.ts";
import type { RunResult } from "../session/run/result.ts";
import { RequestHandler } from "./request-handler.ts";
import type { AgentClientOptions, ClientTool, RpcEventListener } from "./types.ts";

/** The agent refused a command, or could not carry it out. */
export class CommandError extends PinionError {
  override name = "CommandError";
  readonly command: string;

  constructor(command: string, message: string) {
    super(message);
    this.command = command;
  }
}

export type RunCommand = RpcInput<"prompt" | "continue">;

interface RecordTransport {
  position(): number;
  transmit(record: RpcInput): Promise<void>;
}

/**
 * Matches responses to commands and hands out events. The transport carries the records; nothing here needs Node.
 *
 * Each record has a position. An event came after a command took effect if its position is above the response's.
 */
export class ClientConnection {
  readonly #pending = new Map<string | undefined, (response: RpcResponse, position: number) => void>();
  readonly #waiters = new Set<(error: Error) => void>();
  readonly listeners: Listeners<[RpcEvent]> = new Listeners<[RpcEvent]>();
  readonly requestHandler: RequestHandler = new RequestHandler((answer) => this.#transport.transmit(answer));
  readonly watches: Set<RunWatch> = new Set();
  readonly #transport: RecordTransport;
  #lastId = 0;
  #closed: Error | undefined = new PinionError("The client is not started. Call start() first.");

  constructor(transport: RecordTransport, { tools = [], onDialog }: AgentClientOptions) {
    this.#transport = transport;
    this.requestHandler.tools = tools;
    this.requestHandler.onDialog = onDialog;
  }

  request<Type extends RpcCommandType>(command: { type: Type } & RpcInput<Type>): Promise<RpcResult<Type>> {
    return this.#until((resolve, reject) =>
      this.#send(command as RpcInput, (data) => resolve(data as RpcResult<Type>), reject),
    );
  }

  async registerTools(tools: ClientTool[]): Promise<void> {
    await this.#until<void>((resolve, reject) => {
      const adopt = (): void => {
        this.requestHandler.tools = tools;
        resolve();
      };
      return this.#send(registrationOf(tools), adopt, reject);
    });
  }

  /** Waits for the first `agent_settled` after the command's response, unless that shows that none will come. */
  untilSettled(wait: {
    command?: RunCommand | RpcInput<"get_state">;
    timeout?: number;
    onEvent?: RpcEventListener;
    onAccepted?: () => void;
  }): Promise<RunResult | undefined> {
    const { command, timeout, onEvent, onAccepted } = wait;
    return this.#until((resolve, reject) => {
      const watch = new RunWatch({ resolve, reject, onEvent, needsResult: command?.type !== "get_state" });
      const onData = (data: unknown, position: number): void => {
        const { disposition, isStreaming } = data as Partial<RpcResult<"prompt"> & RpcResult<"get_state">>;
        if (disposition === "handled" || isStreaming === false) resolve(undefined);
        else {
          onAccepted?.();
          watch.begin(position);
        }
      };
      const forget = command && this.#send(command, onData, reject);
      if (!command) watch.begin(this.#transport.position());
      this.watches.add(watch);
      const giveUp = (): void => reject(new PinionError(`The run did not settle within ${timeout} ms.`));
      const timer = timeout === undefined ? undefined : setTimeout(giveUp, Math.min(timeout, MAX_TIMER_MS));
      return () => {
        clearTimeout(timer);
        this.watches.delete(watch);
        forget?.();
      };
    });
  }

  /** Call when records can be sent. Resolves when the agent has answered, and has the client's tools. */
  async opened(): Promise<void> {
    this.#closed = undefined;
    const { tools } = this.requestHandler;
    await (tools.length > 0 ? this.registerTools(tools) : this.request({ type: "get_state" }));
  }

  /** Call when the agent is gone. Every waiting call fails with `error`, and so does every later one. */
  closed(error: Error): void {
    this.#closed = error;
    this.requestHandler.abortAll();
    for (const fail of this.#waiters) fail(error);
  }

  receive(record: RpcResponse | RpcEvent, position: number): void {
    if (record.type === "response") {
      this.#pending.get(record.id)?.(record, position);
    } else {
      this.listeners.notify(record);
      for (const watch of this.watches) watch.handleEvent(record, position);
      this.requestHandler.handle(record);
    }
  }

  /** A promise that also fails when the connection does. `begin` returns its clean-up. */
  async #until<T>(begin: (resolve: (value: T) => void, reject: (error: unknown) => void) => () => void): Promise<T> {
    if (this.#closed) throw this.#closed;
    let cleanUp: (() => void) | undefined;
    return new Promise<T>((resolve, reject) => {
      const end = begin(resolve, reject);
      this.#waiters.add(reject);
      cleanUp = () => {
        this.#waiters.delete(reject);
        end();
      };
    }).finally(() => cleanUp?.());
  }

  /** `onData` is called before the next record is handed out, which a promise could not ensure. */
  #send(
    command: RpcInput,
    onData: (data: unknown, position: number) => void,
    onError: (error: unknown) => void,
  ): () => void {
    const id = command.id ?? `req_${++this.#lastId}`;
    if (this.#pending.has(id)) throw new PinionError(`A command with the id "${id}" is still unanswered.`);
    this.#pending.set(id, (response, position) => {
      if (response.success) onData("data" in response ? response.data : undefined, position);
      else onError(new CommandError(response.command, response.error));
    });
    this.#transport.transmit({ ...command, id }).catch(onError);
    return () => void this.#pending.delete(id);
  }
}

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
class RunWatch {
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

export function encodeRecord(record: RpcInput): string {
  const json = toJson(record);
  // The agent cannot read such a record's id, so its refusal would reach no caller.
  if (new TextEncoder().encode(json).length > MAX_RECORD_BYTES || exceededJsonLimit(json)) {
    throw new UsageError(
      `The ${record.type} is past the limit of ${MAX_RECORD_BYTES / MEGABYTE} MB or ${MAX_JSON_DEPTH} levels of nesting, or of ${MAX_JSON_VALUES} values.`,
    );
  }
  return json;
}

export function registrationOf(tools: ClientTool[]): RpcInput<"register_tools"> {
  return {
    type: "register_tools",
    tools: tools.map(({ name, description, parameters, timeoutMs }) => ({ name, description, parameters, timeoutMs })),
  };
}
