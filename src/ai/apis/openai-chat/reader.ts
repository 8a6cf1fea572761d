import { refusal, ServerError, unexpectedFinishReason } from "../../http/failure.ts";
import type { EventReader, SentRequest } from "../../http/read-events.ts";
import type { Reply, TokenCounts } from "../../stream/reply.ts";
import { tokenCount } from "../../types/usage.ts";
import { ToolCallAssembler } from "./calls.ts";
import { ReasoningReader, ThinkTagReader } from "./reasoning.ts";
import type { ChatUsage, Chunk, ContentPiece, Delta } from "./wire.ts";

const FINISHED = [
  "stop",
  "tool_calls",
  "function_call",
  "end",
  "eos",
  "eos_token",
  "end_turn",
  "stop_sequence",
  "tool_use",
];
const CUT_SHORT = ["length", "max_tokens", "model_length", "model_context_window_exceeded"];
const REFUSED = ["content_filter", "sensitive", "refusal", "safety"];
const BROKEN = ["error", "network_error", "insufficient_system_resource", "abort"];

export class ChatReader implements EventReader {
  readonly #reply: Reply;
  readonly #calls: ToolCallAssembler;
  readonly #reasoning: ReasoningReader;
  readonly #text: ThinkTagReader;
  #refusal = "";
  #extraContent: unknown;
  #isOllama = false;

  constructor(reply: Reply) {
    this.#reply = reply;
    this.#calls = new ToolCallAssembler(reply);
    this.#reasoning = new ReasoningReader(reply);
    this.#text = new ThinkTagReader(reply);
  }

  get complete(): boolean {
    return this.#reply.message.rawStopReason !== undefined;
  }

  read(chunk: Chunk): void {
    const { message } = this.#reply;
    if (chunk.id) message.responseId ??= chunk.id;
    if (chunk.model && chunk.model !== message.model) message.responseModel ??= chunk.model;
    this.#isOllama ||= chunk.system_fingerprint === "fp_ollama";
    const choice = chunk.choices?.[0];
    const usage = chunk.usage ?? choice?.usage;
    if (usage && (usage.prompt_tokens ?? usage.completion_tokens) !== undefined) this.#reply.usage(tokenCounts(usage));
    if (!choice) return;
    if (choice.error) throw new ServerError(choice);
    const delta = choice.delta ?? choice.message;
    if (delta) this.#delta(delta);
    if (choice.finish_reason) message.rawStopReason = String(choice.finish_reason);
  }

  async verify(sent: SentRequest): Promise<void> {
    if (this.#isOllama) await (await import("./ollama.ts")).assertPromptWasRead(this.#reply.message, sent);
  }

  finish(): void {
    const reply = this.#reply;
    const { provider, content, rawStopReason = "stop" } = reply.message;
    const reason = rawStopReason.toLowerCase();
    this.#text.flush();
    this.#reasoning.finish(this.#calls.count > 0);
    const text = content.findLast((block) => block.type === "text");
    if (text && this.#extraContent) text.textSignature = JSON.stringify(this.#extraContent);
    if (this.#refusal || REFUSED.includes(reason)) throw refusal(this.#refusal || reason);
    if (CUT_SHORT.includes(reason)) reply.finish("length");
    else if (FINISHED.includes(reason)) reply.finish();
    else throw unexpectedFinishReason(provider, rawStopReason, BROKEN.includes(reason));
  }

  #delta(delta: Delta): void {
    this.#reasoning.read(delta);
    if (typeof delta.content === "string") this.#text.read(delta.content);
    else if (Array.isArray(delta.content)) for (const piece of delta.content) this.#contentPiece(piece);
    if (delta.refusal) this.#refusal += delta.refusal;
    if (delta.extra_content) this.#extraContent = delta.extra_content;
    if (!delta.tool_calls?.length && !delta.function_call) return;
    this.#text.flush();
    if (delta.tool_calls?.length) for (const piece of delta.tool_calls) this.#calls.read(piece ?? {});
    else this.#calls.read({ function: delta.function_call });
  }

  /** Mistral's reasoning models send content as a list of pieces. */
  #contentPiece({ text, thinking = "" }: ContentPiece): void {
    const thought = Array.isArray(thinking) ? thinking.map((piece) => piece.text).join("") : thinking;
    if (thought) this.#reply.thinking(thought);
    if (text) this.#text.read(text);
  }
}

function tokenCounts(usage: ChatUsage): TokenCounts {
  const prompt = tokenCount(usage.prompt_tokens);
  const completion = tokenCount(usage.completion_tokens);
  const reasoning = tokenCount(usage.completion_tokens_details?.reasoning_tokens);
  const cacheRead = tokenCount(
    usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens,
  );
  const cacheWrite = tokenCount(usage.prompt_tokens_details?.cache_write_tokens);
  // xAI counts reasoning beside the completion, not in it, which shows in the total.
  const output = usage.total_tokens === prompt + completion + reasoning ? completion + reasoning : completion;
  return { input: Math.max(0, prompt - cacheRead - cacheWrite), output, cacheRead, cacheWrite, reasoning };
}
