// A stored conversation records what happened; a request must be one that a server accepts. Nothing here changes a
// stored message, and each repair depends only on what came before it, so that requests only grow at the end.
// The one exception is a reply marked `reasoningReset`.
import { type Replacer, tryParseJson } from "../base/json/json.ts";
import { CallIds, joinCallId, resultsOf, splitCallId } from "./call-ids.ts";
import { getCurrentSystemMessage, normalizeContext } from "./transcript.ts";
import type {
  AssistantMessage,
  Message,
  SystemMessage,
  ToolCall,
  ToolResultMessage,
  UserMessage,
} from "./types/messages.ts";
import type { Model } from "./types/model.ts";
import type { Context } from "./types/request.ts";

export type ConversationMessage = UserMessage | AssistantMessage | ToolResultMessage;
type Block = AssistantMessage["content"][number];

export interface RepairedHistory {
  /** The prompt and the tools, with every later change folded in. */
  system: SystemMessage | undefined;
  /** A message that needed no repair is the stored object itself. */
  messages: ConversationMessage[];
  /** The stored message that each repaired copy was made from. */
  sources: Map<ConversationMessage, ConversationMessage>;
}

const INTERRUPTED =
  "This call was interrupted and has no result. It may have run in part or in full: check before repeating it.";
const IMAGE_NOTE = "[An image is left out here, because this model reads only text.]";

/** With `resetReasoning`, even the model's own opaque state is left out. */
export function repairHistory(model: Model, context: Context, resetReasoning = false): RepairedHistory {
  const stored = normalizeContext(context).messages;
  const resetAt = resetReasoning
    ? stored.length
    : stored.findLastIndex((each) => each.role === "assistant" && each.reasoningReset && isOwnReply(model, each));
  const repair = new Repair(model);
  // Indexed, as are the other loops over a whole conversation: `entries()` allocates for each message of each request.
  for (let place = 0; place < stored.length; place++) repair.take(stored[place] as Message, place >= resetAt);
  repair.closeTurn();
  return { system: getCurrentSystemMessage(stored), messages: repair.messages, sources: repair.sources };
}

/** Takes a conversation's messages in order. Each request passes all of them, so one that needs no repair makes no garbage. */
class Repair {
  readonly messages: RepairedHistory["messages"] = [];
  readonly sources: RepairedHistory["sources"] = new Map();
  readonly #model: Model;
  readonly #ids: CallIds;
  // The open turn: a reply's calls, and what has come since.
  readonly #calls: ToolCall[] = [];
  readonly #sentIds: string[] = [];
  readonly #results: ToolResultMessage[] = [];
  readonly #prompts: UserMessage[] = [];

  constructor(model: Model) {
    this.#model = model;
    this.#ids = new CallIds(model);
  }

  take(message: Message, mayKeepState: boolean): void {
    if (message.role === "user") this.#prompts.push(message);
    else if (message.role === "toolResult") this.#results.push(message);
    else if (message.role === "assistant" && isUsable(message)) {
      this.closeTurn();
      this.#add(message, this.#reply(message, mayKeepState && isOwnReply(this.#model, message)));
    }
  }

  /** Each call gets its result, and the prompts that came meanwhile follow. */
  closeTurn(): void {
    const answers = resultsOf(this.#calls, this.#results);
    for (let at = 0; at < this.#calls.length; at++) {
      const call = this.#calls[at] as ToolCall;
      const id = this.#sentIds[at] as string;
      const result = answers[at] ?? interrupted(call);
      const fits = result.toolCallId === id && result.toolName === call.name;
      this.#add(result, readableBy(this.#model, fits ? result : { ...result, toolCallId: id, toolName: call.name }));
    }
    for (const prompt of this.#prompts) this.#add(prompt, readableBy(this.#model, prompt));
    this.#calls.length = this.#sentIds.length = this.#results.length = this.#prompts.length = 0;
  }

  #reply(message: AssistantMessage, keepsState: boolean): AssistantMessage {
    let content = message.content;
    if (!keepsState && content.some(hasOpaqueState)) content = content.flatMap(withoutOpaqueState);
    for (let at = 0; at < content.length; at++) {
      const block = content[at] as Block;
      if (block.type !== "toolCall") continue;
      const { callId, itemId } = splitCallId(block.id);
      const sendsItemId = itemId && keepsState && this.#model.api.endsWith("responses");
      const id = joinCallId(this.#ids.claim(callId, block.name), sendsItemId ? itemId : undefined);
      this.#calls.push(block);
      this.#sentIds.push(id);
      if (id === block.id) continue;
      if (content === message.content) content = [...content];
      content[at] = { ...block, id };
    }
    return content === message.content ? message : { ...message, content };
  }

  #add(source: ConversationMessage, repaired: ConversationMessage): void {
    this.messages.push(repaired);
    if (repaired !== source) this.sources.set(repaired, source);
  }
}

/** JSON in which half a surrogate pair, as left by cutting text, is U+FFFD. Some servers refuse the half. */
export function wellFormedJson(value: unknown, replacer?: Replacer): string {
  const json = JSON.stringify(value, replacer);
  if (!json.includes("\\ud")) return json;
  // `JSON.stringify` escapes a surrogate only when it is alone.
  return json.replace(/\\(?:\\|ud[89a-f][\da-f]{2})/g, (found) => (found === "\\\\" ? found : "\ufffd"));
}

/** Signatures are stored as JSON. Any other was written by another program, and is ignored. */
export function parseSignature(signature: string | undefined): unknown {
  return signature ? tryParseJson(signature) : undefined;
}

export function isOwnReply(model: Model, reply: AssistantMessage): boolean {
  return reply.provider === model.provider && reply.api === model.api && reply.model === model.id;
}

/** Whether a reply is sent back at all. */
export function isUsable({ stopReason, content }: AssistantMessage): boolean {
  if (stopReason === "error" || stopReason === "aborted" || stopReason === "pending") return false;
  return content.some((block) => block.type === "toolCall" || (block.type === "text" && /\S/.test(block.text)));
}

function hasOpaqueState(block: Block): boolean {
  return withoutOpaqueState(block) !== block;
}

function withoutOpaqueState(block: Block): Block | [] {
  if (block.type === "thinking") return [];
  if (block.type === "text") return block.textSignature === undefined ? block : { type: "text", text: block.text };
  if (block.thoughtSignature === undefined) return block;
  const { thoughtSignature: _, ...call } = block;
  return call;
}

function readableBy(model: Model, message: UserMessage | ToolResultMessage): ConversationMessage {
  const { content } = message;
  if (typeof content === "string" || model.input.includes("image")) return message;
  if (!content.some((block) => block.type === "image")) return message;
  return {
    ...message,
    content: content.map((block) => (block.type === "image" ? { type: "text", text: IMAGE_NOTE } : block)),
  };
}

/** A placeholder for the result of a call that has none. */
export function interrupted({ id, name }: ToolCall): ToolResultMessage {
  const content = [{ type: "text" as const, text: INTERRUPTED }];
  return { role: "toolResult", toolCallId: id, toolName: name, content, isError: true, timestamp: 0 };
}
