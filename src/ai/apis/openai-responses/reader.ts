import type {
  Response,
  ResponseOutputItem,
  ResponseStreamEvent,
  ResponseUsage,
} from "openai/resources/responses/responses";
import { endedEarly, refusal, ServerError, unexpectedFinishReason } from "../../http/failure.ts";
import type { EventReader } from "../../http/read-events.ts";
import type { Reply, TokenCounts } from "../../stream/reply.ts";
import type { StreamedCall } from "../../stream/streamed-call.ts";
import { ThinkTagReader } from "../../stream/think-tags.ts";
import { statedCostOf, tokenCount } from "../../types/usage.ts";
import type { RequestHistory } from "../request-history.ts";
import { toolNameFromWire } from "../tool-schema.ts";
import { type Item, Items } from "./items.ts";
import type { TextSignature } from "./request.ts";

type Output<Type> = Extract<ResponseOutputItem, { type: Type }>;

export class ResponsesReader implements EventReader {
  readonly #reply: Reply;
  readonly #text: ThinkTagReader;
  readonly #history: RequestHistory;
  readonly #items = new Items();
  #response: Response | undefined;
  #refusal = "";

  constructor(reply: Reply, history: RequestHistory) {
    this.#reply = reply;
    this.#text = new ThinkTagReader(reply);
    this.#history = history;
  }

  get complete(): boolean {
    return this.#response !== undefined;
  }

  get done(): boolean {
    return this.complete;
  }

  /** A server that ignores `stream: true` sends the response alone. */
  read(event: ResponseStreamEvent | (Response & { type?: undefined })): void {
    const items = this.#items;
    switch (event.type) {
      case "response.created":
        this.#identify(event.response);
        break;
      case "response.output_item.added":
        this.#open(items.add(event.item, event.output_index), event.item);
        break;
      case "response.output_text.delta":
        this.#say(items.continued("message", event), event.delta);
        break;
      case "response.reasoning_summary_part.added": {
        const item = items.continued("reasoning", event);
        if (item.text) this.#think(item, "\n\n");
        break;
      }
      case "response.reasoning_summary_text.delta":
      case "response.reasoning_text.delta":
        this.#think(items.continued("reasoning", event), event.delta);
        break;
      case "response.function_call_arguments.delta": {
        const { call } = items.continued("function_call", event);
        if (call) this.#reply.callArguments(call, event.delta);
        break;
      }
      case "response.function_call_arguments.done": {
        // Some servers give the arguments only here. An event that names no item could be about any open call.
        const isNamed = event.item_id || event.output_index !== undefined;
        const call = isNamed ? items.continued("function_call", event).call : undefined;
        if (call && !call.json) this.#reply.callArguments(call, event.arguments);
        break;
      }
      case "response.output_item.done":
        this.#close(items.finished(event.item, event.output_index), event.item);
        break;
      case undefined:
        if (Array.isArray(event.output)) this.#end({ status: "completed", ...event });
        break;
      case "response.completed":
      case "response.incomplete":
      case "response.failed":
        this.#end({ status: event.type.slice("response.".length) as Response["status"], ...event.response });
        break;
    }
  }

  finish(): void {
    this.#text.flush();
    const { provider, rawStopReason: reason } = this.#reply.message;
    if (!reason) throw endedEarly(provider);
    if (this.#refusal || reason === "content_filter") throw refusal(this.#refusal || reason);
    if (reason === "completed") this.#reply.finish();
    else if (reason === "max_output_tokens") this.#reply.finish("length");
    else throw unexpectedFinishReason(provider, reason, reason === "failed" || reason === "cancelled");
  }

  #say(item: Item, delta = ""): void {
    item.text += delta;
    this.#text.read(delta);
    const last = this.#reply.message.content.at(-1);
    if (delta && last?.type === "text") item.said = last;
  }

