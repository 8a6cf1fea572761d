import { isRecord } from "../base/json.ts";
import type { Model } from "./model.ts";
import { type Turn, wellFormedJson } from "./repair.ts";

const BYTES_PER_TOKEN = 4;
const TOKENS_PER_IMAGE = 1500;
const MIN_OUTPUT_TOKENS = 1024;
const COMMA = Buffer.from(",");

/** One item of a request's list of messages, as JSON. */
export interface Serialised {
  bytes: Buffer;
  /** A rough count. */
  tokens: number;
}

/** The list of messages apart from the other fields, since only it is large. */
export interface RequestBody {
  fields: object;
  listName: string;
  list: Serialised[];
}

/** `source` is the message that `item` stands for. Its images are not counted as text. */
export function serialise(item: object, source?: Turn): Serialised {
  const bytes = Buffer.from(wellFormedJson(item));
  let tokens = bytes.length / BYTES_PER_TOKEN;
  for (const block of Array.isArray(source?.content) ? source.content : []) {
    if (block.type === "image") tokens += TOKENS_PER_IMAGE - block.data.length / BYTES_PER_TOKEN;
  }
  return { bytes, tokens: Math.max(0, tokens) };
}

/** The output limit to ask for. Some servers refuse one that does not fit in the context beside the input. */
export function outputLimit(model: Model, input: readonly Serialised[], wanted: number = model.maxTokens): number {
  const room = model.contextWindow - input.reduce((sum, { tokens }) => sum + tokens, 0);
  // The count is rough, so leave a margin.
  return Math.min(wanted, Math.max(MIN_OUTPUT_TOKENS, Math.floor(room - model.contextWindow / 20)));
}

export function encodeBody({ fields, listName, list }: RequestBody): Buffer {
  const others = wellFormedJson(fields).slice(1, -1);
  const parts: Buffer[] = [Buffer.from(`{${others}${others && ","}"${listName}":[`)];
  for (const { bytes } of list) {
    if (parts.length > 1) parts.push(COMMA);
    parts.push(bytes);
  }
  parts.push(Buffer.from("]}"));
  return Buffer.concat(parts);
}

/** Remembers each message's wire form for as long as the message lives, so that a request pays only for what is new. */
export class MessageCache {
  readonly #entries = new WeakMap<Turn, { leaves: unknown[]; item: Serialised }>();

  /** `stored` is the message before repair. `dialect` names everything but the message that `convert` depends on. */
  get(message: Turn, stored: Turn, dialect: string, convert: () => object): Serialised {
    const leaves: unknown[] = [dialect, message.role];
    if (message.role === "toolResult") leaves.push(message.toolCallId, message.toolName, message.isError);
    collectLeaves(message.content, leaves);
    const known = this.#entries.get(stored);
    // An untouched string is the same string, so comparing it costs nothing however long it is.
    if (known?.leaves.length === leaves.length && known.leaves.every((leaf, at) => leaf === leaves[at]))
      return known.item;
    const item = serialise(convert(), message);
    this.#entries.set(stored, { leaves, item });
    return item;
  }
}

const LIST = Symbol("list");
const RECORD = Symbol("record");
const END = Symbol("end");

function collectLeaves(value: unknown, leaves: unknown[]): void {
  if (Array.isArray(value)) {
    leaves.push(LIST);
    for (const item of value) collectLeaves(item, leaves);
    leaves.push(END);
  } else if (isRecord(value)) {
    leaves.push(RECORD);
    for (const key in value) {
      leaves.push(key);
      collectLeaves(value[key], leaves);
    }
    leaves.push(END);
  } else leaves.push(value);
}
