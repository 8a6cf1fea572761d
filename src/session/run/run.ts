import type { AgentMessage } from "../../agent/messages.ts";
import { type AssistantMessage, contentText, type Usage } from "../../ai/types/messages.ts";
import { addUsage, emptyUsage } from "../../ai/types/usage.ts";
import { monotonicMs } from "../../base/async/clock.ts";
import { uuidv7 } from "../../base/ids.ts";
import { toJson } from "../../base/json/json.ts";
import { counted } from "../../base/text/format.ts";
import { type Budget, exhaustedMessage } from "../model/budget.ts";
import type { Denial } from "../permissions/types.ts";
import { attemptsOf, type RunLimits } from "./limits.ts";
import { RepeatedFailures } from "./repeated-failures.ts";
import type { Attempt, RunFiles, RunLimit, RunResult, Verification } from "./result.ts";
import type { StructuredOutput } from "./structured-output.ts";

type Ending = Pick<RunResult, "status" | "error" | "limit" | "interrupted">;

/** How a run ends when its server stops: `aborted` at a shutdown, and `failed` after a kill. */
export function interruption(status: "failed" | "aborted"): Ending {
  return {
    status,
    interrupted: true,
    error: "The run was interrupted, since the server stopped. It can be continued.",
  };
}

export const CAN_CONTINUE = " The session can be continued.";

function atLimit(limit: RunLimit, cause: string): Ending {
  return { status: "limit", limit, error: cause + CAN_CONTINUE };
}

/** What a run has spent, for another process that goes on with it. */
export interface RunUsage {
  /** By the wall clock. */
  startedAt: number;
  usage: Usage;
  turns: number;
  subtasks?: number;
  cutOffs: number;
  overflows: number;
  ending?: Ending;
  mayStartOver?: boolean;
  denials?: Denial[];
  id?: string;
  traceparent?: string;
  verification?: Verification;
}

/** One prompt's work, through any retries and queued messages: what it has spent, and why it stopped. */
export class Run {
  id: string;
  /** The W3C trace context that its span joins. */
  traceparent: string | undefined;
  readonly limits: RunLimits;
  /** The session's, if it has one. */
  budget: Budget | undefined;
  /** The dollars that each tool call has already charged to the budget, by the call's id. */
  readonly #paidDuringCall = new Map<string, number>();
  /** How many it has started. */
  subtasks: number;
  /** The subtasks that handlers and commands have started. No tool call waits for them, so the run does. */
  readonly sideWork = new Set<Promise<unknown>>();
  /** The result's text, if the session's own model gave no reply. */
  sideAnswer = "";
  verification: Verification | undefined;
  /** The attempts that were undone. */
  failedAttempts: Attempt[] = [];
  /** All of them, once a run with attempts has stopped. */
  attempts: Attempt[] | undefined;
  files: RunFiles = { changes: [] };
  /** The user's messages that still await their answer. */
  readonly prompts: AgentMessage[] = [];
  /** The messages that start the run. */
  opening: AgentMessage[] = [];
  readonly usage: Usage;
  readonly denials: Denial[];
  output: StructuredOutput | undefined;
  lastReply: AssistantMessage | undefined;
  /** False once that reply is to be asked for again. */
  lastReplyCounts = true;
  /** A reply from before a takeover, whose turn is still to be finished. */
  unfinished: AssistantMessage | undefined;
  turns: number;
  /** Replies in a row that hit the output limit. */
  cutOffs: number;
  /** Times that the context overflowed since the last good reply. */
  overflows: number;
  /** Replies in a row that ended with a call written as text. */
  textCalls = 0;
  /** Another process goes on with it, so its changes are neither closed nor taken back here. */
  isSuspended = false;
  readonly failures = new RepeatedFailures();
  #controller = new AbortController();
  readonly #startedAt: number;
  /** The same moment, on the clock that never jumps. */
  readonly #startTick: number;
  readonly #deadline: NodeJS.Timeout | undefined;
  #isAnswered = false;
  #ending: Ending | undefined;
  #mayStartOver = false;

