import { unlessAborted } from "../base/async/abort.ts";
import { messageOf } from "../base/errors.ts";
import { isRecord } from "../base/json/json.ts";
import type { AgentToolResult } from "./tool.ts";

/** How long a tool may take to return after an abort. */
const ABORT_GRACE_MS = 2000;

/** Runs code from outside. Whatever it throws or returns, the outcome is a result that can be stored and sent. */
export async function attempt(work: () => Promise<AgentToolResult>, signal?: AbortSignal): Promise<AgentToolResult> {
  try {
    const result = await unlessAborted(work(), signal, ABORT_GRACE_MS);
    const content: unknown = result?.content ?? [];
    if (!isRecord(result) || !Array.isArray(content) || !content.every(isContentBlock)) {
      return errorResult("The tool returned something other than { content: [text or image blocks] }.");
    }
    // Throws on a cycle or a BigInt now, rather than when the result is saved.
    JSON.stringify([result.details, result.structuredContent]);
    return { ...result, content };
  } catch (thrown) {
    return errorResult(messageOf(thrown));
  }
}

function isContentBlock(block: unknown): boolean {
  if (!isRecord(block)) return false;
  if (block.type === "text") return typeof block.text === "string";
  return block.type === "image" && typeof block.data === "string";
}

export function errorResult(text: string): AgentToolResult {
  return { content: [{ type: "text", text }], details: {}, isError: true };
}

export function amended(result: AgentToolResult, changes: Partial<AgentToolResult>): AgentToolResult {
  const given = Object.fromEntries(Object.entries(changes).filter(([, value]) => value !== undefined));
  // The old data may no longer match new content.
  if ("content" in given) return { ...result, structuredContent: undefined, ...given };
  return { ...result, ...given };
}
