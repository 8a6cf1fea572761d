import type { AfterToolCallContext, AfterToolCallResult, BeforeToolCallContext } from "../../agent/hooks.ts";
import { PinionError } from "../../base/errors.ts";
import { checkUsage, ensure, isBlockList, storable } from "../checks.ts";
import type { Scope } from "../scope.ts";
import type { ToolResultEvent } from "../types.ts";

/** The fields that `tool_call` and `tool_result` share. */
export function describeCall({ toolCall, args, parentToolCallId }: BeforeToolCallContext): object {
  return {
    toolCallId: toolCall.id,
    toolName: toolCall.name,
    ...(parentToolCallId && { parentToolCallId }),
    input: args,
  };
}

/** Passes a result from handler to handler, each of which may patch it. */
export async function patchToolResult(
  { dispatch }: Scope,
  call: AfterToolCallContext,
  signal?: AbortSignal,
): Promise<AfterToolCallResult | undefined> {
  if (!dispatch.has("tool_result")) return undefined;
  const { result, isError } = call;
  let current = {
    content: result.content,
    details: result.details,
    structuredContent: result.structuredContent,
    usage: result.usage,
    isError,
  };
  const isComplete = await dispatch.ask(
    "tool_result",
    () => ({ type: "tool_result", ...describeCall(call), ...current }) as ToolResultEvent,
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
  if (!isComplete) throw new PinionError("The tool ran, but the run was aborted before its result was ready.");
  return current;
}
