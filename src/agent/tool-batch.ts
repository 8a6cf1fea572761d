import { type AssistantMessage, type ToolCall, type ToolResultMessage, toolCallsOf } from "../ai/messages.ts";
import type { AgentEventSink } from "./events.ts";
import type { AgentContext, FinishedToolCall as Finished, LoopHooks } from "./hooks.ts";
import type { AnyAgentTool } from "./tool.ts";
import { admitToolCall } from "./tool-call.ts";

/** Each may hold a few files or pipes open, and a process may be allowed only 1,024. */
const MAX_RUNNING_CALLS = 128;

export interface BatchResult {
  /** In the order of the calls. */
  toolResults: ToolResultMessage[];
  awaitsReply: boolean;
}

/** Answers every call of one reply, group by group. A group's guards are asked in turn, and its calls run together. */
export async function runToolBatch(
  assistantMessage: AssistantMessage,
  context: AgentContext,
  hooks: LoopHooks,
  emit: AgentEventSink,
  signal: AbortSignal | undefined,
): Promise<BatchResult> {
  const { stopReason } = assistantMessage;
  const calls = stopReason === "error" || stopReason === "aborted" ? [] : toolCallsOf(assistantMessage);
  const tools = context.tools ?? [];
  let skipReason: string | undefined;

  const admit = async (toolCall: ToolCall): Promise<() => Promise<Finished>> => {
    const about = { toolCallId: toolCall.id, toolName: toolCall.name };
    const args = toolCall.arguments;
    let updates: Promise<void> = Promise.resolve();
    const onUpdate = (partialResult: unknown): void => {
      updates = updates.then(() => emit({ type: "tool_execution_update", ...about, args, partialResult }));
    };
    await emit({ type: "tool_execution_start", ...about, args });
    const recalled = hooks.recallToolCall?.(toolCall, signal);
    if (recalled) {
      return async () => {
        const known = await recalled;
        const { content, details, isError, durationMs } = known.message;
        skipReason ??= known.skipLaterCalls;
        await hooks.onToolResult?.(known.message);
        await emit({ type: "tool_execution_end", ...about, result: { content, details }, isError, durationMs });
        return known;
      };
    }
    const options = { ...hooks, tools, assistantMessage, context, signal, onUpdate, skipReason };
    const run = await admitToolCall(toolCall, options);
    return async () => {
      const { result, isError, durationMs } = await run();
      const { content, details, usage } = result;
      const timestamp = Date.now();
      const message: ToolResultMessage = {
        role: "toolResult",
        ...about,
        content,
        details,
        usage,
        isError,
        durationMs,
        timestamp,
      };
      skipReason ??= result.skipLaterCalls;
      await hooks.onToolResult?.(message);
      await updates;
      await emit({ type: "tool_execution_end", ...about, result, isError, durationMs });
      return { message, terminate: result.terminate === true };
    };
  };

  const finished: Finished[] = [];
  for (const group of groupCalls(calls, tools, hooks.toolExecution === "sequential")) {
    const admitted: (() => Promise<Finished>)[] = [];
    for (const call of group) admitted.push(await admit(call));
    const first = finished.length;
    const waiting = admitted.entries();
    const work = async (): Promise<void> => {
      for (const [at, run] of waiting) finished[first + at] = await run();
    };
    await Promise.all(admitted.slice(0, MAX_RUNNING_CALLS).map(work));
  }
  return {
    toolResults: finished.map(({ message }) => message),
    awaitsReply: finished.some(({ terminate }) => !terminate),
  };
}

/** Splits the calls, in order, into groups that may overlap. A call of an exclusive tool is a group of its own. */
function groupCalls(calls: ToolCall[], tools: AnyAgentTool[], isSequential: boolean): ToolCall[][] {
  const toolOf = (call: ToolCall): AnyAgentTool | undefined => tools.find(({ name }) => name === call.name);
  if (isSequential || calls.some((call) => toolOf(call)?.executionMode === "sequential"))
    return calls.map((call) => [call]);
  const groups: ToolCall[][] = [[]];
  for (const call of calls) {
    if (toolOf(call)?.exclusive) groups.push([call], []);
    else groups.at(-1)?.push(call);
  }
  return groups.filter((group) => group.length > 0);
}
