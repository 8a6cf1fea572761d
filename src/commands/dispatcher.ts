import { messageOf, PinionError } from "../base/errors.ts";
import { isRecord } from "../base/json/json.ts";
import { MEGABYTE } from "../base/limits.ts";
import { didYouMean } from "../base/text/suggest.ts";
import { readParams } from "../protocol/check.ts";
import { CommandQueue } from "../protocol/command-queue.ts";
import type { RpcClientEvent } from "../protocol/events.ts";
import type { AgentSession } from "../sdk/agent-session.ts";
import type { AgentSessionRuntime } from "../sdk/session-runtime.ts";
import type { AgentSessionEvent } from "../session/events.ts";
import { ClientTools } from "./client-tools.ts";
import type { Call, CommandRow } from "./command.ts";
import { DialogBroker } from "./dialogs.ts";
import { COMMAND_NAMES, COMMANDS, findCommand, type Handlers } from "./table.ts";
import type { RpcInputType, RpcResponse } from "./types.ts";

const MAX_ECHOED_NAME = 100;
const MAX_UNREAD_CHARACTERS = 8 * MEGABYTE;
const GAP = "\n[Some output is left out here, because the client was too far behind.]\n";

/** The transport's side. A record refers to live state, so encode it before returning. */
export interface Peer {
  send(event: AgentSessionEvent | RpcClientEvent): void;
  /** A promise while the client is behind with its reading. The model's stream and the waiting commands wait for it. */
  backlog?(): Promise<void> | undefined;
  /** Runs when the extensions have started, or failed to, and before the first command. */
  onStarted?(): Promise<void>;
  /** A command failed after its response had gone out. */
  onLateFailure(thrown: unknown): void;
  /** An extension asks to end, once the accepted work is done. */
  onShutdown?(): void;
  /** For the commands that mean something else on this transport. */
  handlers?: Handlers;
}

/** Called exactly once for each record. `cause` is what a failed command threw. */
export type Respond = (response: RpcResponse, cause?: unknown) => void;

interface RunningCommand {
  type: RpcInputType;
  id: string | undefined;
  row: CommandRow;
  stopping: AbortController | undefined;
}

export function failure(command: string, error: string, id?: string): RpcResponse {
  return { id, type: "response", command, success: false, error };
}

function notACommand(type: unknown, id: string | undefined): RpcResponse {
  if (typeof type !== "string") return failure("parse", 'A command is a JSON object whose "type" is a string.', id);
  const name = type.slice(0, MAX_ECHOED_NAME);
  return failure(name, `Unknown command: ${name}.${didYouMean(name, COMMAND_NAMES)}`, id);
}

/** Runs the command table on one runtime. It knows no transport: records come in, and records go out. */
export class Dispatcher {
  readonly dialogs: DialogBroker;
  readonly clientTools: ClientTools;
  /** Settles when the extensions have started. Commands wait for that by themselves. */
  readonly started: Promise<void>;
  readonly #runtime: AgentSessionRuntime;
  readonly #peer: Peer;
  readonly #queue = new CommandQueue();
  readonly #running = new Map<RunningCommand, Promise<void>>();
  /** What stops the running commands, by the type of the command that does so. */
  readonly #stoppable = new Map<unknown, Set<AbortController>>();
  readonly #stopFollowing: () => void;
  #subscriptions: (() => void)[] = [];
  #stopped = false;

