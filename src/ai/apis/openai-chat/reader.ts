import { tryParseJson } from "../../../base/json/json.ts";
import { refusal, ServerError, unexpectedFinishReason } from "../../http/failure.ts";
import type { EventReader, SentRequest } from "../../http/read-events.ts";
import type { Reply, TokenCounts } from "../../stream/reply.ts";
import type { StreamedCall } from "../../stream/streamed-call.ts";
import { ThinkTagReader } from "../../stream/think-tags.ts";
import { statedCostOf, tokenCount } from "../../types/usage.ts";
import { ReasoningReader } from "./reasoning.ts";
import type { CallPiece, ChatUsage, Chunk, ContentPiece, Delta } from "./wire.ts";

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
    if (usage && (usage.prompt_tokens ?? usage.completion_tokens) !== undefined)
      this.#reply.usage(tokenCounts(usage), statedCostOf(usage));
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
  #contentPiece(piece: ContentPiece): void {
    this.#reasoning.readPiece(piece);
    if (piece.text) this.#text.read(piece.text);
  }
}

function tokenCounts(usage: ChatUsage): TokenCounts {
  const prompt = tokenCount(usage.prompt_tokens);
  const completion = tokenCount(usage.completion_tokens);
  const details = usage.prompt_tokens_details;
  const cacheRead = tokenCount(
    details?.cached_tokens || usage.prompt_cache_hit_tokens || usage.cached_tokens || usage.cache_read_input_tokens,
  );
  const cacheWrite = tokenCount(
    details?.cache_write_tokens || details?.cache_creation_input_tokens || usage.cache_creation_input_tokens,
  );
  const cached = cacheRead + cacheWrite;
  const stated = tokenCount(usage.completion_tokens_details?.reasoning_tokens);
  // What only the total counts is thinking at xAI and Gemini, and the cache at some gateways to Claude.
  const beside = prompt > 0 ? Math.max(0, tokenCount(usage.total_tokens) - prompt - completion) : 0;
  const cacheIsBeside = cached > prompt || (beside === cached && beside !== stated);
  const thinking = cacheIsBeside ? Math.max(0, beside - cached) : beside;
  const input = cacheIsBeside ? prompt : prompt - cached;
  return { input, output: completion + thinking, cacheRead, cacheWrite, reasoning: stated || thinking };
}

interface TrackedCall {
  call: StreamedCall;
  /** As the server gave them. */
  id: string | undefined;
  index: number | undefined;
  /** The name came again without arguments: either an echo, or the head of a call whose arguments come next. */
  namedAgain: boolean;
}

interface Piece {
  id: string | undefined;
  index: number | undefined;
  name: string;
  json: string;
}

/** Assembles tool calls from their deltas. Servers share, omit and change both index and id, so neither is trusted. */
class ToolCallAssembler {
  readonly #reply: Reply;
  /** The latest call for each id, each index, each pair of them, and for neither. */
  readonly #latest = new Map<string, TrackedCall>();
  #count = 0;

  constructor(reply: Reply) {
    this.#reply = reply;
  }

  get count(): number {
    return this.#count;
  }

  read({ id, index, function: part, extra_content }: CallPiece): void {
    const args = part?.arguments ?? "";
    const json = typeof args === "string" ? args : JSON.stringify(args);
    const piece: Piece = {
      id: id ? String(id) : undefined,
      index: index ?? undefined,
      name: String(part?.name ?? ""),
      json,
    };
    let known = this.#find(piece);
    if (!known && !piece.id && !piece.name && !json) return;
    if (known && continuesName(known, piece)) {
      known.call.block.name += piece.name;
      piece.name = known.call.block.name;
    }
    const echo = known !== undefined && repeatsCall(known, piece);
    if (!known || (!echo && startsAnother(known, piece))) {
      const call = this.#reply.startCall(piece.name || (known?.call.block.name ?? ""), piece.id);
      known = { call, id: piece.id, index: piece.index, namedAgain: false };
      this.#remember(known);
    } else known.namedAgain = !json && (known.namedAgain || piece.name === known.call.block.name);
    known.call.block.name ||= piece.name;
    if (extra_content) known.call.block.thoughtSignature = JSON.stringify(extra_content);
    if (!echo) this.#reply.callArguments(known.call, json);
  }

  #remember(known: TrackedCall): void {
    this.#count++;
    for (const id of [known.id, undefined]) {
      for (const index of [known.index, undefined]) this.#latest.set(keyOf(id, index), known);
    }
  }

  /** The call that this piece would continue. */
  #find({ id, index, name, json }: Piece): TrackedCall | undefined {
    const found = this.#latest.get(keyOf(id, index)) ?? this.#latest.get(keyOf(undefined, index));
    if (found || name) return found;
    // A new index without a name: the server numbers its pieces rather than its calls, unless the name is yet to come.
    const last = this.#latest.get(keyOf(id, undefined));
    return !id && last && opensObject(json) && isWhole(last.call.json) ? undefined : last;
  }
}

function keyOf(id: string | undefined, index: number | undefined): string {
  return `${index ?? ""} ${id ?? ""}`;
}

/** Some servers end a call by sending all of it again. */
function repeatsCall({ call, id }: TrackedCall, piece: Piece): boolean {
  if (!piece.id || !piece.name || !piece.json) return false;
  return piece.id === id && piece.name === call.block.name && piece.json === call.json && isWhole(piece.json);
}

/** A server that gives each call an id would have given one to a new call. */
function continuesName({ call, id }: TrackedCall, piece: Piece): boolean {
  return (
    id !== undefined && !piece.id && !call.json && !piece.json && piece.name !== "" && piece.name !== call.block.name
  );
}

function startsAnother({ call, id, namedAgain }: TrackedCall, piece: Piece): boolean {
  if (!piece.name) return namedAgain && opensObject(piece.json) && isWhole(call.json);
  if (!call.block.name) return false;
  if (piece.name !== call.block.name) return true;
  // A new id may be only that of a new piece, and a brace may be only one in the text of an argument.
  const standsAlone = (): boolean => !piece.json || (isWhole(piece.json) && /^\s*\{\s*"/.test(piece.json));
  if (piece.id && piece.id !== id && standsAlone()) return true;
  return opensObject(piece.json) && isWhole(call.json);
}

function opensObject(json: string): boolean {
  return json.trimStart().startsWith("{");
}

function isWhole(json: string): boolean {
  return tryParseJson(json) !== undefined;
}
