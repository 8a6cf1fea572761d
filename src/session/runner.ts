import type { AgentEvent } from "../agent/events.ts";
import type { AgentMessage } from "../agent/messages.ts";
import { onAbort } from "../base/abort.ts";
import { messageOf } from "../base/errors.ts";
import type { SessionCore } from "./core.ts";
import type { Inbox } from "./inbox.ts";
import type { Instructions } from "./instructions.ts";
import { problemOf, type ReplyProblem } from "./reply-problem.ts";
import type { Retry } from "./retry.ts";
import { Run } from "./run.ts";
import type { RunResult } from "./run-result.ts";
import type { Transcript } from "./transcript.ts";

/** A model that is told of the output limit this often, and still hits it, will not learn. */
const MAX_CUT_OFFS = 3;

export interface RunnerParts {
  transcript: Transcript;
  instructions: Instructions;
  inbox: Inbox;
  retry: Retry;
}

/** Drives the agent from a prompt to exactly one `agent_settled`, storing each message on the way. */
export class Runner {
  readonly #core: SessionCore;
  readonly #parts: RunnerParts;
  #run: Run | undefined;
  #settled: Promise<unknown> = Promise.resolve();

  constructor(core: SessionCore, parts: RunnerParts) {
    this.#core = core;
    this.#parts = parts;
    const { agent } = core;
    agent.subscribe((event) => this.#observe(event));
    agent.onToolResult = (message) => this.#record(message);
    agent.prepareNextTurnWithContext = () => ({ messages: parts.instructions.update() });
    agent.finishTurn = () => ((this.#run?.cutOffs ?? 0) >= MAX_CUT_OFFS ? { action: "end" } : undefined);
  }

  get isRunning(): boolean {
    return this.#run !== undefined;
  }

  start(prompts: AgentMessage[]): Promise<RunResult> {
    const run = new Run();
    this.#run = run;
    onAbort(run.signal, () => this.#core.agent.abort());
    const settled = this.#drive(run, prompts)
      .catch((thrown: unknown) => run.stop("failed", messageOf(thrown)))
      .then(() => this.#settle(run));
    this.#settled = settled;
    return settled;
  }

  abort(): void {
    this.#run?.stop("aborted", "The run was aborted.");
  }

  async waitForIdle(): Promise<void> {
    while (this.#run) await this.#settled;
  }

  async #drive(run: Run, prompts: AgentMessage[]): Promise<void> {
    const { agent, history } = this.#core;
    const { transcript, instructions, retry } = this.#parts;
    history.catchUp();
    transcript.refresh();
    await agent.prompt([...instructions.update(), ...prompts]);

    while (!run.signal.aborted && run.lastReply) {
      const problem = problemOf(run.lastReply);
      if (problem) {
        if (!retry.allows(problem)) return run.stop("failed", finalWords(problem));
        transcript.withdraw(run.lastReply);
        run.turns--;
        if (!(await retry.wait(problem, run.signal))) return run.stop("failed", problem.message);
      } else if (!agent.hasQueuedMessages()) return;
      await agent.continue();
    }
  }

  #settle(run: Run): RunResult {
    const result = run.result();
    this.#parts.retry.end(result.error);
    this.#run = undefined;
    this.#core.emit({ type: "agent_settled", aborted: result.status === "aborted", result });
    return result;
  }

  /** Not `async`, since most events are deltas and need no promise. */
  #observe(event: AgentEvent): Promise<void> | undefined {
    if (event.type === "message_end") return this.#finishMessage(event);
    if (event.type === "message_start") this.#parts.inbox.delivered(event.message);
    this.#core.emit(event.type === "agent_end" ? { ...event, willRetry: this.#willRetry() } : event);
    return undefined;
  }

  /** A message is on disk before anyone hears that it ended. */
  async #finishMessage(event: Extract<AgentEvent, { type: "message_end" }>): Promise<void> {
    const { message } = event;
    this.#run?.count(message);
    await this.#record(message);
    this.#core.emit(event);
    if (message.role === "assistant" && !problemOf(message)) this.#parts.retry.end();
  }

  async #record(message: AgentMessage): Promise<void> {
    try {
      await this.#parts.transcript.record(message);
    } catch (thrown) {
      this.#run?.stop("failed", messageOf(thrown));
    }
  }

  #willRetry(): boolean {
    const problem = this.#run?.lastReply && !this.#run.signal.aborted && problemOf(this.#run.lastReply);
    return !!problem && this.#parts.retry.allows(problem);
  }
}

function finalWords({ message, retryAfterMs }: ReplyProblem): string {
  return retryAfterMs ? `${message} The provider asks for a wait of ${Math.ceil(retryAfterMs / 1000)} s.` : message;
}
