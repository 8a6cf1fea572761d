import { Listeners } from "../base/async/listeners.ts";
import { PinionError } from "../base/errors.ts";
import { MAX_TIMER_MS } from "../base/limits.ts";
import type { RpcCommandType, RpcInput, RpcResponse, RpcResult } from "../commands/types.ts";
import type { RpcEvent } from "../protocol/types.ts";
import type { RunResult } from "../session/run/result.ts";
import { registrationOf } from "./records.ts";
import { RequestHandler } from "./request-handler.ts";
import { RunWatch } from "./run-watch.ts";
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
  }): Promise<RunResult | undefined> {
    const { command, timeout, onEvent } = wait;
    return this.#until((resolve, reject) => {
      const watch = new RunWatch({ resolve, reject, onEvent, needsResult: command?.type !== "get_state" });
      const onData = (data: unknown, position: number): void => {
        const { disposition, isStreaming } = data as Partial<RpcResult<"prompt"> & RpcResult<"get_state">>;
        if (disposition === "handled" || isStreaming === false) resolve(undefined);
        else watch.begin(position);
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
