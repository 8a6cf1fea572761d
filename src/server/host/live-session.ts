import { messageOf } from "../../base/errors.ts";
import { isRecord, toJson } from "../../base/json/json.ts";
import { Dispatcher } from "../../commands/dispatcher.ts";
import { stateOf } from "../../commands/subjects/conversation.ts";
import { findCommand } from "../../commands/table.ts";
import type { RpcResponse } from "../../commands/types.ts";
import { encodeResponse } from "../../commands/wire-response.ts";
import { InvalidParams } from "../../protocol/check.ts";
import type { RpcClientEvent, RpcSnapshot } from "../../protocol/events.ts";
import { createEventEncoder } from "../../protocol/wire-event.ts";
import type { AgentSessionRuntime } from "../../sdk/session-runtime.ts";
import type { AgentSessionEvent } from "../../session/events.ts";
import type { RunResult } from "../../session/run/result.ts";
import { TranscriptReducer } from "../../view/transcript-reducer.ts";
import { noteChoice, restoreChoices } from "./choices.ts";
import { type Answer, HostError } from "./host.ts";
import type { Hosting } from "./hosting.ts";
import { dispositionOf, Outcomes } from "./outcomes.ts";
import { firstMessageOf, type SessionRecord } from "./record.ts";
import { type Checkpoint, SessionCheckpointer } from "./session-checkpointer.ts";
import { Successors } from "./session-forker.ts";

/** A session in memory, which takes commands from many clients. It knows no transport and no storage. */
export class LiveSession {
  readonly runtime: AgentSessionRuntime;
  readonly record: SessionRecord;
  /** The result of the run that it took over, if there was one. */
  readonly resumed: Promise<RunResult> | undefined;
  readonly #hosting: Hosting;
  readonly #checkpointer: SessionCheckpointer | undefined;
  readonly #dispatcher: Dispatcher;
  readonly #encode = createEventEncoder();
  readonly #transcript = new TranscriptReducer();
  readonly #outcomes = new Outcomes();
  #waitingRuns = 0;
  /** The id at which the last run ended or, as a run may have died with an earlier process, this session opened. */
  #runSince: number;

  constructor(runtime: AgentSessionRuntime, record: SessionRecord, hosting: Hosting) {
    const { session } = runtime;
    const warn = (thrown: unknown): void => hosting.warn(messageOf(thrown));
    const successors = new Successors(session, record, hosting.neighbours);
    this.runtime = runtime;
    this.record = record;
    this.#hosting = hosting;
    // After a kill, the history may be ahead of the record.
    record.name = session.sessionName;
    record.firstMessage ??= firstMessageOf(session.messages);
    this.#checkpointer = hosting.durability && new SessionCheckpointer(session, hosting.durability);
    const inheritedRun = this.#checkpointer?.pendingRun;
    this.#runSince = inheritedRun?.since ?? hosting.events.lastId;
    session.extensions.bindings.commandContextActions = successors.extensionActions((id) =>
      this.#dispatcher.dialogs.notify({ method: "notify", message: `The work goes on in the session ${id}.` }),
    );
    this.#dispatcher = new Dispatcher(runtime, {
      send: (event) => this.#emit(event),
      onLateFailure: warn,
      backlog: hosting.backlog,
      handlers: { ...successors.handlers(), ...this.#checkpointer?.handlers() },
    });
    this.#checkpointer?.attach(this.#dispatcher);
    this.#dispatcher.started.catch(warn);
    restoreChoices(record, this.#dispatcher, session, hosting.warn);
    if (!inheritedRun) return;
    for (const tool of inheritedRun.runningTools) this.#transcript.setRunning(tool);
    if (inheritedRun.hasPartial) this.#emit({ type: "message_withdrawn" });
    this.resumed = this.#outcomes.next();
    void this.#dispatch({ type: "continue" }, () => {});
  }

  /** True from the moment that a prompt is admitted. */
  get isRunning(): boolean {
    return this.#waitingRuns > 0 || this.runtime.session.isStreaming;
  }

  /** Whether closing it would cut something short. */
  get isBusy(): boolean {
    const { session } = this.runtime;
    const isWorking = !session.isIdle || session.isBashRunning || !!session.extensionRunner?.background.size;
    return isWorking || this.isRunning || this.openRequests().length > 0;
  }

  /** Whether closing it would lose nothing. */
  get isAtRest(): boolean {
    const { session } = this.runtime;
    const hasJobs = session.listJobs().some(({ status }) => status === "running");
    return !this.isBusy && !hasJobs && session.pendingMessageCount === 0;
  }

