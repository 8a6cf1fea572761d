import type { AgentEvent } from "../agent/events.ts";
import type { AgentMessage } from "../agent/messages.ts";
import { messageOf } from "../base/errors.ts";
import type { SessionCore } from "./core.ts";
import type { Inbox } from "./inbox.ts";
import type { Recovery } from "./recovery.ts";
import { problemOf } from "./reply-problem.ts";
import type { Run } from "./run.ts";
import type { RunKeeper } from "./run-request.ts";
import type { Transcript } from "./transcript.ts";

interface RunSource {
  readonly run: Run | undefined;
  readonly keeper: RunKeeper | undefined;
}

interface RecorderParts {
  transcript: Transcript;
  inbox: Inbox;
  recovery: Recovery;
}

/** Stores what the agent says, and passes its events on to the session's listeners. */
export class Recorder {
  readonly #core: SessionCore;
  readonly #parts: RecorderParts;
  readonly #runner: RunSource;

  constructor(core: SessionCore, parts: RecorderParts, runner: RunSource) {
    this.#core = core;
    this.#parts = parts;
    this.#runner = runner;
    const { agent, around } = core;
    agent.subscribe((event) => {
      const hearing = around.hooks?.run.observe(event);
      return hearing ? hearing.then(() => this.#observe(event)) : this.#observe(event);
    });
    agent.onToolResult = (message) => {
      const store = async (): Promise<void> => void (await this.#record(message));
      return around.hooks?.run.finishToolResult(message, store) ?? store();
    };
  }

  /** Not `async`, since most events are deltas and need no promise. */
  #observe(event: AgentEvent): Promise<void> | undefined {
    if (this.#runner.keeper?.admit(event) === false) return undefined;
    if (event.type === "message_end") return this.#finishMessage(event);
    if (event.type === "message_start") this.#parts.inbox.delivered(event.message);
    this.#core.emit(event.type === "agent_end" ? { ...event, willRetry: this.#willRetry() } : event);
    return undefined;
  }

  /** A message is stored before anyone hears that it ended. If it cannot be, they hear that the run failed. */
  async #finishMessage(event: Extract<AgentEvent, { type: "message_end" }>): Promise<void> {
    const { message } = event;
    this.#runner.run?.count(message);
    if (!(await this.#record(message))) return;
    this.#core.emit(event);
    if (message.role === "assistant" && !problemOf(message)) this.#parts.recovery.retry.end();
  }

  async #record(message: AgentMessage): Promise<boolean> {
    try {
      await this.#parts.transcript.record(message);
      return true;
    } catch (thrown) {
      this.#runner.run?.stop("failed", messageOf(thrown));
      return false;
    }
  }

  #willRetry(): boolean {
    const { run } = this.#runner;
    const problem = run?.lastReply && !run.signal.aborted && problemOf(run.lastReply);
    return !!problem && this.#parts.recovery.willRetry(run, problem);
  }
}
