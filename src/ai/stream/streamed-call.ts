import { messageOf } from "../../base/errors.ts";
import { isRecord, type JsonObject, parseJson, parseLenientJson } from "../../base/json/json.ts";
import type { ToolCall } from "../types/messages.ts";
import { isPreviewDue, previewArguments } from "./arguments-preview.ts";

/** Some gateways open a call with empty arguments, and then send the real ones. */
const PLACEHOLDER = /^\s*\{\s*\}(?=\s*\{)/;

/** A tool call whose arguments are still arriving. They are parsed only when read, since most readers never look. */
export class StreamedCall {
  /** Settling replaces it. */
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
