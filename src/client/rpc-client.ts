import { PinionError, UsageError } from "../base/errors.ts";
import { tryParseObject } from "../base/json/json.ts";
import type { RpcInput, RpcResponse } from "../commands/types.ts";
import type { RpcEvent } from "../protocol/types.ts";
import { AgentClient } from "./agent-client.ts";
import type { AgentProcess, LaunchOptions } from "./agent-process.ts";
import { encodeRecord } from "./connection.ts";
import type { AgentClientOptions } from "./types.ts";

export interface RpcClientOptions extends LaunchOptions, AgentClientOptions {}

const KEPT_STDERR_CHARACTERS = 64 * 1024;

/** Drives `pinion --mode rpc` as a child process. */
export class RpcClient extends AgentClient {
  readonly #options: RpcClientOptions;
  #process: Promise<AgentProcess> | undefined;
  #stderr = "";
  #received = 0;

  constructor(options: RpcClientOptions = {}) {
    super(options);
    this.#options = options;
  }

  /** Resolves when the agent is ready, and rejects with its stderr if it ends first. */
  override async start(): Promise<void> {
    if (this.#process) throw new UsageError("The client is already started.");
    this.#stderr = "";
    this.#process = import("./agent-process.ts").then(({ spawnAgent }) =>
      spawnAgent(this.#options, {
        onLine: (line) => this.#read(line.toString()),
        onStderr: (text) => this.#keepStderr(text),
        onEnd: (how) => this.#ended(how),
      }),
    );
    try {
      await this.connection.opened();
    } catch (thrown) {
      await this.stop();
      throw thrown;
    }
  }

  /** Aborts what is running, and resolves when the process has gone. */
  override async stop(): Promise<void> {
    try {
      await (await this.#process)?.stop();
    } finally {
      this.#process = undefined;
    }
  }

  /** The end of what the agent has written to stderr. */
  getStderr(): string {
    return this.#stderr;
  }

  protected override get position(): number {
    return this.#received;
  }

  protected override async transmit(record: RpcInput): Promise<void> {
    const line = encodeRecord(record);
    await (await this.#process)?.write(`${line}\n`);
  }

  #read(line: string): void {
    const record = tryParseObject(line);
    // A wrapper script may print a line of its own, which is a diagnostic like any other.
    if (record) this.connection.receive(record as RpcResponse | RpcEvent, ++this.#received);
    else this.#keepStderr(`${line}\n`);
  }

  #keepStderr(text: string): void {
    this.#stderr = (this.#stderr + text).slice(-KEPT_STDERR_CHARACTERS);
  }

  #ended(how: string): void {
    this.#process = undefined;
    this.connection.closed(new PinionError(`The agent ${how}.\n${this.#stderr}`.trimEnd()));
  }
}
