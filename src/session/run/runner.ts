import type { AgentEvent } from "../../agent/events.ts";
import type { Harness } from "../../agent/harness.ts";
import type { AgentContext, AgentTurnContext, AgentTurnDecision } from "../../agent/hooks.ts";
import type { AgentMessage } from "../../agent/messages.ts";
import type { ModelStage } from "../../agent/model-stages.ts";
import { NO_MODEL } from "../../agent/state.ts";
import type { ToolStage } from "../../agent/tool-stages.ts";
import type { AssistantMessage } from "../../ai/types/messages.ts";
import { onAbort, onSharedAbort } from "../../base/async/abort.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import { noModelError } from "../../models/initial-model.ts";
import type { SessionCore } from "../core.ts";
import type { RunHooks } from "../hooks.ts";
import type { Instructions } from "../model/instructions.ts";
import type { ModelSelection } from "../model/selection.ts";
import type { SessionBudget } from "../model/session-budget.ts";
import type { Fallback, Recovery } from "../recovery/recovery.ts";
import { problemOf, type ReplyProblem } from "../recovery/reply-problem.ts";
import type { ToolSet } from "../tools/tool-set.ts";
import type { Transcript } from "../transcript.ts";
import type { Account } from "./account.ts";
import type { Attempts } from "./attempts.ts";
import type { ChangeTracking } from "./change-tracking.ts";
import { correctionFor } from "./corrections.ts";
import type { RunLimits } from "./limits.ts";
import type { RunResult } from "./result.ts";
import { Run } from "./run.ts";

/** A model that is told of the output limit this often, and still hits it, will not learn. */
const MAX_CUT_OFFS = 3;

export interface RunnerParts {
  transcript: Transcript;
  instructions: Instructions;
  tools: ToolSet;
  models: ModelSelection;
  recovery: Recovery;
  fallback: Fallback;
  changes: ChangeTracking;
  budget: SessionBudget;
}

/** Drives the agent from a prompt to exactly one `agent_settled`. */
export class Runner {
  account: Account | undefined;
  readonly #core: SessionCore;
  readonly #parts: RunnerParts;
  observer: RunObserver | undefined;
  #run: Run | undefined;
  #attempts: Attempts | undefined;
  #settled: Promise<unknown> = Promise.resolve();
  /** Settles when the latest run has been accepted or refused. */
  #accepted: Promise<unknown> = Promise.resolve();
  #isSettling = false;

  constructor(core: SessionCore, parts: RunnerParts) {
    this.#core = core;
    this.#parts = parts;
  }

  /** A stage of the model pipeline. */
  readonly enforceLimits: ModelStage = async (request, next) => {
    const run = request.purpose === "turn" ? this.#run : undefined;
    try {
      this.#core.sandbox?.assertFolderExists();
      // The model may have been changed since the run began.
      if (run?.hasCostLimit) this.#core.models.assertPriced(request.model);
      const { input, output, unknown } = request.model.cost;
      // A subtask and a summary spend the run's money too.
      if (unknown || input + output > 0) this.#run?.requireKnownCost();
    } catch (thrown) {
      run?.stop("failed", messageOf(thrown));
    }
    if (run && !run.mayRequest()) run.signal.throwIfAborted();
    return next(request);
  };