  /** Nothing unless the host offers durability. */
  checkpoint(): Checkpoint | undefined {
    const { hasPartial } = this.#transcript;
    // A checkpoint leaves out the output so far.
    const runningTools = this.#transcript.runningTools.map(({ toolCallId, toolName, args }) => ({
      toolCallId,
      toolName,
      args,
    }));
    return this.#checkpointer?.checkpoint({ since: this.#runSince, hasPartial, runningTools });
  }

  /** Closes the dialogs of an earlier process that nothing has asked again. */
  closeOrphans(): void {
    if (!this.isRunning) this.#checkpointer?.closeOrphans();
  }

  /** The dialogs and client tool calls that wait for an answer. */
  openRequests(): RpcClientEvent[] {
    return [...this.#dispatcher.dialogs.list(), ...this.#dispatcher.clientTools.list()];
  }

  /** What a late watcher must be told: what extensions show, and the open requests. */
  standingEvents(): RpcClientEvent[] {
    return [...this.#dispatcher.dialogs.shown(), ...this.openRequests()];
  }

  snapshot(reason: RpcSnapshot["reason"]): RpcSnapshot {
    const { session } = this.runtime;
    const isStreaming = session.isStreaming || !!this.#checkpointer?.pendingRun;
    return {
      type: "snapshot",
      reason,
      state: { ...stateOf(session), isStreaming },
      ...this.#transcript.snapshot(session.messages),
      steering: [...session.getSteeringMessages()],
      followUp: [...session.getFollowUpMessages()],
      runningSince: isStreaming ? this.#runSince : undefined,
      lastRun: this.record.lastRun,
    };
  }

  async command(command: unknown): Promise<Answer> {
    const before = this.#hosting.events.lastId;
    const { answer, saving } = await this.#dispatch(command, (response, cause) => {
      const row = findCommand(response.command);
      const eventId = row?.order === "read" ? this.#hosting.events.lastId : this.#effectStart(response, before);
      const isInvalid = !row || cause instanceof InvalidParams;
      const isChoice = response.success && isRecord(command) && noteChoice(this.record, command, this.runtime.session);
      return {
        answer: { json: encodeResponse(response), eventId, isInvalid },
        saving: isChoice && this.#hosting.save(),
      };
    });
    await saving;
    return answer;
  }

  /** `onStarted` is told the answer's `eventId`, at the moment that the run is accepted. */
  async run(params: Record<string, unknown>, onStarted?: (eventId: number) => void): Promise<Answer> {
    const before = this.#hosting.events.lastId;
    const resultOfHandled = this.#outcomes.expectHandled();
    const command = { ...params, type: "prompt", streamingBehavior: undefined };
    return this.#dispatch(command, async (response, cause) => {
      if (!response.success) {
        const isBusy = !this.runtime.session.isIdle && !(cause instanceof InvalidParams);
        if (isBusy) throw new HostError("conflict", "This session is already running. Wait for it, or abort it.");
        throw new HostError("invalid", response.error);
      }
      const eventId = this.#effectStart(response, before);
      if (dispositionOf(response) !== "started") {
        return { json: toJson(resultOfHandled(await this.#resultOfRunAfter(before))), eventId };
      }
      onStarted?.(eventId);
      return { json: toJson(await this.#outcomes.next()), eventId };
    });
  }

  /** Aborts what is running, refuses what is waiting, and resolves when all has ended. */
  stop(): Promise<void> {
    this.#outcomes.noteAbort();
    this.#dispatcher.stop();
    return this.#dispatcher.finish();
  }

  /** The `ModelRuntime` may be shared, so it is left to the host. */
  async dispose(): Promise<void> {
    await this.runtime.session[Symbol.asyncDispose]();
    this.#dispatcher.dispose();
  }

  /** `read` is called at the moment of the response, before the session moves on. */
  #dispatch<T>(command: unknown, read: (response: RpcResponse, cause: unknown) => T | Promise<T>): Promise<T> {
    const startsRun = mayStartRun(command);
    if (startsRun && !this.isRunning) this.#hosting.admitRun();
    if (startsRun) this.#waitingRuns++;
    else if (isRecord(command) && command.type === "abort") this.#outcomes.noteAbort();
    return new Promise((resolve) => {
      this.#dispatcher.dispatch(command, (response, cause) => {
        resolve(read(response, cause));
        if (startsRun) this.#waitingRuns--;
      });
    });
  }

  /** The run that a command started or joined ends after any that settled while the command waited. */
  #effectStart(response: RpcResponse, before: number): number {
    const disposition = dispositionOf(response);
    if (disposition === "started") return this.#hosting.events.lastId;
    return disposition === "queued" ? Math.max(before, this.record.lastRun?.eventId ?? 0) : before;
  }

  /** An extension that took a prompt may have started a run of its own. */
  async #resultOfRunAfter(eventId: number): Promise<RunResult | undefined> {
    await this.runtime.waitForIdle();
    const { lastRun } = this.record;
    return lastRun && lastRun.eventId > eventId ? lastRun.result : undefined;
  }

  #emit(event: AgentSessionEvent | RpcClientEvent): void {
    const { events, onSettled } = this.#hosting;
    events.append(this.#encode(event), event.type === "message_update" && "delta" in event.assistantMessageEvent);
    this.#transcript.apply(event);
    this.#outcomes.observe(event);
    if (event.type === "session_info_changed") {
      this.#remember({ name: event.name });
    } else if (event.type === "message_end" && event.message.role === "user") {
      if (this.record.firstMessage === undefined) this.#remember({ firstMessage: firstMessageOf([event.message]) });
    } else if (event.type === "agent_settled") {
      this.#remember({ lastRun: { since: this.#runSince, eventId: events.lastId, result: event.result } });
      this.#runSince = events.lastId;
      onSettled(event.result);
    }
  }

  #remember(change: Partial<SessionRecord>): void {
    Object.assign(this.record, change);
    this.#hosting.save().catch((thrown: unknown) => this.#hosting.warn(messageOf(thrown)));
  }
}

export function mayStartRun(command: unknown): boolean {
  return isRecord(command) && typeof command.type === "string" && findCommand(command.type)?.startsRun === true;
}
