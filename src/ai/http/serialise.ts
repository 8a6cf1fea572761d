import { type Fingerprint, fingerprint, matches } from "../../base/json/deep.ts";
import { encodeMessageJson } from "../../base/json/long-text.ts";
import { type ConversationMessage, wellFormedJson } from "../repair.ts";

const BYTES_PER_TOKEN = 4;
const TOKENS_PER_IMAGE = 1500;
const BLOCK_ITEMS = 32;
const MAX_JOINED_BYTES = 256 * 1024;
const COMMA = Buffer.from(",");

/** One item of a request's list of messages, as JSON. */
export interface SerialisedItem {
  bytes: Buffer;
  /** A rough count. */
  tokens: number;
}

/** The list of messages apart from the other fields, since only it is large. */
export interface RequestBody {
  fields: object;
  listName: string;
  list: SerialisedItem[];
}

/** `source` is the message that `item` was made from. Its images are not counted as text. An array is written without its brackets. */
export function serialise(item: object, source?: ConversationMessage): SerialisedItem {
  const prompt = source?.role === "user" ? source : undefined;
  const json = encodeMessageJson(prompt, (replacer) => wellFormedJson(item, replacer));
  const bytes = Array.isArray(item) ? json.subarray(1, -1) : json;
  let tokens = bytes.length / BYTES_PER_TOKEN;
  for (const block of Array.isArray(source?.content) ? source.content : []) {
    if (block.type === "image") tokens += TOKENS_PER_IMAGE - block.data.length / BYTES_PER_TOKEN;
  }
  return { bytes, tokens: Math.max(0, tokens) };
}

/** The body in a few parts. The long, unchanged start of a conversation is not copied again for each request. */
export function encodeBody({ fields, listName, list }: RequestBody): Buffer[] {
  const others = wellFormedJson(fields).slice(1, -1);
  const parts = [
    Buffer.from(`{${others}${others && ","}"${listName}":[`),
    ...list.slice(0, 1).map(({ bytes }) => bytes),
  ];
  for (let at = 1; at < list.length; at += BLOCK_ITEMS) parts.push(...joined(list.slice(at, at + BLOCK_ITEMS)));
  return [...parts, Buffer.from("]}")];
}

/** Joined blocks, cached by their last item. */
const blocks = new WeakMap<SerialisedItem, { items: SerialisedItem[]; parts: Buffer[] }>();

/** The items, each after a comma. A copy of an image or a long prompt would cost more than the writes that it saves. */
function joined(items: SerialisedItem[]): Buffer[] {
  const last = items[BLOCK_ITEMS - 1];
  const known = last && blocks.get(last);
  if (known?.items.every((item, at) => item === items[at])) return known.parts;
  const each = items.flatMap((item) => [COMMA, item.bytes]);
  const parts = items.some(({ bytes }) => bytes.length > MAX_JOINED_BYTES) ? each : [Buffer.concat(each)];
  if (last) blocks.set(last, { items, parts });
  return parts;
}

/** Remembers each message's wire form for as long as the message lives, so that a request pays only for what is new. */
export class MessageCache {
  readonly #entries = new WeakMap<ConversationMessage, { dialect: string; seen: Fingerprint; item: SerialisedItem }>();

  /** `stored` is the message before repair. `dialect` names everything but the message that `convert` depends on. */
  get(
    message: ConversationMessage,
    stored: ConversationMessage,
    dialect: string,
    convert: (message: ConversationMessage) => object,
  ): SerialisedItem {
    const sent =
      message.role === "toolResult"
        ? [message.content, message.toolCallId, message.toolName, message.isError]
        : message.content;
    const known = this.#entries.get(stored);
    // A host may change a message in place. An untouched string is the same string, so this check is cheap.
    if (known?.dialect === dialect && matches(known.seen, sent)) return known.item;
    const item = serialise(convert(message), message);
    this.#entries.set(stored, { dialect, seen: fingerprint(sent), item });
    return item;
  }
}
