import type { AssistantMessage, ToolCall } from "../ai/messages.ts";
import { unlessAborted } from "../base/abort.ts";
import { monotonicMs } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Loose } from "../base/loose.ts";
import { once } from "../base/once.ts";
import type { AgentContext, ToolCallHooks } from "./hooks.ts";
import { plainlyFits } from "./plain-arguments.ts";
import type { AgentToolResult, AgentToolUpdateCallback, AnyAgentTool } from "./tool.ts";
import { unknownToolMessage } from "./tool-names.ts";
import { amended, attempt, errorResult } from "./tool-result.ts";

const NOT_RUN = "The run was aborted, so this call did not run.";
const CUT_OFF =
  "Your reply hit the output limit, so this call did not run. Send it again, in smaller parts if need be.";

const loadValidator = once(() => import("./tool-arguments.ts"));

export interface AgentToolCallOutcome {
  toolCall: ToolCall;
  result: AgentToolResult<Loose>;
  isError: boolean;
  /** Absent when the tool did not run. */
  durationMs?: number;
}

export interface RunToolCallOptions extends ToolCallHooks {
  tools: readonly AnyAgentTool[];
  assistantMessage: AssistantMessage;
  context: AgentContext;
  signal?: AbortSignal;
  onUpdate?: AgentToolUpdateCallback;
  /** Why the call must not run. */
  skipReason?: string;
}

/** A call that has passed every check, with the arguments that its tool is to get. */
interface AdmittedCall {
  toolCall: ToolCall;
  tool: AnyAgentTool;
  args: unknown;
}

/** Checks a call and asks the guard. The function that it returns finishes the call, and never rejects. */
export async function admitToolCall(
  toolCall: ToolCall,
  options: RunToolCallOptions,
): Promise<() => Promise<AgentToolCallOutcome>> {
  const verdict = await judge(toolCall, options);
  if ("result" in verdict) return async () => verdict;
  return () => start(verdict, options);
}

/** One call, from validation to the hook after it. */
export async function runToolCall(toolCall: ToolCall, options: RunToolCallOptions): Promise<AgentToolCallOutcome> {
  const finish = await admitToolCall(toolCall, options);
  return finish();
}

/** A call that may not run has its outcome already. */
async function judge(toolCall: ToolCall, options: RunToolCallOptions): Promise<AdmittedCall | AgentToolCallOutcome> {
  const { assistantMessage, context, signal } = options;
  if (signal?.aborted) return refusal(toolCall, NOT_RUN);
  if (options.skipReason) return refusal(toolCall, options.skipReason);
  if (assistantMessage.stopReason === "length") return refusal(toolCall, CUT_OFF);
  try {
    const tool = findTool(toolCall, options);
    const args = await checkedArguments(tool, toolCall);
    if (options.beforeToolCall) {
      const asking = options.beforeToolCall({ assistantMessage, toolCall, args, context }, signal);
      const guard = await unlessAborted(asking, signal);
      if (guard?.block) return refusal(toolCall, guard.reason || "This call was blocked.", guard.terminate);
    }
    return { toolCall, tool, args };
  } catch (thrown) {
    return refusal(toolCall, signal?.aborted ? NOT_RUN : messageOf(thrown));
  }
}

function findTool(toolCall: ToolCall, { tools, missingToolError }: RunToolCallOptions): AnyAgentTool {
  const tool = tools.find(({ name }) => name === toolCall.name);
  if (tool) return tool;
  throw new Error(missingToolError?.(toolCall) ?? unknownToolMessage(toolCall.name, tools));
}

async function checkedArguments(tool: AnyAgentTool, toolCall: ToolCall): Promise<unknown> {
  if (toolCall.argumentsError) throw new Error(`The call did not run. ${toolCall.argumentsError}`);
  const given = tool.prepareArguments ? tool.prepareArguments(structuredClone(toolCall.arguments)) : toolCall.arguments;
  if (plainlyFits(tool.parameters, given)) return structuredClone(given);
  return (await loadValidator()).checkArguments(tool, toolCall, given);
}

async function start(call: AdmittedCall, options: RunToolCallOptions): Promise<AgentToolCallOutcome> {
  const { toolCall } = call;
  try {
    if (options.onToolStart) await options.onToolStart(toolCall);
  } catch (thrown) {
    return refusal(toolCall, messageOf(thrown));
  }
  if (options.signal?.aborted) return refusal(toolCall, NOT_RUN);
  const run = (): Promise<AgentToolCallOutcome> => execute(call, options);
  return options.aroundTool ? options.aroundTool(toolCall, run) : run();
}

async function execute(
  { toolCall, tool, args }: AdmittedCall,
  { assistantMessage, context, signal, onUpdate, afterToolCall }: RunToolCallOptions,
): Promise<AgentToolCallOutcome> {
  const startedAt = monotonicMs();
  let running = true;
  const update: AgentToolUpdateCallback = (partial) => running && onUpdate?.(partial);
  let result = await attempt(() => tool.execute(toolCall.id, args, signal, update), signal);
  running = false;
  const durationMs = Math.round(monotonicMs() - startedAt);

  if (afterToolCall) {
    const call = { assistantMessage, toolCall, args, context, result, isError: result.isError === true };
    result = await attempt(async () => amended(call.result, (await afterToolCall(call, signal)) ?? {}), signal);
  }
  return { toolCall, result, isError: result.isError === true, durationMs };
}

function refusal(toolCall: ToolCall, reason: string, terminate?: boolean): AgentToolCallOutcome {
  const result = errorResult(reason);
  if (terminate) result.terminate = true;
  return { toolCall, result, isError: true };
}