  constructor(limits: RunLimits, earlier?: RunUsage) {
    const spentMs = earlier ? Math.max(0, Date.now() - earlier.startedAt) : 0;
    this.id = earlier?.id ?? uuidv7();
    this.traceparent = earlier?.traceparent;
    this.limits = limits;
    this.verification = earlier?.verification;
    this.#startedAt = earlier?.startedAt ?? Date.now();
    this.#startTick = monotonicMs() - spentMs;
    this.usage = earlier?.usage ?? emptyUsage();
    this.denials = earlier?.denials ?? [];
    this.turns = earlier?.turns ?? 0;
    this.subtasks = earlier?.subtasks ?? 0;
    this.cutOffs = earlier?.cutOffs ?? 0;
    this.overflows = earlier?.overflows ?? 0;
    if (earlier?.ending) this.#end(earlier.ending, earlier.mayStartOver);
    const { maxTimeMs } = limits;
    if (!maxTimeMs) return;
    const expire = (): void => this.#reach("time", `${maxTimeMs / 1000} s`);
    if (spentMs < maxTimeMs) this.#deadline = setTimeout(expire, maxTimeMs - spentMs);
    else expire();
  }

  get spent(): RunUsage {
    const { id, usage, turns, cutOffs, overflows, verification, denials } = this;
    return {
      id,
      traceparent: this.traceparent,
      startedAt: this.#startedAt,
      usage,
      turns,
      subtasks: this.subtasks || undefined,
      cutOffs,
      overflows,
      verification,
      denials,
      ending: this.#ending,
      mayStartOver: this.#mayStartOver || undefined,
    };
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  get ending(): Ending | undefined {
    return this.#ending;
  }

  get maxAttempts(): number {
    return attemptsOf(this.limits);
  }

  /** Whether it was stopped by a failure of the model's alone, and has an attempt left. */
  get mayStartOver(): boolean {
    return this.#mayStartOver;
  }

  /** Stops the run because the model cannot do the work, which another attempt might. */
  failAttempt(error: string, limit?: "repeats"): void {
    const ending: Ending = limit ? atLimit(limit, error) : { status: "failed", error };
    this.#end(ending, this.failedAttempts.length + 1 < this.maxAttempts);
  }

  /** Forgets all of a failed attempt but what it has spent. */
  startOver(failed: Attempt): void {
    this.failedAttempts.push(failed);
    this.#controller = new AbortController();
    this.#ending = this.verification = this.lastReply = this.unfinished = undefined;
    this.#mayStartOver = this.lastReplyCounts = this.#isAnswered = false;
    this.cutOffs = this.overflows = this.textCalls = 0;
    this.failures.reset();
    this.output?.reset();
  }

  /** Ends the run early. The first reason stands, since the later ones follow from it. */
  stop(status: "failed" | "aborted", error: string): void {
    this.#end({ status, error });
  }

  interrupt(): void {
    this.#end(interruption("aborted"));
  }

  stopAtLimit(limit: RunLimit, cause: string): void {
    this.#end(atLimit(limit, cause));
  }

  stopAtBudget(budget: Budget): void {
    this.#end({ status: "limit", limit: "budget", error: `${exhaustedMessage(budget)} Raise it to go on.` });
  }

  /** Asked before each request. At a limit, it stops the run. */
  mayRequest(): boolean {
    const reached = this.reachedLimit();
    if (reached?.limit === "budget" && this.budget) this.stopAtBudget(this.budget);
    else if (reached) this.#reach(reached.limit, reached.amount);
    return !this.signal.aborted;
  }

  /** The limit that forbids another request, if one does. */
  reachedLimit(): { limit: RunLimit; amount: string } | undefined {
    const { maxTurns = Infinity, maxCost = Infinity } = this.limits;
    if (this.turns >= maxTurns) return { limit: "turns", amount: counted(maxTurns, "turn") };
    // Prices add up in binary fractions, which can fall a hair short of the decimal limit.
    if (this.usage.cost.total >= maxCost * (1 - 1e-9)) return { limit: "cost", amount: `$${maxCost}` };
    return this.budget?.isExhausted ? { limit: "budget", amount: `$${this.budget.limit}` } : undefined;
  }

  get hasCostLimit(): boolean {
    return this.limits.maxCost !== undefined || this.budget !== undefined;
  }

  /** A cost limit would never be reached with a server that counts no tokens, or with tokens that have no price. */
  requireKnownCost(): void {
    const problem = this.hasCostLimit && this.#whyCostIsUnknown();
    if (problem)
      this.stop("failed", `${problem}, so the cost limit cannot be kept. Limit the run's turns or time instead.`);
  }

  #whyCostIsUnknown(): string | undefined {
    const reply = this.lastReply;
    if (reply && reply.stopReason !== "error") {
      const { totalTokens, cost } = reply.usage;
      if (cost.unknown || totalTokens + cost.total === 0)
        return `${reply.provider} reported no ${totalTokens > 0 ? "cost" : "usage"}`;
    }
    // It was a subtask's, a summary's, a failed one or one of an earlier attempt.
    return this.usage.cost.unknown ? "An earlier request of this run reported no usage or no cost" : undefined;
  }

