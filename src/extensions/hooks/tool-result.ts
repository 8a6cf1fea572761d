import type { AfterToolCallContext, AfterToolCallResult } from "../../agent/hooks.ts";
import { PinionError } from "../../base/errors.ts";
import { checkUsage, ensure, isBlockList, storable } from "../checks.ts";
import type { NestedCalls } from "../nested-calls.ts";
import type { Scope } from "../scope.ts";
import type { ToolResultEvent } from "../types.ts";

/** Passes a result from handler to handler, each of which may patch it. */
export async function patchToolResult(
  { dispatch }: Scope,
  nested: NestedCalls,
  { toolCall, args, result, isError }: AfterToolCallContext,
  signal?: AbortSignal,
): Promise<AfterToolCallResult | undefined> {
  if (!dispatch.has("tool_result")) return undefined;
  const about = { toolCallId: toolCall.id, toolName: toolCall.name, ...nested.originOf(toolCall.id), input: args };
  let current = {
    content: result.content,
    details: result.details,
    structuredContent: result.structuredContent,
    usage: result.usage,
    isError,
  };
  const isWhole = await dispatch.ask(
    "tool_result",
    () => ({ type: "tool_result", ...about, ...current }) as ToolResultEvent,
    {
      signal,
      take(patch) {
        if (!patch) return;
        const { content = current.content, details = current.details, usage = current.usage } = patch;
        ensure(isBlockList(content), '"content" must be a list of text and image blocks.');
        checkUsage(usage);
        // The old data may no longer match new content.
        const structuredContent = patch.structuredContent ?? (patch.content ? undefined : current.structuredContent);
        storable([details, structuredContent]);
        current = { content, details, structuredContent, usage, isError: Boolean(patch.isError ?? current.isError) };
      },
    },
  );
  // A handler that did not finish may have been there to take a secret out.
  if (!isWhole) throw new PinionError("The tool ran, but the run was aborted before its result was ready.");
  return current;
}
