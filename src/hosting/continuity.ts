import type { Dispatcher } from "../commands/dispatcher.ts";
import type { Handlers } from "../commands/handler.ts";
import { runHandlers, runOptions } from "../commands/handlers/run.ts";
import type { KeptRequest } from "../commands/open-requests.ts";
import type { RpcDialog, RpcNotice } from "../protocol/dialogs.ts";
import type { RpcSnapshot, RpcToolRequest } from "../protocol/events.ts";
import type { RpcParams } from "../protocol/types.ts";
import { AgentSession } from "../runtime/agent-session.ts";
import type { RunCheckpoint } from "../session/handover/checkpoint.ts";
import { Handover } from "../session/handover/handover.ts";
import type { QueuedMessage } from "../session/inbox.ts";
import type { SessionParts } from "../session/parts.ts";

export const CHECKPOINT_VERSION = 1;

/** How a run looks to those who watch it. */
export interface RunView {
  since: number;
  /** They have seen the start of a reply, and not its end. */
  hasPartial: boolean;
  runningTools: RpcSnapshot["runningTools"];
}

/** What another process needs, beside the history and the record, to go on where a live session stands. */
export interface Checkpoint {
  version: number;
  run?: RunCheckpoint & RunView;
  queued: QueuedMessage[];
  /** For late watchers. The next process starts with none, as its extensions show their own. */
  shown: RpcNotice[];
  dialogs: KeptRequest<RpcDialog, RpcParams<"extension_ui_response">>[];
  toolCalls: KeptRequest<RpcToolRequest, RpcParams<"tool_response">>[];
}

/** Offered by a host whose sessions outlive the process. */
export interface Durability {
  inherited: Checkpoint | undefined;
  /** Resolves when the checkpoint is stored, and this process is known to hold the session. */
  secure(): Promise<void>;
}

/** Takes a live session up from a checkpoint, and makes the next. */
export class Continuity {
  readonly #parts: SessionParts;
  readonly #handover: Handover;
  readonly #inherited: Checkpoint | undefined;
  #dispatcher: Dispatcher | undefined;
  #pendingRun: Checkpoint["run"];

  /** Make it before anything listens to the session, since what it restores is no news. */
  constructor(session: AgentSession, { inherited, secure }: Durability) {
    const mayRejoin = (name: string): boolean => this.#dispatcher?.clientTools.has(name) ?? false;
    this.#parts = AgentSession.partsOf(session);
    this.#handover = new Handover(this.#parts, { secure, mayRejoin });
    this.#inherited = inherited;
    this.#pendingRun = inherited?.run;
    for (const { delivery, message } of inherited?.queued ?? []) this.#parts.inbox.add(delivery, message);
  }

  /** The inherited run, until it has started again. */
  get pendingRun(): Checkpoint["run"] {
    return this.#pendingRun;
  }

  /** The first `continue` takes the inherited run up. As a command it comes after the start, and an abort finds it. */
  handlers(): Partial<Handlers> {
    return {
      continue: async (params, call) => {
        const saved = this.#pendingRun;
        if (!saved) return runHandlers.continue(params, call);
        const { signal } = await runOptions(call);
        const onAccepted = (): void => {
          this.#pendingRun = undefined;
          call.accept({ disposition: "started" });
        };
        await this.#handover.resume(saved, { signal, onAccepted });
      },
    };
  }

  attach(dispatcher: Dispatcher): void {
    const { dialogs, clientTools } = dispatcher;
    const forget = (): void => {
      dialogs.requests.forget();
      clientTools.requests.forget();
    };
    this.#dispatcher = dispatcher;
    dialogs.requests.subjectOf = () => this.#handover.guardedCallId;
    clientTools.requests.subjectOf = ({ toolCallId }) => toolCallId;
    dialogs.requests.inherit(this.#inherited?.dialogs ?? []);
    clientTools.requests.inherit(this.#inherited?.toolCalls ?? []);
    this.#parts.listeners.add(({ type }) => {
      if (type === "turn_end" || type === "agent_settled") forget();
    });
    if (!this.#pendingRun) forget();
  }

  /** It refers to live state, so encode it at once. */
  checkpoint(view: RunView): Checkpoint {
    const run = this.#handover.checkpoint();
    const hasPartial = view.hasPartial && !run?.unannounced;
    return {
      version: CHECKPOINT_VERSION,
      run: run ? { ...run, ...view, hasPartial } : this.#pendingRun && { ...this.#pendingRun, hasPartial: false },
      queued: this.#parts.inbox.list(),
      shown: this.#dispatcher?.dialogs.shown() ?? [],
      dialogs: this.#dispatcher?.dialogs.requests.kept ?? [],
      toolCalls: this.#dispatcher?.clientTools.requests.kept ?? [],
    };
  }
}

/** As `LiveSession.standingEvents` gave them at that moment. */
export function standingEventsOf(checkpoint: Checkpoint): (RpcNotice | RpcDialog | RpcToolRequest)[] {
  return [...checkpoint.shown, ...openRequestsOf(checkpoint)];
}

export function openRequestsOf({ dialogs, toolCalls }: Checkpoint): (RpcDialog | RpcToolRequest)[] {
  return [...dialogs, ...toolCalls].flatMap(({ request, answer }) => (answer ? [] : request));
}
