// What extensions hand over is checked where it comes in, since one bad message would spoil every later request.
import { UsageError } from "../base/errors.ts";
import { isRecord, storable } from "../base/json/json.ts";
import type { ExtensionRuntime } from "./types.ts";

export function ensure(condition: unknown, problem: string): asserts condition {
  if (!condition) throw new UsageError(problem);
}

// Pi gives the next two errors no code, so published packages recognise them by these phrases, and rethrow any other.
const STALE = "This extension ctx is stale after session replacement or reload";
const LOADING = "Extension runtime not initialized. Action methods cannot be called during extension loading";

export function assertLive({ lifetime }: ExtensionRuntime): void {
  ensure(
    !lifetime.signal.aborted,
    `${STALE}, or its session was disposed; so is its pi. After a replacement, use the ctx that withSession is given.`,
  );
}

export function assertLinked(link: ExtensionRuntime["link"], action: string): asserts link {
  ensure(link, `${LOADING}: pi.${action}() needs a session. Call it from session_start or later.`);
}

const BLOCK_FIELDS = new Map([
  ["text", ["text"]],
  ["image", ["data", "mimeType"]],
  ["thinking", ["thinking"]],
  ["toolCall", ["id", "name"]],
]);

export function isBlockList(content: unknown, types: readonly string[] = ["text", "image"]): boolean {
  const isBlock = (block: unknown): boolean | undefined =>
    isRecord(block) &&
    types.includes(String(block.type)) &&
    BLOCK_FIELDS.get(String(block.type))?.every((field) => typeof block[field] === "string");
  return Array.isArray(content) && content.every(isBlock);
}

export function checkContent(content: unknown): void {
  ensure(
    typeof content === "string" || isBlockList(content),
    '"content" must be a string, or a list of text and image blocks.',
  );
}

export function checkUsage(usage: unknown): void {
  const isUsage =
    isRecord(usage) && isRecord(usage.cost) && [usage.input, usage.output, usage.cost.total].every(Number.isFinite);
  ensure(usage === undefined || isUsage, '"usage" must hold token counts and a "cost".');
}

export function checkCustomMessage(message: unknown): void {
  ensure(isRecord(message) && typeof message.customType === "string", 'A custom message needs a "customType".');
  checkContent(message.content ?? []);
  storable(message.details);
}

export function checkMessage(message: unknown): void {
  ensure(isRecord(message) && typeof message.role === "string", 'A message must be an object with a "role".');
  const { role, content } = message;
  if (role === "user" || role === "custom" || role === "system") checkContent(content);
  if (role === "toolResult")
    ensure(isBlockList(content), "A tool result's content must be a list of text and image blocks.");
  if (role === "assistant")
    ensure(
      isBlockList(content, ["text", "thinking", "toolCall"]),
      "A reply's content must be a list of text, thinking and toolCall blocks.",
    );
}