  count(message: AgentMessage): void {
    this.output?.observe(message);
    if (message.role === "user") {
      if (this.#isAnswered) this.prompts.length = 0;
      this.prompts.push(message);
      this.#isAnswered = false;
      this.failures.reset();
    } else if (message.role === "toolResult") {
      addUsage(this.usage, message.usage);
      const paid = this.#paidDuringCall.get(message.toolCallId) ?? 0;
      this.#paidDuringCall.delete(message.toolCallId);
      this.budget?.charge(Math.max(0, (message.usage?.cost.total ?? 0) - paid));
    } else if (message.role === "assistant") {
      this.#countReply(message);
    }
  }

  /** Notes dollars of a call's `usage` that the budget has been paid already. */
  addPayment(toolCallId: string, dollars: number): void {
    this.#paidDuringCall.set(toolCallId, (this.#paidDuringCall.get(toolCallId) ?? 0) + dollars);
  }

  async sideWorkEnded(): Promise<void> {
    while (this.sideWork.size > 0) await Promise.allSettled(this.sideWork);
  }

  takeUnfinished(): AssistantMessage | undefined {
    const reply = this.unfinished;
    this.unfinished = undefined;
    return reply;
  }

  /** Forgets a reply that will be asked for again. Its cost still counts. */
  discount({ stopReason }: AssistantMessage): void {
    this.lastReplyCounts = false;
    if (stopReason !== "error") this.turns--;
  }

  finish(): RunResult {
    clearTimeout(this.#deadline);
    const { id: runId, files, verification, attempts } = this;
    const spent = {
      runId,
      ...files,
      ...(verification && { verification }),
      ...(attempts && { attempts }),
      denials: this.denials,
      turns: this.turns,
      usage: this.usage,
      durationMs: Math.round(monotonicMs() - this.#startTick),
    };
    if (this.#ending) return { ...this.#ending, text: "", ...spent };
    const submitted = this.output?.submitted;
    const answer = submitted
      ? { text: toJson(submitted.value), output: submitted.value }
      : { text: contentText(this.lastReply?.content ?? this.sideAnswer) };
    return { status: "completed", ...answer, ...spent };
  }

  #countReply(reply: AssistantMessage): void {
    const { stopReason } = reply;
    addUsage(this.usage, reply.usage);
    this.lastReply = reply;
    this.lastReplyCounts = true;
    this.#isAnswered = stopReason === "stop";
    if (stopReason !== "error" && stopReason !== "aborted") this.turns++;
    if (stopReason === "stop" || stopReason === "toolUse") this.overflows = 0;
    this.cutOffs = stopReason === "length" ? this.cutOffs + 1 : 0;
  }

  #reach(limit: RunLimit, amount: string): void {
    this.stopAtLimit(limit, `The run reached its limit of ${amount}.`);
  }

  /** A reason to stop for good replaces that of an attempt, and so prevents the next. */
  #end(ending: Ending, mayStartOver = false): void {
    if (!this.#ending || (this.#mayStartOver && !mayStartOver)) {
      this.#ending = ending;
      this.#mayStartOver = mayStartOver;
    }
    this.#controller.abort();
  }
}
