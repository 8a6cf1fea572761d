import type { AssistantMessage, ToolCall } from "../ai/messages.ts";
import { unlessAborted } from "../base/abort.ts";
import { monotonicMs } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import { isRecord } from "../base/json.ts";
import type { Loose } from "../base/loose.ts";
import { once } from "../base/once.ts";
import { didYouMean } from "../base/suggest.ts";
import type { AgentContext, ToolCallHooks } from "./hooks.ts";
import { plainlyFits } from "./plain-arguments.ts";
import type { AgentToolResult, AgentToolUpdateCallback, AnyAgentTool } from "./tool.ts";

/** How long a tool may take to return after an abort. */
const ABORT_GRACE_MS = 2000;
const NOT_RUN = "The run was aborted, so this call did not run.";
const CUT_OFF =
  "Your reply hit the output limit, so this call did not run. Send it again, in smaller parts if need be.";

const loadValidator = once(() => import("../ai/tool-arguments.ts"));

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
}

/** Checks a call and asks the guard. The function that it returns finishes the call, and never rejects. */
export async function admitToolCall(
  toolCall: ToolCall,
  options: RunToolCallOptions,
): Promise<() => Promise<AgentToolCallOutcome>> {
  const { assistantMessage, context, signal } = options;
  const refuse = (text: string, terminate?: boolean) => async (): Promise<AgentToolCallOutcome> => ({
    toolCall,
    result: { ...errorResult(text), ...(terminate && { terminate }) },
    isError: true,
  });
  if (signal?.aborted) return refuse(NOT_RUN);
  if (assistantMessage.stopReason === "length") return refuse(CUT_OFF);
  try {
    const tool = findTool(toolCall, options);
    const args = await checkedArguments(tool, toolCall);
    const call = { assistantMessage, toolCall, args, context };
    const verdict = options.beforeToolCall && (await unlessAborted(options.beforeToolCall(call, signal), signal));
    if (verdict?.block) return refuse(verdict.reason || "This call was blocked.", verdict.terminate);
    const run = (): Promise<AgentToolCallOutcome> => execute(tool, toolCall, args, options);
    const start = (): Promise<AgentToolCallOutcome> =>
      signal?.aborted ? refuse(NOT_RUN)() : (options.aroundTool?.(toolCall, run) ?? run());
    return () => options.onToolStart?.(toolCall).then(start, (thrown) => refuse(messageOf(thrown))()) ?? start();
  } catch (thrown) {
    return refuse(signal?.aborted ? NOT_RUN : messageOf(thrown));
  }
}

/** One call, from validation to the hook after it. */
export async function runToolCall(toolCall: ToolCall, options: RunToolCallOptions): Promise<AgentToolCallOutcome> {
  return (await admitToolCall(toolCall, options))();
}

function findTool(toolCall: ToolCall, { tools, missingToolError }: RunToolCallOptions): AnyAgentTool {
  const tool = tools.find(({ name }) => name === toolCall.name);
  if (tool) return tool;
  const hint = didYouMean(
    toolCall.name,
    tools.map(({ name }) => name),
  );
  throw new Error(missingToolError?.(toolCall) ?? `Tool ${toolCall.name} not found.${hint}`);
}

async function checkedArguments(tool: AnyAgentTool, toolCall: ToolCall): Promise<unknown> {
  if (toolCall.argumentsError) throw new Error(`The call did not run. ${toolCall.argumentsError}`);
  const given = tool.prepareArguments ? tool.prepareArguments(structuredClone(toolCall.arguments)) : toolCall.arguments;
  if (plainlyFits(tool.parameters, given)) return structuredClone(given);
  const { validateToolArguments } = await loadValidator();
  return validateToolArguments(tool, { ...toolCall, arguments: given as ToolCall["arguments"] });
}

async function execute(
  tool: AnyAgentTool,
  toolCall: ToolCall,
  args: unknown,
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
    result = await attempt(async () => {
      const changes = Object.entries((await afterToolCall(call, signal)) ?? {}).filter(
        ([, value]) => value !== undefined,
      );
      // The old data may no longer match new content.
      const stale = changes.some(([field]) => field === "content") && { structuredContent: undefined };
      return { ...call.result, ...stale, ...Object.fromEntries(changes) };
    }, signal);
  }
  return { toolCall, result, isError: result.isError === true, durationMs };
}

/** Runs code from outside. Whatever it throws or returns, the outcome is a result that can be stored and sent. */
async function attempt(work: () => Promise<AgentToolResult>, signal?: AbortSignal): Promise<AgentToolResult> {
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
  return block.type === "text"
    ? typeof block.text === "string"
    : block.type === "image" && typeof block.data === "string";
}

function errorResult(text: string): AgentToolResult {
  return { content: [{ type: "text", text }], details: {}, isError: true };
}