  constructor(runtime: AgentSessionRuntime, peer: Peer) {
    this.#runtime = runtime;
    this.#peer = peer;
    this.clientTools = new ClientTools((event) => peer.send(event));
    this.dialogs = new DialogBroker((event) => {
      peer.send(event);
      // The current command may be the one that asks, and a client may need to read before it can answer.
      if (this.dialogs.requests.list().length > 0) this.#queue.markLongRunning();
    });
    this.#follow(runtime.session);
    this.#stopFollowing = runtime.onSessionChange(() => this.#follow(runtime.session));
    this.started = this.#queue
      .turn("exclusive")
      .then((endTurn) => this.#bind().finally(peer.onStarted).finally(endTurn));
  }

  /** Takes any parsed JSON. The order of the calls is the order of the commands. */
  dispatch(record: unknown, respond: Respond): void {
    const fields = isRecord(record) ? record : {};
    const { type } = fields;
    const id = (fields.id ?? undefined) as string | undefined;
    const row = typeof type === "string" ? findCommand(type) : undefined;
    if (!row) {
      respond(notACommand(type, id));
      return;
    }
    const stopped = this.#stoppable.get(type) ?? [];
    this.#stoppable.delete(type);
    for (const stopping of stopped) stopping.abort();
    const entry = { type: type as RpcInputType, id, row, stopping: row.stoppedBy && new AbortController() };
    const { stopping } = entry;
    if (stopping) this.#stoppable.set(row.stoppedBy, (this.#stoppable.get(row.stoppedBy) ?? new Set()).add(stopping));
    const forget = (): void => {
      this.#running.delete(entry);
      if (stopping) this.#stoppable.get(row.stoppedBy)?.delete(stopping);
    };
    this.#running.set(entry, this.#run(entry, fields, respond).finally(forget));
  }

  /** No more records will come. Resolves when the accepted work is done; whatever needs the client fails. */
  async finish(): Promise<void> {
    // An answer that has already come must reach its request before that is closed.
    await Promise.all([...this.#running].flatMap(([{ row }, done]) => (row.isAnswer ? done : [])));
    this.dialogs.requests.disconnect();
    this.clientTools.requests.disconnect();
    await Promise.allSettled([this.started, ...this.#running.values()]);
    await this.#runtime.waitForIdle();
  }

  /** Ends what is running, and refuses what is waiting. */
  stop(): void {
    this.#stopped = true;
    for (const { stopping } of this.#running.keys()) stopping?.abort();
    this.dialogs.requests.disconnect();
    this.#runtime.session.abortBash();
    void this.#runtime.session.abort();
  }

  /** Lets go of the runtime, which stays usable. */
  dispose(): void {
    this.#stopFollowing();
    for (const unsubscribe of this.#subscriptions) unsubscribe();
  }

  #bind(): Promise<void> {
    return this.#runtime.bindExtensions({
      mode: "rpc",
      onDialog: (dialog, signal) => this.dialogs.open(dialog, signal),
      onNotice: (notice) => this.dialogs.notify(notice),
      onError: ({ extensionPath, event, error }) =>
        this.#peer.send({ type: "extension_error", extensionPath, event, error }),
      shutdownHandler: () => this.#peer.onShutdown?.(),
    });
  }

  #follow(session: AgentSession): void {
    for (const unsubscribe of this.#subscriptions) unsubscribe();
    this.#subscriptions = [
      session.subscribe(
        limitShellOutput(
          (event) => this.#peer.send(event),
          () => this.#peer.backlog?.() !== undefined,
        ),
      ),
      session.agent.subscribe(() => this.#peer.backlog?.()),
    ];
    this.clientTools.addTo(session);
  }

  /** Nothing is awaited before an immediate command with no parameters, so it acts within `dispatch`. */
  async #run(
    { type, id, row, stopping }: RunningCommand,
    record: Record<string, unknown>,
    respond: Respond,
  ): Promise<void> {
    const signal = stopping?.signal;
    const endTurn = row.order === "immediate" ? undefined : await this.#queue.turn(row.order, signal);
    let responded = false;
    const accept = (data: unknown): void => {
      if (responded) return;
      respond({ id, type: "response", command: type, success: true, data: row.result && data } as RpcResponse);
      responded = true;
      // A run that was stopped before it began still has to settle, and would refuse the next prompt.
      if (!signal?.aborted) endTurn?.();
    };
    try {
      if (endTurn) await this.#peer.backlog?.();
      const params = row.params && (await readParams(record, row.params));
      if (this.#stopped) throw new PinionError("The agent is shutting down.");
      const handler = (this.#peer.handlers?.[type] ?? COMMANDS[type].run) as (params: unknown, call: Call) => unknown;
      accept(await handler(params, { ...this.#callContext(), id, signal, accept }));
    } catch (thrown) {
      if (responded) this.#peer.onLateFailure(thrown);
      else respond(failure(type, messageOf(thrown), id), thrown);
    } finally {
      endTurn?.();
    }
  }

  #callContext(): Omit<Call, "id" | "signal" | "accept"> {
    return {
      runtime: this.#runtime,
      session: this.#runtime.session,
      dialogs: this.dialogs,
      clientTools: this.clientTools,
      commandNames: COMMAND_NAMES,
      inTurn: (work) => this.#queue.turn("read").then((endTurn) => work().finally(endTurn)),
    };
  }
}

/** A shell cannot be told to wait as a model's stream can, so output that a client does not read is dropped. */
function limitShellOutput(
  send: (event: AgentSessionEvent) => void,
  isBehind: () => boolean,
): (event: AgentSessionEvent) => void {
  let unread = 0;
  return (event) => {
    if (event.type !== "bash_execution_update") return send(event);
    if (!isBehind()) unread = 0;
    if (unread > MAX_UNREAD_CHARACTERS) return;
    unread += event.delta.length;
    send(unread > MAX_UNREAD_CHARACTERS ? { ...event, delta: event.delta + GAP } : event);
  };
}
