import { userMessage } from "../../agent/messages.ts";
import { type AssistantMessage, contentText, type Usage } from "../../ai/messages.ts";
import type { Model } from "../../ai/model.ts";
import { normalizeContext } from "../../ai/transcript.ts";
import { addUsage, emptyUsage } from "../../ai/usage.ts";
import { unlessAborted } from "../../base/abort.ts";
import { PinionError } from "../../base/errors.ts";
import type { SessionCore } from "../core.ts";
import type { AgentSessionEvent } from "../events.ts";
import { problemOf, type ReplyProblem } from "../reply-problem.ts";
import { Retry } from "../retry.ts";
import { SUMMARISER_ROLE, summaryPrompt } from "./prompts.ts";
import { fittingLength } from "./shorten.ts";
import { textTokens } from "./tokens.ts";
import type { CompactionReason, SummaryControls } from "./types.ts";

/** A server that refuses a part this small will refuse any. */
const MIN_PART_TOKENS = 250;
const MAX_SUMMARY_WORDS = 2000;
/** The share of the free window that a part may fill, since its size is an estimate. */
const FILL = 0.75;

type Occasion = { source: "branchSummary" } | { source: "compaction"; reason: CompactionReason };

/** Writes one summary with the session's model, in as many requests as its window needs. */
export class Summariser {
  readonly #core: SessionCore;
  readonly #model: Model;
  readonly #occasion: Occasion;
  readonly #controls: SummaryControls;
  readonly #usage = emptyUsage();

  constructor(core: SessionCore, occasion: Occasion, controls: SummaryControls) {
    this.#core = core;
    this.#model = requireModel(core);
    this.#occasion = occasion;
    this.#controls = controls;
  }

  async summarise(record: string, task: string): Promise<{ text: string; usage: Usage }> {
    try {
      return { text: await this.#inParts(record, task), usage: this.#usage };
    } catch (thrown) {
      // No summary entry will carry this cost.
      const { provider, id } = this.#model;
      if (this.#usage.totalTokens > 0) this.#core.history.appendUsage("failed_summary", provider, id, this.#usage);
      throw thrown;
    }
  }

  async #inParts(record: string, task: string): Promise<string> {
    let window = this.#model.contextWindow;
    let summary = "";
    let rest = record;
    while (rest) {
      const maxTokens = Math.min(this.#model.maxTokens, Math.floor(window / 4));
      const words = Math.min(MAX_SUMMARY_WORDS, Math.floor(maxTokens / 4));
      const frame = textTokens(SUMMARISER_ROLE + summaryPrompt(summary, "", task, words));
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
    return summary;
  }

  async #askWithRetries(prompt: string, maxTokens: number): Promise<AssistantMessage> {
    const { emit } = this.#core;
    const retry = new Retry({ ...this.#core, emit: (event) => emit(asSummaryEvent(event)) });
    try {
      for (;;) {
        const reply = await this.#ask(prompt, maxTokens);
        const problem = summaryProblem(reply);
        if (!problem || !retry.allows(problem)) return reply;
        if (await retry.wait(problem, this.#controls.signal)) {
          emit({ type: "summarization_retry_attempt_start", ...this.#occasion });
        }
      }
    } finally {
      retry.end();
    }
  }

  async #ask(prompt: string, maxTokens: number): Promise<AssistantMessage> {
    const { agent } = this.#core;
    const { signal, beforeRequest, onUsage } = this.#controls;
    signal.throwIfAborted();
    beforeRequest?.();
    const context = normalizeContext({ systemPrompt: SUMMARISER_ROLE, messages: [userMessage(prompt)] });
    const apiKey = await agent.getApiKey?.(this.#model.provider);
    const options = { signal, apiKey, maxTokens, cacheRetention: "none" } as const;
    const stream = await agent.streamFunction(this.#model, context, options);
    const reply = await unlessAborted(stream.result(), signal);
    addUsage(this.#usage, reply.usage);
    onUsage?.(reply.usage);
    signal.throwIfAborted();
    return reply;
  }
}

export function requireModel({ agent }: SessionCore): Model {
  const { model } = agent.state;
  if (!model?.contextWindow) throw new PinionError("A summary needs a model with a context window. Choose one first.");
  return model;
}

/** No tool is on offer, so a reply that calls one has carried the conversation on and is no summary. */
function summaryProblem(reply: AssistantMessage): ReplyProblem | undefined {
  const callsTool = reply.content.some(({ type }) => type === "toolCall");
  return problemOf(reply) ?? (callsTool ? { kind: "empty", message: "The model called a tool instead." } : undefined);
}

function asSummaryEvent(event: AgentSessionEvent): AgentSessionEvent {
  return event.type === "auto_retry_start"
    ? { ...event, type: "summarization_retry_scheduled" }
    : { type: "summarization_retry_finished" };
}
