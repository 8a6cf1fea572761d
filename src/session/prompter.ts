import type { AgentMessage } from "../agent/messages.ts";
import { type ImageContent, toolCallsOf, userMessage } from "../ai/messages.ts";
import { UsageError } from "../base/errors.ts";
import type { CustomMessage } from "../history/messages.ts";
import type { SessionCore } from "./core.ts";
import type { HistoryWork } from "./history-work.ts";
import type { Delivery, Inbox } from "./inbox.ts";
import { problemOf } from "./reply-problem.ts";
import { type RunContract, settleContract } from "./run-contract.ts";
import type { RunResult } from "./run-result.ts";
import type { Runner } from "./runner.ts";
import type { Transcript } from "./transcript.ts";

export type QueuedInputDisposition = "handled" | "queued";
export type PromptDisposition = QueuedInputDisposition | "started";

export interface RunOptions extends RunContract {
  images?: ImageContent[];
  /** Aborts the run. */
  signal?: AbortSignal;
  /** Told what became of the prompt, before any event of its run. */
  preflightResult?: (disposition: PromptDisposition) => void;
}

export interface PromptOptions extends RunOptions {
  /** How to queue the prompt when a run is in progress. Without it, such a prompt is refused. */
  streamingBehavior?: Delivery;
}

export type CustomMessageInput<T = unknown> = Pick<CustomMessage<T>, "customType" | "content" | "display" | "details">;

export interface CustomMessageOptions {
  /** Starts a run when none is in progress. `false` keeps the message out of one that is. */
  triggerTurn?: boolean;
  /** `nextTurn` keeps the message for the user's next prompt. */
  deliverAs?: Delivery | "nextTurn";
}

interface PrompterParts {
  runner: Runner;
  inbox: Inbox;
  transcript: Transcript;
  work: HistoryWork;
}

/** Decides what becomes of input: it starts a run, joins the one in progress, or is refused. */
export class Prompter {
  readonly #core: SessionCore;
  readonly #parts: PrompterParts;
  readonly #defaults: RunContract;
  readonly #forNextPrompt: AgentMessage[] = [];
  #closed = false;

  constructor(core: SessionCore, parts: PrompterParts, defaults: RunContract) {
    this.#core = core;
    this.#parts = parts;
    this.#defaults = settleContract({}, defaults);
  }

  /** Resolves to nothing when the prompt was queued. */
  async prompt(text: string, options: PromptOptions): Promise<RunResult | undefined> {
    if (!this.#parts.runner.signal || !options.streamingBehavior) return this.run(text, options);
    const { maxTurns, maxCost, maxTimeMs, outputSchema } = options;
    if ((maxTurns ?? maxCost ?? maxTimeMs ?? outputSchema) !== undefined) {
      throw new UsageError(
        "A queued prompt joins the run in progress, so it cannot have its own limits or output schema.",
      );
    }
    const disposition = this.queue(options.streamingBehavior, text, options.images);
    options.preflightResult?.(disposition);
    return undefined;
  }

  async run(text: string, options: RunOptions): Promise<RunResult> {
    this.assertIdle();
    return this.#start([checkedMessage(text, options.images), ...this.#forNextPrompt.splice(0)], options);
  }

  async continue(options: RunOptions): Promise<RunResult> {
    this.assertIdle();
    const { agent, history } = this.#core;
    history.catchUp();
    this.#parts.transcript.refresh();
    const last = agent.state.messages.findLast(({ role }) => role !== "system");
    const isAnswered = last?.role === "assistant" && !problemOf(last) && toolCallsOf(last).length === 0;
    if ((!last || isAnswered) && !agent.hasQueuedMessages())
      throw new UsageError("There is nothing to continue: no message awaits a reply.");
    return this.#start([], options);
  }

  queue(delivery: Delivery, text: string, images?: ImageContent[]): QueuedInputDisposition {
    this.#assertOpen();
    this.#parts.inbox.add(delivery, checkedMessage(text, images));
    return "queued";
  }

  async sendCustom(
    input: CustomMessageInput,
    { triggerTurn, deliverAs = "steer" }: CustomMessageOptions,
  ): Promise<void> {
    this.#assertOpen();
    const message: CustomMessage = { ...input, role: "custom", timestamp: Date.now() };
    if (deliverAs === "nextTurn") this.#forNextPrompt.push(message);
    else if (this.#parts.runner.signal && triggerTurn !== false) this.#core.agent[deliverAs](message);
    else if (!triggerTurn) this.#parts.transcript.addAside(message);
    else {
      this.assertIdle();
      await this.#start([message], {});
    }
  }

  assertIdle(): void {
    this.#assertOpen();
    if (this.#parts.runner.signal) {
      throw new UsageError(
        'The agent is already running. Wait for it, abort it, or queue a prompt with streamingBehavior "steer" or "followUp".',
      );
    }
    if (this.#parts.work.isRunning)
      throw new UsageError("The session is being summarised. Wait for that, or abort it.");
  }

  close(): void {
    this.#closed = true;
  }

  #assertOpen(): void {
    if (this.#closed) throw new UsageError("This session was disposed or replaced. Use a new one.");
  }

  #start(prompts: AgentMessage[], options: RunOptions): Promise<RunResult> {
    const contract = settleContract(this.#defaults, options);
    return this.#parts.runner.start({
      prompts,
      contract,
      signal: options.signal,
      onAccepted: () => options.preflightResult?.("started"),
    });
  }
}

/** Providers refuse an empty message, and one in the history would spoil every later request. */
function checkedMessage(text: string, images: ImageContent[] = []): ReturnType<typeof userMessage> {
  if (typeof text !== "string" || (!text.trim() && images.length === 0))
    throw new UsageError("The message is empty. Give it text or an image.");
  return userMessage(text, images);
}
