import { Listeners } from "../base/async/listeners.ts";
import { PinionError } from "../base/errors.ts";
import type { RpcCommandType, RpcInput, RpcResponse, RpcResult } from "../commands/types.ts";
import type { RpcEvent } from "../protocol/types.ts";
import { Answerer } from "./answers.ts";
import { registrationOf } from "./records.ts";
import type { RunWatch } from "./run-watch.ts";
import type { AgentClientOptions, ClientTool, DialogHandler, RpcEventListener } from "./types.ts";

/** The agent refused a command, or could not carry it out. */
export class CommandError extends PinionError {
  override name = "CommandError";
  readonly command: string;

  constructor(command: string, message: string) {
    super(message);
    this.command = command;
  }
}

/**
 * Matches responses to commands and hands out events. A subclass carries the records; nothing here needs Node.
 *
 * Each record has a position. An event came after a command took effect if its position is above the response's.
 */
export abstract class ClientConnection {
  readonly #pending = new Map<string | undefined, (response: RpcResponse, position: number) => void>();
  readonly #waiters = new Set<(error: Error) => void>();
  readonly #listeners = new Listeners<[RpcEvent]>();
  protected readonly answerer: Answerer = new Answerer((answer) => this.transmit(answer));
  protected readonly watches: Set<RunWatch> = new Set();
  #lastId = 0;
  #closed: Error | undefined = new PinionError("The client is not started. Call start() first.");

  constructor({ tools = [], onDialog }: AgentClientOptions) {
    this.answerer.tools = tools;
    this.answerer.onDialog = onDialog;
  }

  abstract start(): Promise<void>;
  abstract stop(): Promise<void>;
  /** The position of the last event that was received. */
  protected abstract get position(): number;
  /** Sends one record, after those before it. What comes back goes to `receive`. */
  protected abstract transmit(record: RpcInput): Promise<void>;

  /** Sends any command, and resolves to its response's `data`. */
  request<Type extends RpcCommandType>(command: { type: Type } & RpcInput<Type>): Promise<RpcResult<Type>> {
    return this.until((resolve, reject) =>
      this.send(command as RpcInput, (data) => resolve(data as RpcResult<Type>), reject),
    );
  }

  /** As `onAnyEvent`, typed for a listener that knows only a session's events. */
  onEvent(listener: RpcEventListener): () => void {
    return this.onAnyEvent(listener as (event: RpcEvent) => void);
  }

  /** Hears every record that is not a response. Returns a function that unsubscribes. */
  onAnyEvent(listener: (event: RpcEvent) => void): () => void {
    return this.#listeners.add(listener);
  }

  setDialogHandler(handler: DialogHandler | undefined): void {
    this.answerer.onDialog = handler;
  }

  /** Offers these functions to the model, in place of those offered before. */
  async registerTools(tools: ClientTool[]): Promise<void> {
    await this.until<void>((resolve, reject) => {
      const adopt = (): void => {
        this.answerer.tools = tools;
        resolve();
      };
      return this.send(registrationOf(tools), adopt, reject);
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  /** Call when records can be sent. Resolves when the agent has answered, and has the client's tools. */
  protected async opened(): Promise<void> {
    this.#closed = undefined;
    const { tools } = this.answerer;
    await (tools.length > 0 ? this.registerTools(tools) : this.request({ type: "get_state" }));
  }

  /** Call when the agent is gone. Every waiting call fails with `error`, and so does every later one. */
  protected closed(error: Error): void {
    this.#closed = error;
    this.answerer.abortAll();
    for (const fail of this.#waiters) fail(error);
  }

  protected receive(record: RpcResponse | RpcEvent, position: number): void {
    if (record.type === "response") {
      this.#pending.get(record.id)?.(record, position);
    } else {
      this.#listeners.notify(record);
      for (const watch of this.watches) watch.hear(record, position);
      this.answerer.handle(record);
    }
  }

  /** A promise that also fails when the connection does. `begin` returns its clean-up. */
  protected async until<T>(
    begin: (resolve: (value: T) => void, reject: (error: unknown) => void) => () => void,
  ): Promise<T> {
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
  protected send(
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
    this.transmit({ ...command, id }).catch(onError);
    return () => void this.#pending.delete(id);
  }
}
