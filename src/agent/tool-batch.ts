import { type AssistantMessage, type ToolCall, type ToolResultMessage, toolCallsOf } from "../ai/messages.ts";
import type { AgentEventSink } from "./events.ts";
import type { AgentContext, FinishedToolCall as Finished, LoopHooks } from "./hooks.ts";
import { admitToolCall } from "./tool-call.ts";

/** Each may hold a few files or pipes open, and a process may be allowed only 1,024. */
const MAX_RUNNING_CALLS = 128;

export interface BatchResult {
  /** In the order of the calls. */
  toolResults: ToolResultMessage[];
  awaitsReply: boolean;
}

/** Answers every call of one reply. Guards are asked one at a time, and then the calls run together. */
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
        await hooks.onToolResult?.(known.message);
        await emit({ type: "tool_execution_end", ...about, result: { content, details }, isError, durationMs });
        return known;
      };
    }
    const run = await admitToolCall(toolCall, { ...hooks, tools, assistantMessage, context, signal, onUpdate });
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
      await hooks.onToolResult?.(message);
      await updates;
      await emit({ type: "tool_execution_end", ...about, result, isError, durationMs });
      return { message, terminate: result.terminate === true };
    };
  };

  const isSequential = (call: ToolCall): boolean =>
    tools.find((tool) => tool.name === call.name)?.executionMode === "sequential";
  const finished: Finished[] = [];
  if (hooks.toolExecution === "sequential" || calls.some(isSequential)) {
    for (const call of calls) {
      const finish = await admit(call);
      finished.push(await finish());
    }
  } else {
    const admitted: (() => Promise<Finished>)[] = [];
    for (const call of calls) admitted.push(await admit(call));
    const waiting = admitted.entries();
    const work = async (): Promise<void> => {
      for (const [at, run] of waiting) finished[at] = await run();
    };
    await Promise.all(admitted.slice(0, MAX_RUNNING_CALLS).map(work));
  }
  return {
    toolResults: finished.map(({ message }) => message),
    awaitsReply: finished.some(({ terminate }) => !terminate),
  };
}
