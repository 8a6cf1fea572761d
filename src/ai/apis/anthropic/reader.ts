import type {
  ContentBlock,
  Message,
  RawContentBlockDelta,
  RawMessageStreamEvent,
  StopReason,
  Usage,
} from "@anthropic-ai/sdk/resources/messages/messages";
import { parseJson } from "../../../base/json/json.ts";
import { endedEarly, refusal, unexpectedFinishReason } from "../../http/failure.ts";
import type { EventReader } from "../../http/read-events.ts";
import { type RequestBody, serialise } from "../../http/serialise.ts";
import type { Reply } from "../../stream/reply.ts";
import type { StreamedCall } from "../../stream/streamed-call.ts";
import { ThinkTagReader } from "../../stream/think-tags.ts";
import type { ThinkingContent } from "../../types/messages.ts";
import { tokenCount } from "../../types/usage.ts";
import type { RequestHistory } from "../request-history.ts";
import { toolNameFromWire } from "../tool-schema.ts";

const OUTCOMES: Record<StopReason, "stop" | "length" | "refusal" | "unusable"> = {
  end_turn: "stop",
  tool_use: "stop",
  stop_sequence: "stop",
  max_tokens: "length",
  model_context_window_exceeded: "length",
  pause_turn: "length",
  refusal: "refusal",
  schema_enforcement_failed: "unusable",
};

interface OpenBlock {
  /** As the server would have sent it whole, to resume a paused turn with. */
  block: ContentBlock;
  json: string;
  call?: StreamedCall;
  thought?: ThinkingContent;
}

export class MessagesReader implements EventReader {
  done = false;
  readonly #reply: Reply;
  readonly #text: ThinkTagReader;
  readonly #history: RequestHistory;
  readonly #blocks = new Map<number, OpenBlock>();
  readonly #usage: Partial<Usage> = {};
  /** A call ends once it is known that the output limit did not cut it off. */
  #stoppedCall: StreamedCall | undefined;
  #reason: StopReason | undefined;
  #explanation: string | null | undefined;

  constructor(reply: Reply, history: RequestHistory) {
    this.#reply = reply;
    this.#text = new ThinkTagReader(reply);
    this.#history = history;
  }

  get complete(): boolean {
    return this.done;
  }

  read(event: RawMessageStreamEvent | Message): void {
    const { message } = this.#reply;
    switch (event.type) {
      case "message_start": {
        const { id, model, usage } = event.message ?? {};
        if (id) message.responseId = id;
        if (model && model !== message.model) message.responseModel = model;
        this.#count(usage);
        break;
      }
      case "content_block_start":
        this.#start(event.index, { ...event.content_block });
        break;
      case "content_block_delta":
        this.#delta(event.index, event.delta);
        break;
      case "content_block_stop":
        this.#stop(this.#blocks.get(event.index));
        break;
      case "message_delta":
        this.#reason = event.delta?.stop_reason ?? this.#reason;
        this.#explanation ??= event.delta?.stop_details?.explanation;
        message.rawStopReason = this.#reason;
        this.#count(event.usage);
        break;
      case "message_stop":
        this.done = true;
        break;
      case "message":
        this.#readWhole(event);
        break;
    }
  }

  resume(body: RequestBody): RequestBody | undefined {
    const blocks = [...this.#blocks.values()];
    if (this.#reason !== "pause_turn" || blocks.some(({ call }) => call)) return undefined;
    const content = blocks
      .filter(({ block }) => block.type !== "text" || /\S/.test(block.text))
      .map(({ block, json }) => (json ? { ...block, input: parseJson(json) } : block));
    return content.length > 0 ? { ...body, list: [...body.list, serialise({ role: "assistant", content })] } : body;
  }

  finish(): void {
    this.#text.flush();
    const { provider } = this.#reply.message;
    if (!this.#reason) throw endedEarly(provider);
    const outcome = OUTCOMES[this.#reason];
    if (outcome === "refusal") throw refusal(this.#explanation ?? this.#reason);
    if (outcome !== "stop" && outcome !== "length") throw unexpectedFinishReason(provider, String(this.#reason));
    this.#reply.finish(outcome);
  }

  /** From a server that ignores `stream: true`. */
  #readWhole(message: Message): void {
    this.read({ type: "message_start", message });
    for (const [index, block] of (message.content ?? []).entries()) {
      this.#start(index, block);
      this.#stop(this.#blocks.get(index));
    }
    this.#reply.message.rawStopReason = this.#reason = message.stop_reason ?? undefined;
    this.#explanation = message.stop_details?.explanation;
    this.done = true;
  }

  #start(index: number, block: ContentBlock): void {
    const reply = this.#reply;
    const open: OpenBlock = { block, json: "" };
    this.#blocks.set(index, open);
    if (this.#stoppedCall) reply.endCall(this.#stoppedCall);
    reply.endBlock();
    reply.progress++;
    if (block.type === "text") this.#text.read(block.text ?? "");
    else if (block.type === "tool_use")
      open.call = reply.startCall(toolNameFromWire(block.name ?? "", this.#history), block.id);
    else if (block.type === "thinking") {
      open.thought = Object.assign(reply.thinking(block.thinking ?? ""), { thinkingSignature: block.signature ?? "" });
    } else if (block.type === "redacted_thinking") {
      const redacted = { thinking: "[Reasoning redacted]", thinkingSignature: block.data, redacted: true };
      Object.assign(reply.thinking(""), redacted);
    }
  }

  #delta(index: number, delta: RawContentBlockDelta): void {
    const reply = this.#reply;
    const open = this.#blocks.get(index);
    const block = open?.block;
    if (delta.type === "text_delta") {
      this.#text.read(delta.text ?? "");
      if (block?.type === "text") block.text += delta.text;
    } else if (delta.type === "input_json_delta" && open) {
      open.json += delta.partial_json ?? "";
      if (open.call) reply.callArguments(open.call, delta.partial_json);
    } else if (block?.type === "thinking" && open?.thought) {
      if (delta.type === "thinking_delta") block.thinking = reply.thinking(delta.thinking ?? "").thinking;
      else if (delta.type === "signature_delta") block.signature = open.thought.thinkingSignature = delta.signature;
    }
  }

  #stop(open: OpenBlock | undefined): void {
    if (open?.block.type === "text") this.#text.flush();
    this.#reply.endBlock();
    if (open?.block.type !== "tool_use" || !open.call) return;
    // Some compatible servers send the arguments whole, at the start.
    const whole = !open.json && Object.keys(open.block.input ?? {}).length > 0;
    if (whole) this.#reply.callArguments(open.call, JSON.stringify(open.block.input));
    this.#stoppedCall = open.call;
  }

  #count(update: Partial<Record<keyof Usage, unknown>> | undefined): void {
    // No prompt is empty. Some servers write zeros for the counts that they gave at the start.
    const countsInput = update?.input_tokens || update?.cache_read_input_tokens || update?.cache_creation_input_tokens;
    const given = Object.entries(update ?? {}).filter(([, value]) => value !== null && (value !== 0 || countsInput));
    const usage = Object.assign(this.#usage, Object.fromEntries(given) as Partial<Usage>);
    this.#reply.usage({
      input: tokenCount(usage.input_tokens),
      output: tokenCount(usage.output_tokens),
      cacheRead: tokenCount(usage.cache_read_input_tokens),
      cacheWrite: tokenCount(usage.cache_creation_input_tokens),
      cacheWrite1h: tokenCount(usage.cache_creation?.ephemeral_1h_input_tokens),
      reasoning: tokenCount(usage.output_tokens_details?.thinking_tokens),
    });
  }
}
