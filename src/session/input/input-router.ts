import type { AgentMessage } from "../../agent/messages.ts";
import { contentText, toolCallsOf, type UserMessage } from "../../ai/types/messages.ts";
import { UsageError } from "../../base/errors.ts";
import { type CustomMessage, noteToModel, withContent } from "../../history/messages.ts";
import type { Summarizer } from "../compaction/summarizer.ts";
import type { SessionCore } from "../core.ts";
import type { Delivery } from "../hooks.ts";
import { problemOf } from "../recovery/reply-problem.ts";
import { type ChangeTracking, isFileNote } from "../run/change-tracking.ts";
import { hasLimits, type RunLimits, resolveLimits, withinCeilings } from "../run/limits.ts";
import type { RunResult } from "../run/result.ts";
import { Run } from "../run/run.ts";
import type { Runner, RunRequest } from "../run/runner.ts";
import type { Transcript } from "../transcript.ts";
import type { InputGate } from "./input-gate.ts";
import type {
  CustomMessageInput,
  CustomMessageOptions,
  InputOptions,
  PromptOptions,
  QueuedInputDisposition,
  RunOptions,
  SendUserMessageOptions,
} from "./options.ts";
import type { PendingMessages } from "./pending-messages.ts";

interface InputRouterParts {
  inputGate: InputGate;
  runner: Runner;
  pending: PendingMessages;
  transcript: Transcript;
  summarizer: Summarizer;
  changes: ChangeTracking;
}

const UNCHECKED =
  "The run was interrupted before its checks passed. Finish the work, and give your whole answer again.";

/** Decides what becomes of input: it starts a run, joins the one in progress, or is refused. */
export class InputRouter {
  readonly #core: SessionCore;
  readonly #parts: InputRouterParts;
  readonly #inputGate: InputGate;
  readonly #defaults: RunLimits;
  readonly #forNextPrompt: AgentMessage[] = [];
  #aborts = 0;
  /** Whether a run's own limits can only tighten the session's. */
  hasCeilings = false;

  constructor(core: SessionCore, parts: InputRouterParts, defaults: RunLimits) {
    this.#core = core;
    this.#parts = parts;
    this.#inputGate = parts.inputGate;
    this.#defaults = resolveLimits({}, defaults);
  }