  #think(item: Item, delta = ""): void {
    item.text += delta;
    item.thought = this.#reply.thinking(delta);
  }

  #open(item: Item, output: ResponseOutputItem): void {
    this.#reply.progress++;
    if (output.type === "reasoning" && !item.thought) this.#think(item);
    if (output.type !== "function_call" || item.call) return;
    this.#text.flush();
    item.call = this.#reply.startCall(toolNameFromWire(output.name ?? "", this.#history), output.call_id, output.id);
    if (output.namespace) item.call.block.namespace = output.namespace;
  }

  /** The finished item overrides the deltas, as some servers stream only part of it or none. */
  #close(item: Item, output: ResponseOutputItem): void {
    if (!this.#items.end(item)) return;
    this.#open(item, output);
    item.id = output.id;
    if (output.type === "reasoning") this.#closeReasoning(item, output);
    else if (output.type === "message") this.#closeMessage(item, output);
    else if (output.type === "function_call" && item.call) this.#closeCall(item.call, output);
  }

  #closeReasoning(item: Item, output: Output<"reasoning">): void {
    const parts = output.summary?.length ? output.summary : (output.content ?? []);
    if (!item.text) this.#think(item, parts.map(({ text }) => text).join("\n\n"));
    if (item.thought) item.thought.thinkingSignature = JSON.stringify(output);
    if (this.#isLast(item.thought)) this.#reply.endBlock();
  }

  #closeMessage(item: Item, output: Output<"message">): void {
    let text = "";
    for (const part of output.content ?? []) {
      if (part.type === "refusal") this.#refusal += part.refusal;
      else text += part.text ?? "";
    }
    if (text.startsWith(item.text)) this.#say(item, text.slice(item.text.length));
    this.#text.flush();
    const signature: TextSignature = { v: 1, id: output.id, phase: output.phase ?? undefined };
    if (item.said && !this.#isLast(item.said)) item.said.textSignature = JSON.stringify(signature);
    else if (item.text) this.#reply.signText(JSON.stringify(signature));
  }

  /** llama.cpp finishes its items only after the last one has begun. */
  #isLast(block: object | undefined): boolean {
    return block === this.#reply.message.content.at(-1);
  }

  #closeCall(call: StreamedCall, output: Output<"function_call">): void {
    const json = typeof output.arguments === "string" ? output.arguments : JSON.stringify(output.arguments ?? {});
    if (json.startsWith(call.json)) this.#reply.callArguments(call, json.slice(call.json.length));
    else if (json && output.arguments) call.json = json;
    this.#reply.endCall(call, output.status === "incomplete");
  }

  #identify({ id, model }: Partial<Response> = {}): void {
    const { message } = this.#reply;
    if (id) message.responseId = id;
    if (model && model !== message.model) message.responseModel = model;
  }

  #end(response: Response): void {
    this.#identify(response);
    if (response.usage) this.#reply.usage(tokenCounts(response.usage), statedCostOf(response.usage));
    if (response.error) throw new ServerError(response.error);
    for (const [item, output] of this.#items.paired(response.output ?? [])) {
      this.#close(item, output);
      // Some servers give the encrypted reasoning only here.
      if (item.thought && item.id === output.id && !item.thought.thinkingSignature?.includes('"encrypted_content":"'))
        item.thought.thinkingSignature = JSON.stringify(output);
    }
    this.#response = response;
    this.#reply.message.rawStopReason = response.incomplete_details?.reason ?? response.status;
  }
}

function tokenCounts(usage: ResponseUsage): TokenCounts {
  const cacheRead = tokenCount(usage.input_tokens_details?.cached_tokens);
  const cacheWrite = tokenCount(usage.input_tokens_details?.cache_write_tokens);
  const input = Math.max(0, tokenCount(usage.input_tokens) - cacheRead - cacheWrite);
  const reasoning = tokenCount(usage.output_tokens_details?.reasoning_tokens);
  return { input, output: tokenCount(usage.output_tokens), cacheRead, cacheWrite, reasoning };
}