  /** What the loop asks of the session between requests. */
  readonly loopHooks: Omit<Harness, "callTool" | "requestModel"> = {
    takeUnfinishedReply: () => this.#run?.takeUnfinished(),
    finishTurn: async (turn, wanted) => (this.#run ? this.#finishTurn(this.#run, turn, wanted) : wanted),
    prepareContext: async () => this.#run && this.#makeRoom(this.#run),
    takeUpdates: async () => (this.#run ? this.#takeUpdates() : []),
  };

  get run(): Run | undefined {
    return this.#run;
  }

  /** The signal of the run in progress. */
  get signal(): AbortSignal | undefined {
    return this.#run?.signal;
  }

  /** Resolves when the latest run has settled. */
  get settled(): Promise<unknown> {
    return this.#settled;
  }

  /** True once the run can take no more input, until its `agent_settled`. */
  get isSettling(): boolean {
    return this.#isSettling;
  }

  get #hooks(): RunHooks | undefined {
    return this.#core.env.hooks?.run;
  }

  /** Rejects only when the run is refused, and then emits nothing. The session is busy from this call on. */
  start(request: RunRequest): Promise<RunResult> {
    const run = request.resumed?.run ?? new Run(request.limits);
    run.opening = request.prompts;
    this.#run = run;
    run.traceparent ??= request.traceparent;
    const work = (): Promise<RunResult> => this.#runToEnd(run, request);
    const result = this.#core.tracing?.runSpan(run, work) ?? work();
    this.#settled = Promise.allSettled([result]);
    return result;
  }

  abort(): void {
    this.#run?.stop("aborted", "The run was aborted.");
  }

  /** Does work beside the run in progress, which waits for it before its checks and before it settles. */
  async alongside<T>(work: (run: Run) => Promise<T>): Promise<T> {
    const run = this.#run;
    if (!run || this.#isSettling) throw new UsageError("The run is settling, and can take no more work.");
    const done = this.#accepted.then(() => work(run));
    run.sideWork.add(done);
    return done.finally(() => run.sideWork.delete(done));
  }

  async #runToEnd(run: Run, request: RunRequest): Promise<RunResult> {
    const { signal, onAccepted, resumed, isSideWorkOnly } = request;
    const { transcript, instructions, tools, recovery, fallback, changes } = this.#parts;
    const fail = (thrown: unknown): void => run.stop("failed", messageOf(thrown));
    const stopListening = onSharedAbort(signal, () => this.abort());
    let result: RunResult | undefined;
    try {
      this.#accepted = this.#accept(run, request);
      await this.#accepted;
      // Another process could not go on with a handler's work.
      if (!isSideWorkOnly) this.observer?.begin(run);
      onAccepted?.();
      await (isSideWorkOnly ? this.#hostSideWork(run) : this.#drive(run, resumed)).catch(fail);
      await run.sideWorkEnded();
      this.#isSettling = true;
      if (!run.isSuspended) await changes.end(run);
      run.attempts = this.#attempts?.list();
      await fallback.restore().catch(fail);
      await this.#attempts?.restoreModel().catch(fail);
      await transcript.endRun().catch(fail);
      instructions.forRun = undefined;
      result = run.finish();
      await this.#hooks?.settled(result);
    } finally {
      if (this.account) await this.account.endRun();
      stopListening();
      if (run.output) tools.unregister([run.output.tool.name]);
      result ??= run.finish();
      recovery.retry.end(result.error);
      this.#run = this.#attempts = this.#core.routedTo = undefined;
      this.#isSettling = false;
    }
    this.#core.emit({ type: "agent_settled", aborted: result.status === "aborted", result });
    return result;
  }

  async #accept(run: Run, { resumed, isSideWorkOnly }: RunRequest): Promise<void> {
    if (this.account) await this.account.beginRun(resumed !== undefined);
    const isContinued = resumed !== undefined || (run.opening.length === 0 && !isSideWorkOnly);
    await this.#prepare(run, isContinued).catch((thrown: unknown) => {
      if (!resumed) throw thrown;
      run.stop("failed", messageOf(thrown));
    });
    run.budget = this.#parts.budget.accept(run.limits.budget);
  }

  /** The session's own model is asked only about messages that were queued meanwhile. */
  async #hostSideWork(run: Run): Promise<void> {
    this.#parts.transcript.beginRun();
    await run.sideWorkEnded();
    if (this.#core.agent.hasQueuedMessages() && run.mayRequest()) await this.#attempt(run, []);
  }

  async #prepare(run: Run, isContinued: boolean): Promise<void> {
    await preflight(run, this.#core, this.#parts);
    if (run.limits.attempts || run.limits.attemptModels)
      this.#attempts = new (await import("./attempts.ts")).Attempts(run, this.#core, this.#parts);
    await this.#parts.changes.begin(run, isContinued);
  }

  async #drive(run: Run, resumed: RunRequest["resumed"]): Promise<void> {
    const { agent } = this.#core;
    const { transcript } = this.#parts;
    const prompts = run.opening;
    transcript.beginRun();
    if (resumed) await resumed.restore();
    if (this.#attempts) await this.#attempts.begin(resumed !== undefined);
    // A run with no new message goes on answering the user's latest.
    const latest = agent.state.messages.findLast(({ role }) => role === "user");
    if (prompts.length === 0 && latest) run.prompts.push(latest);
    const trigger = resumed?.isPrepared ? undefined : prompts[0];
    const added = trigger && (await this.#hooks?.beforeRun(trigger));
    run.opening = [...prompts, ...(added ?? [])];
    await this.#attempt(run, run.opening);
    while (await this.#attempts?.next()) await this.#attempt(run, []);
  }

  /** Runs the loop, as often as it takes, until the work is done or the run is stopped. */
  async #attempt(run: Run, opening: AgentMessage[]): Promise<void> {
    const { agent } = this.#core;
    let incoming = opening;
    for (;;) {
      const takesQueue = !run.unfinished && incoming.length === 0 && agent.hasQueuedMessages();
      const messages = takesQueue || run.unfinished ? [] : [...(await this.#takeUpdates()), ...incoming];
      const looping = takesQueue ? agent.continue() : agent.prompt(messages);
      const stopListening = onAbort(run.signal, () => agent.abort());
      await looping.finally(stopListening);
      if (run.signal.aborted || !run.lastReply) return;

      incoming = [];
      const problem = problemOf(run.lastReply);
      if (problem) await this.#recover(run, run.lastReply, problem);
      else if (run.output && !run.output.submitted && !agent.hasQueuedMessages()) incoming = [run.output.remind()];
      else if (!(await this.#hasMoreToDo(run))) {
        incoming = await this.#verify(run);
        if (incoming.length === 0 && !agent.hasQueuedMessages())
          return this.#core.models.replay?.assertRunFinished(this.#core.history.getSessionId());
      }
      if (run.output?.failure) return run.failAttempt(run.output.failure);
      if (!run.mayRequest()) return;
    }
  }

  async #recover(run: Run, reply: AssistantMessage, problem: ReplyProblem): Promise<void> {
    const { recovery } = this.#parts;
    const isRescued = !recovery.willRetry(run, problem) && (await this.#hooks?.beforeSettle("error"));
    if (!isRescued) await recovery.recover(run, reply, problem);
  }

  /** Resolves to the messages that send the model back to work, if a check has failed. */
  async #verify(run: Run): Promise<AgentMessage[]> {
    if (!run.limits.verify || run.signal.aborted) return [];
    const { transcript, changes } = this.#parts;
    const notes = await (await import("./verification.ts")).verify(run, this.#core, changes);
    if (!run.verification?.passed && run.mayRequest()) {
      if (run.output) run.output.state.submitted = undefined;
      return notes;
    }
    for (const note of notes) transcript.addWithoutReply(note);
    return [];
  }

  async #hasMoreToDo(run: Run): Promise<boolean> {
    const { agent, jobs } = this.#core;
    await run.sideWorkEnded();
    // An extension may queue a message while it is asked.
    if (agent.hasQueuedMessages() || (await this.#hooks?.beforeSettle("completed")) || agent.hasQueuedMessages())
      return true;
    return !run.reachedLimit() && jobs.remind();
  }

  async #finishTurn(
    run: Run,
    turn: AgentTurnContext,
    hostWants?: AgentTurnDecision,
  ): Promise<AgentTurnDecision | undefined> {
    const { message, awaitsReply, toolResults } = turn;
    const { transcript, tools } = this.#parts;
    const correction = correctionFor(run, turn, tools.active());
    const extensionWantsMore = await this.#hooks?.endTurn(turn);
    if (correction) transcript.addWithoutReply(correction);
    transcript.endTurn();
    if (message.stopReason === "error" || message.stopReason === "aborted") return undefined;
    if (run.output?.failure) run.failAttempt(run.output.failure);
    const isWanted = extensionWantsMore || hostWants?.action === "continue" || (correction && toolResults.length === 0);
    const hasWork = isWanted || (awaitsReply && !run.output?.submitted) || this.#core.agent.hasQueuedMessages();
    if (!hasWork || hostWants?.action === "end" || run.cutOffs >= MAX_CUT_OFFS || !run.mayRequest())
      return { action: "end" };
    return isWanted ? { action: "continue" } : undefined;
  }

  async #takeUpdates(): Promise<AgentMessage[]> {
    return [...(await this.#parts.instructions.update()), ...this.#core.jobs.takeNotices()];
  }

  /** Room for a new prompt is made once the prompt is stored, so that a kill during the summary cannot lose it. */
  async #makeRoom(run: Run): Promise<AgentContext | undefined> {
    const { state } = this.#core.agent;
    const before = state.messages;
    await this.#parts.recovery.makeRoom(run);
    return state.messages === before ? undefined : { messages: state.messages, tools: state.tools };
  }
}

export interface RunRequest {
  /** Empty to go on from where the conversation stands. */
  prompts: AgentMessage[];
  limits: RunLimits;
  signal?: AbortSignal;
  traceparent?: string;
  /** For a run with no prompt, which exists for the work that is done `alongside` it. */
  isSideWorkOnly?: boolean;
  /** Called before the first event, once it is sure that the run will settle. */
  onAccepted?(): void;
  /** For a run that another process began. It is never refused. */
  resumed?: {
    run: Run;
    /** Extensions have had their say on the prompt. */
    isPrepared: boolean;
    /** Puts the session's parts back as they were, just before the first event. */
    restore(): Promise<void>;
  };
}

/** Follows each run, so that another process could go on with it. */
export interface RunObserver {
  begin(run: Run): void;
  /** False for an event that listeners had before a takeover. */
  shouldEmit(event: AgentEvent): boolean;
  /** Two stages of the tool pipeline: one before a call's guards, and one just before its tool runs. */
  resumeCall: ToolStage;
  beginCall: ToolStage;
}

/** Makes ready what a run needs, or throws the reason why it cannot start. */
export async function preflight(
  run: Run,
  { agent, models, checkCommand }: SessionCore,
  { fallback, tools, budget }: RunnerParts,
): Promise<void> {
  if (agent.state.model === NO_MODEL) throw noModelError(models);
  // A fallback that cannot be used should be found now, and not in the outage that it is meant for.
  for (const model of fallback.models) models.assertUsable(model);
  if (checkCommand) for (const command of [run.limits.verify ?? []].flat()) await checkCommand(command, "verify");
  run.budget = budget.forRun(run.limits.budget);
  if (run.hasCostLimit) for (const model of [agent.state.model, ...fallback.models]) models.assertPriced(model);
  const { outputSchema } = run.limits;
  if (outputSchema !== undefined) {
    const { StructuredOutput } = await import("./structured-output.ts");
    run.output = new StructuredOutput(outputSchema);
    tools.register([run.output.tool], { origin: "builtin", insist: true });
  }
  await models.prepare(agent.state.model, run.signal).catch((thrown: unknown) => {
    if (!run.signal.aborted) throw thrown;
  });
}