  /** Resolves to nothing when the prompt was queued, or an extension dealt with it. */
  prompt(text: string, options: PromptOptions): Promise<RunResult | undefined> {
    const abortsBefore = this.#aborts;
    return this.#inputGate.receive(text, options, async (message) => {
      const { streamingBehavior, messageId } = options;
      if (messageId !== undefined) message.messageId = messageId;
      if (!this.#parts.runner.signal || !streamingBehavior) {
        this.assertIdle();
        const signal = this.#aborts === abortsBefore ? options.signal : AbortSignal.abort();
        const saved = [...this.#forNextPrompt];
        // A prompt that is refused leaves them for the next.
        const preflightResult: PromptOptions["preflightResult"] = (disposition) => {
          this.#forNextPrompt.splice(0, saved.length);
          options.preflightResult?.(disposition);
        };
        return this.#start([message, ...saved], { ...options, signal, preflightResult });
      }
      if (hasLimits(options)) {
        throw new UsageError(
          "A queued prompt joins the run in progress, so it cannot have its own limits, checks or output schema.",
        );
      }
      this.#parts.pending.add(streamingBehavior, message);
      options.preflightResult?.("queued");
      return undefined;
    });
  }

  async run(text: string, options: RunOptions): Promise<RunResult> {
    const result = await this.prompt(text, { ...options, streamingBehavior: undefined });
    return result ?? new Run({}).finish();
  }

  async continue(options: RunOptions): Promise<RunResult> {
    const delay = this.#inputGate.delay();
    if (delay) await delay;
    this.assertIdle();
    this.#core.history.catchUp();
    this.#parts.transcript.refresh();
    if (!this.canContinue) throw new UsageError("There is nothing to continue: no message awaits a reply.");
    if (!this.#awaitsReply) this.#parts.transcript.addWithoutReply(noteToModel("verification", UNCHECKED));
    return this.#start([], options, resolveLimits(this.#parts.changes.unmetChecks, this.#defaults));
  }

  /** A run for work that no prompt has started. It has the session's limits, and no answer to check. */
  startForSideWork(): Promise<RunResult> {
    this.assertIdle();
    const { maxTurns, maxCost, maxTimeMs, budget, protect, revertOnFailure } = this.#defaults;
    const limits = { maxTurns, maxCost, maxTimeMs, budget, protect, revertOnFailure };
    return this.#parts.runner.start({ prompts: [], limits, isSideWorkOnly: true });
  }

  /** A run that was stopped during its checks has an answer, and is still unfinished. */
  get canContinue(): boolean {
    return this.#awaitsReply || this.#parts.changes.unmetChecks.verify !== undefined;
  }

  get #awaitsReply(): boolean {
    const { agent } = this.#core;
    const last = agent.state.messages.findLast((message) => message.role !== "system" && !isFileNote(message));
    const isAnswered = last?.role === "assistant" && !problemOf(last) && toolCallsOf(last).length === 0;
    return (last !== undefined && !isAnswered) || agent.hasQueuedMessages();
  }

  async queue(delivery: Delivery, text: string, options: InputOptions): Promise<QueuedInputDisposition> {
    const enqueue = async (message: UserMessage): Promise<"queued"> => {
      this.#parts.pending.add(delivery, message);
      return "queued";
    };
    const queued = await this.#inputGate.receive(text, { ...options, streamingBehavior: delivery }, enqueue, "refuse");
    return queued ?? "handled";
  }

  async sendUser(
    content: UserMessage["content"],
    { deliverAs, expandPromptTemplates = false }: SendUserMessageOptions,
  ): Promise<void> {
    const images = typeof content === "string" ? [] : content.filter((block) => block.type === "image");
    await this.prompt(contentText(content), {
      images,
      // While extensions start, the sender cannot know whether a prompt is ahead of it.
      streamingBehavior: deliverAs ?? (this.#core.env.ready() && "followUp"),
      expandPromptTemplates,
      source: "extension",
    });
  }

  async sendCustom(
    input: CustomMessageInput,
    { triggerTurn, deliverAs = "steer" }: CustomMessageOptions,
  ): Promise<void> {
    this.#inputGate.assertOpen();
    const { runner, transcript } = this.#parts;
    const message: CustomMessage = withContent({ ...input, role: "custom", timestamp: Date.now() });
    const takesInput = runner.signal !== undefined && !runner.isSettling;
    if (deliverAs === "nextTurn") this.#forNextPrompt.push(message);
    else if (triggerTurn ?? takesInput)
      await this.#inputGate.after(this.#inputGate.delay(), () => this.#deliver(message, deliverAs));
    else transcript.addWithoutReply(message);
  }

  assertIdle(): void {
    this.#inputGate.assertOpen();
    if (this.#parts.runner.signal) {
      throw new UsageError(
        'The agent is already running. Wait for it, abort it, or queue a prompt with streamingBehavior "steer" or "followUp".',
      );
    }
    if (this.#parts.summarizer.isRunning)
      throw new UsageError("The session is being summarized. Wait for that, or abort it.");
  }

  /** Prompts that are still arriving will settle as aborted. */
  abort(): void {
    this.#aborts++;
  }

  async #deliver(message: CustomMessage, delivery: Delivery): Promise<void> {
    if (this.#parts.runner.signal) return this.#core.agent[delivery](message);
    this.assertIdle();
    await this.#start([message], {});
  }

  #start(prompts: AgentMessage[], options: RunOptions, defaults = this.#defaults): Promise<RunResult> {
    const limits = resolveLimits(defaults, options);
    const request: RunRequest = {
      prompts,
      limits: this.hasCeilings ? withinCeilings(limits, this.#defaults) : limits,
      signal: options.signal,
      traceparent: options.traceparent,
      onAccepted: () => options.preflightResult?.("started"),
    };
    return this.#parts.runner.start(request);
  }
}
