import type { StreamFn } from "../../agent/hooks.ts";
import { textTokens } from "../../ai/tokens.ts";
import { normalizeContext } from "../../ai/transcript.ts";
import { type AssistantMessage, contentText, type Usage, userMessage } from "../../ai/types/messages.ts";
import type { Model } from "../../ai/types/model.ts";
import type { StreamOptions } from "../../ai/types/request.ts";
import { addUsage, emptyUsage } from "../../ai/types/usage.ts";
import { unlessAborted } from "../../base/async/abort.ts";
import { PinionError } from "../../base/errors.ts";
import { problemOf, type ReplyProblem } from "../recovery/reply-problem.ts";
import type { Retry } from "../recovery/retry.ts";
import { SUMMARIZER_PROMPT, summaryPrompt } from "./prompts.ts";
import { fittingLength } from "./tokens.ts";
import type { SummaryControls } from "./types.ts";

/** A server that refuses a part this small will refuse any. */
const MIN_PART_TOKENS = 250;
const MAX_SUMMARY_WORDS = 2000;
/** The share of the free window that a part may fill, since its size is an estimate. */
const FILL = 0.75;

export interface SummaryWriterOptions extends Partial<SummaryControls> {
  model: Model;
  send(context: ReturnType<typeof normalizeContext>, options: StreamOptions): ReturnType<StreamFn>;
  retry: Retry;
  onRetryAttempt?: () => unknown;
}

export interface Summary {
  text: string;
  usage: Usage;
}

/** Writes one summary, in as many requests as the model's window needs. */
export class SummaryWriter {
  readonly usage = emptyUsage();
  readonly #options: SummaryWriterOptions;
  readonly #signal: AbortSignal;

  constructor(options: SummaryWriterOptions) {
    this.#options = options;
    this.#signal = options.signal ?? new AbortController().signal;
  }

  async summarize(record: string, task: string): Promise<Summary> {
    const { model } = this.#options;
    let window = model.contextWindow;
    let summary = "";
    let rest = record;
    while (rest) {
      const maxTokens = Math.min(model.maxTokens, Math.floor(window / 4));
      const words = Math.min(MAX_SUMMARY_WORDS, Math.floor(maxTokens / 4));
      const frame = textTokens(SUMMARIZER_PROMPT + summaryPrompt(summary, "", task, words));
      const room = Math.max((window - maxTokens - frame) * FILL, MIN_PART_TOKENS);
      const part = rest.slice(0, fittingLength(rest, room));
      const reply = await this.#askWithRetries(summaryPrompt(summary, part, task, words), maxTokens);
      const problem = summaryProblem(reply);
      if (!problem) {
        summary = contentText(reply.content).trim();
        rest = rest.slice(part.length);
      } else if (problem.kind === "overflow" && room > MIN_PART_TOKENS) {
        window = Math.min(window / 2, frame + textTokens(part) + MIN_PART_TOKENS * 4);
      } else throw new PinionError(`The summary failed, so the conversation is unchanged. ${problem.message}`);
    }
    return { text: summary, usage: this.usage };
  }

  async #askWithRetries(prompt: string, maxTokens: number): Promise<AssistantMessage> {
    const { retry, onRetryAttempt } = this.#options;
    let finalError: string | undefined;
    try {
      for (;;) {
        const reply = await this.#ask(prompt, maxTokens);
        const problem = summaryProblem(reply);
        finalError = problem?.message;
        if (!problem || !retry.allows(problem)) return reply;
        const hasWaited = await retry.wait(problem, this.#signal);
        this.#signal.throwIfAborted();
        if (!hasWaited) return reply;
        await onRetryAttempt?.();
      }
    } finally {
      retry.end(finalError);
    }
  }

  async #ask(prompt: string, maxTokens: number): Promise<AssistantMessage> {
    const { send, beforeRequest, onUsage } = this.#options;
    const signal = this.#signal;
    signal.throwIfAborted();
    beforeRequest?.();
    const context = normalizeContext({ systemPrompt: SUMMARIZER_PROMPT, messages: [userMessage(prompt)] });
    const stream = await send(context, { signal, maxTokens, cacheRetention: "none" });
    const reply = await unlessAborted(stream.result(), signal);
    addUsage(this.usage, reply.usage);
    onUsage?.(reply.usage);
    signal.throwIfAborted();
    return reply;
  }
}

/** No tool is on offer, so a reply that calls one has carried the conversation on and is no summary. */
function summaryProblem(reply: AssistantMessage): ReplyProblem | undefined {
  const callsTool = reply.content.some(({ type }) => type === "toolCall");
  return problemOf(reply) ?? (callsTool ? { kind: "empty", message: "The model called a tool instead." } : undefined);
}
