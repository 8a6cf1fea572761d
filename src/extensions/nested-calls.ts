import { type AgentToolCallOutcome, runToolCall } from "../agent/tool-call.ts";
import {
  type AssistantMessage,
  contentText,
  type NestedToolCallRecord,
  type NestedToolCalls,
  type ToolCall,
  type ToolResultMessage,
  type Usage,
} from "../ai/messages.ts";
import { addUsage, emptyUsage } from "../ai/usage.ts";
import type { Scope } from "./scope.ts";
import type {
  ExecuteToolOptions,
  ToolExecutionEndEvent,
  ToolExecutionStartEvent,
  ToolExecutionUpdateEvent,
} from "./types.ts";

const LIMITS = { calls: 256, bytesPerCall: 8 * 1024, bytes: 32 * 1024, errorLength: 500, depth: 16 };

/** All that was called beneath one call of the model's. */
interface Ledger extends NestedToolCalls {
  bytes: number;
  usage?: Usage;
}

/** One running call, as the maker of further calls. */
export interface Caller {
  id: string;
  signal: AbortSignal | undefined;
  made: number;
}

/** The calls that tools make of other tools. They pass the same guards as the model's, and add no messages. */
export class NestedCalls {
  readonly #scope: Scope;
  readonly #running = new Map<string, { parent: string; root: string; depth: number }>();
  readonly #ledgers = new Map<string, Ledger>();

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** The fields that tell a handler who made a call. */
  originOf(toolCallId: string): { parentToolCallId?: string } {
    const parentToolCallId = this.#running.get(toolCallId)?.parent;
    return parentToolCallId ? { parentToolCallId } : {};
  }

  async execute(
    caller: Caller,
    name: string,
    args: unknown,
    options: ExecuteToolOptions = {},
  ): Promise<AgentToolCallOutcome> {
    const { agent } = this.#scope.session;
    const { root = caller.id, depth = 0 } = this.#running.get(caller.id) ?? {};
    const toolCall: ToolCall = {
      type: "toolCall",
      id: `${caller.id}/${++caller.made}`,
      name,
      arguments: (args ?? {}) as ToolCall["arguments"],
    };
    const bytes = sizeOf(toolCall);
    if (depth >= LIMITS.depth)
      toolCall.argumentsError = `Tools may call each other ${LIMITS.depth} levels deep at most.`;
    const { record, ledger } = this.#enter(root, toolCall, bytes);
    const about = { toolCallId: toolCall.id, toolName: name, parentToolCallId: caller.id };
    this.#running.set(toolCall.id, { parent: caller.id, root, depth: depth + 1 });

    let updates = this.#emit({ type: "tool_execution_start", ...about, args: toolCall.arguments });
    await updates;
    const { messages } = agent.state;
    const tools = [...this.#scope.parts.tools.loadout().callable];
    const outcome = await runToolCall(toolCall, {
      tools,
      assistantMessage: messages.findLast(({ role }) => role === "assistant") as AssistantMessage,
      context: { messages, tools },
      signal: AbortSignal.any([caller.signal ?? [], options.signal ?? []].flat()),
      beforeToolCall: agent.beforeToolCall,
      afterToolCall: agent.afterToolCall,
      onUpdate: (partialResult) => {
        updates = updates.then(() =>
          this.#emit({ type: "tool_execution_update", ...about, args: toolCall.arguments, partialResult }),
        );
        options.onUpdate?.(partialResult);
      },
    });
    const { result, isError, durationMs } = outcome;
    const error = isError ? contentText(result.content).slice(0, LIMITS.errorLength) : undefined;
    Object.assign(record, { status: isError ? "error" : "ok", durationMs, error });
    if (result.usage) ledger.usage = sum(ledger.usage, result.usage);
    await updates;
    await this.#emit({ type: "tool_execution_end", ...about, result, isError, durationMs });
    this.#running.delete(toolCall.id);
    return outcome;
  }

  /** Adds to a result what was called, and spent, beneath it. */
  account(message: ToolResultMessage): void {
    const ledger = this.#ledgers.get(message.toolCallId);
    if (!ledger) return;
    this.#ledgers.delete(message.toolCallId);
    message.nestedCalls = structuredClone({ calls: ledger.calls, complete: ledger.complete });
    if (ledger.usage) message.usage = sum(message.usage, ledger.usage);
  }

  #enter(
    root: string,
    { id, name, arguments: args }: ToolCall,
    bytes: number,
  ): { record: NestedToolCallRecord; ledger: Ledger } {
    const ledger = this.#ledgers.get(root) ?? { calls: [], complete: true, bytes: 0 };
    this.#ledgers.set(root, ledger);
    const isListed = ledger.calls.length < LIMITS.calls;
    const fits = isListed && bytes <= LIMITS.bytesPerCall && ledger.bytes + bytes <= LIMITS.bytes;
    const record: NestedToolCallRecord = {
      id,
      name,
      status: "unfinished",
      ...(fits ? { arguments: JSON.parse(JSON.stringify(args)) } : { argumentsBytes: bytes }),
    };
    if (isListed) ledger.calls.push(record);
    if (fits) ledger.bytes += bytes;
    else ledger.complete = false;
    return { record, ledger };
  }

  async #emit(event: ToolExecutionStartEvent | ToolExecutionUpdateEvent | ToolExecutionEndEvent): Promise<void> {
    await this.#scope.dispatch.notify(event);
    this.#scope.parts.core.emit(event);
  }
}

/** Arguments that are not JSON fail the call, as a model's would. */
function sizeOf(toolCall: ToolCall): number {
  try {
    return Buffer.byteLength(JSON.stringify(toolCall.arguments));
  } catch {
    Object.assign(toolCall, { arguments: {}, argumentsError: "Its arguments are not JSON." });
    return 0;
  }
}

function sum(...parts: (Usage | undefined)[]): Usage {
  const total = emptyUsage();
  for (const part of parts) addUsage(total, part);
  return total;
}
