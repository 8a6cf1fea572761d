import { messageOf } from "../../base/errors.ts";
import { isRecord, type JsonObject, parseJson, parseLenientJson, tryParseObject } from "../../base/json/json.ts";
import { MAX_JSON_DEPTH } from "../../base/limits.ts";
import type { ToolCall } from "../types/messages.ts";

/** Some gateways open a call with empty arguments, and then send the real ones. */
const PLACEHOLDER = /^\s*\{\s*\}(?=\s*\{)/;

/** A tool call whose arguments are still arriving. They are parsed only when read, since most readers never look. */
export class StreamedCall {
  /** Replaced by a plain object when the call ends. */
  block: ToolCall;
  readonly contentIndex: number;
  /** The arguments' text so far. */
  json = "";

  constructor(id: string, name: string, contentIndex: number) {
    this.contentIndex = contentIndex;
    this.block = { type: "toolCall", id, name, arguments: {} };
    let parsedLength = 0;
    let parsed: JsonObject = {};
    Object.defineProperty(this.block, "arguments", {
      get: (): JsonObject => {
        if (!isPreviewDue(this.json.length, parsedLength)) return parsed;
        parsed = previewArguments(this.json) ?? parsed;
        parsedLength = this.json.length;
        return parsed;
      },
    });
  }

  /** Reads the arguments strictly. A guess at the rest of them could write half a file. */
  settle(cutOff: boolean): void {
    const { value = {}, problem } = readArguments(this.json, cutOff);
    Object.defineProperty(this.block, "arguments", { value, writable: true });
    if (problem) this.block.argumentsError = problem;
    // An object that has had a getter stays slow to read, and every later request reads this one.
    this.block = { ...this.block };
  }
}

/** As much of a JSON object as has arrived. */
export function parseStreamingJson<T = JsonObject>(json = ""): T {
  return (previewArguments(json) ?? {}) as T;
}

export function readArguments(json: string, cutOff: boolean): { value?: JsonObject; problem?: string } {
  try {
    // Servers send nothing, or null, for a call without parameters.
    const value = (!cutOff && json.trim() === "" ? null : parseJson(json.replace(PLACEHOLDER, ""))) ?? {};
    // Some encode the object twice.
    const decoded = typeof value === "string" ? parseLenientJson(value) : value;
    if (isRecord(decoded)) return { value: decoded as JsonObject };
    return {
      problem: `The arguments must be a JSON object, not ${Array.isArray(value) ? "an array" : `a ${typeof value}`}.`,
    };
  } catch (error) {
    if (cutOff)
      return { problem: "The arguments were cut off before their end. Send the call again, with less in it." };
    return { problem: `The arguments are not valid JSON: ${messageOf(error)}.` };
  }
}

// The partial-json library is unfit here: it takes quadratic time on malformed text, recurses without a limit, and lets
// a "__proto__" key set the prototype.

const SCALAR = /-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
/** Text up to this length is read again at every change. */
const ALWAYS_FRESH_LENGTH = 2048;
/** Longer text is read again only when it has grown by this factor, which keeps the total work linear. */
const GROWTH = 1.125;

export function isPreviewDue(length: number, previewedLength: number): boolean {
  return length !== previewedLength && (length <= ALWAYS_FRESH_LENGTH || length >= previewedLength * GROWTH);
}

/** As much of a JSON object as has arrived. Undefined for anything else. */
export function previewArguments(json: string): JsonObject | undefined {
  return tryParseObject(complete(json)) as JsonObject | undefined;
}

/** Cuts the text after its last value, and closes what is open there. */
function complete(json: string): string {
  const closers: string[] = [];
  let end = 0;
  let quote = "";
  let isKeyNext = false;
  for (let at = 0; at < json.length && (end === 0 || closers.length > 0); at++) {
    const character = json[at];
    if (character === "{" || character === "[") {
      if (closers.push(character === "{" ? "}" : "]") > MAX_JSON_DEPTH) return "";
      isKeyNext = character === "{";
      end = at + 1;
    } else if (character === "}" || character === "]") {
      closers.pop();
      end = at + 1;
    } else if (character === "," || character === ":") {
      isKeyNext = character === "," && closers.at(-1) === "}";
    } else if (character === '"') {
      at = stringEnd(json, at + 1);
      const isClosed = json[at] === '"';
      if (!isKeyNext) {
        end = isClosed ? at + 1 : at;
        quote = isClosed ? "" : '"';
      }
      if (!isClosed) break;
    } else {
      SCALAR.lastIndex = at;
      if (!SCALAR.test(json)) continue;
      end = SCALAR.lastIndex;
      at = end - 1;
    }
  }
  return json.slice(0, end) + quote + closers.reverse().join("");
}

/** The place of the closing quote, or else the end of the last whole character. */
function stringEnd(json: string, start: number): number {
  let at = start;
  while (at < json.length && json[at] !== '"') {
    const length = characterLength(json, at);
    if (at + length > json.length) break;
    at += length;
  }
  return at;
}

/** An escape such as `\n` or `\u00e9` is one character. */
function characterLength(json: string, at: number): number {
  if (json[at] !== "\\") return 1;
  return json[at + 1] === "u" ? 6 : 2;
}
