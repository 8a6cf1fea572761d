import type { AgentEvent } from "../../agent/events.ts";
import type {
  AfterToolCallContext,
  AfterToolCallResult,
  AgentTurnContext,
  BeforeToolCallContext,
  BeforeToolCallResult,
} from "../../agent/hooks.ts";
import type { AgentMessage } from "../../agent/messages.ts";
import type { ModelStage } from "../../agent/model-stages.ts";
import type { ToolResultMessage } from "../../ai/types/messages.ts";
import type { RunHooks } from "../../session/hooks.ts";
import type { RunResult } from "../../session/run/result.ts";
import { checkMessage, checkUsage, ensure, storable } from "../checks.ts";
import type { Scope } from "../scope.ts";
import type { AgentActivityOutcome, ToolCallEvent, ToolExecutionEndEvent } from "../types.ts";
import { beforeRun } from "./before-run.ts";
import { runBoundaryHandlers } from "./boundary.ts";
import { shapeContext, withProviderEvents } from "./request.ts";
import { describeCall, patchToolResult } from "./tool-result.ts";

/** A failure aborts the run's signal too, and a handler should still have time to tell somebody of it. */
const AFTER_FAILURE_MS = 3000;
const OUTCOMES: Record<string, AgentActivityOutcome> = { error: "error", aborted: "aborted" };

/** The course of a run. */
export class RunEvents implements RunHooks {
  readonly #scope: Scope;
  /** Results that handlers saw before they were stored, and the calls whose end they heard of then. */
  readonly #announced = new WeakSet<AgentMessage>();
  readonly #ended = new Set<string>();
  #turnIndex = 0;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  beforeRun(trigger: AgentMessage): Promise<AgentMessage[]> {
    return beforeRun(this.#scope, trigger);
  }

  observe(event: AgentEvent): Promise<void> | undefined {
    const { dispatch } = this.#scope;
    if (event.type === "agent_start") this.#turnIndex = 0;
    if (event.type === "turn_start")
      return dispatch.notify({ ...event, turnIndex: this.#turnIndex, timestamp: Date.now() });
    if (event.type === "turn_end" || ("message" in event && this.#announced.has(event.message))) return undefined;
    if (event.type === "message_end") return dispatch.has(event.type) ? this.#endMessage(event.message) : undefined;
    if (event.type === "tool_execution_end" && this.#ended.delete(event.toolCallId)) return undefined;
    if (event.type === "tool_execution_update" && this.#ended.has(event.toolCallId)) return undefined;
    return dispatch.notify(event);
  }

  async beforeToolCall(call: BeforeToolCallContext, signal?: AbortSignal): Promise<BeforeToolCallResult | undefined> {
    const event = { type: "tool_call", ...describeCall(call) } as ToolCallEvent;
    let verdict: BeforeToolCallResult | undefined;
    const isComplete = await this.#scope.dispatch.ask("tool_call", () => event, {
      signal,
      strict: true,
      take(answer) {
        const { block, reason, terminate } = answer ?? {};
        if (block) verdict = { block: true, reason: reason && String(reason), terminate: terminate === true };
        return verdict !== undefined;
      },
    });
    return isComplete ? verdict : { block: true, reason: "The call was aborted before it was allowed." };
  }

  afterToolCall(call: AfterToolCallContext, signal?: AbortSignal): Promise<AfterToolCallResult | undefined> {
    return patchToolResult(this.#scope, call, signal);
  }

  transformContext(messages: AgentMessage[]): Promise<AgentMessage[]> {
    return shapeContext(this.#scope, messages);
  }

  readonly wrapRequest: ModelStage = async (request, next) =>
    next({ ...request, options: await withProviderEvents(this.#scope, request.model, request.options) });

  /** The loop announces results when their whole batch is done. Storing cannot wait that long, so nor can handlers. */
  async reviewToolResult(message: ToolResultMessage, ending: ToolExecutionEndEvent): Promise<void> {
    const { dispatch } = this.#scope;
    if (!dispatch.has("message_end")) return;
    this.#announced.add(message);
    this.#ended.add(ending.toolCallId);
    await dispatch.notify(ending);
    await dispatch.notify({ type: "message_start", message });
    await this.#endMessage(message);
  }

  async endTurn({ message, toolResults }: AgentTurnContext): Promise<boolean> {
    const turnIndex = this.#turnIndex++;
    if (!this.#scope.dispatch.has("turn_end")) return false;
    const idOf = (stored: AgentMessage): string => this.#scope.port.entryIdOf(stored) ?? "";
    const ids = { messageEntryId: idOf(message), toolResultEntryIds: toolResults.map(idOf) };
    const outcome = OUTCOMES[message.stopReason] ?? "completed";
    return runBoundaryHandlers(this.#scope, { type: "turn_end", turnIndex, message, toolResults, ...ids, outcome });
  }

  beforeSettle(outcome: AgentActivityOutcome): Promise<boolean> {
    return runBoundaryHandlers(this.#scope, { type: "agent_before_settle", outcome });
  }

  async settled({ status }: RunResult): Promise<void> {
    const event = { type: "agent_settled", aborted: status === "aborted" } as const;
    const graceMs = status === "failed" || status === "limit" ? AFTER_FAILURE_MS : undefined;
    await this.#scope.dispatch.ask(event.type, () => event, { graceMs });
  }

  /** Changes the message in place, since the loop and the agent's state both hold it. */
  async #endMessage(message: AgentMessage): Promise<void> {
    let copy: AgentMessage;
    const describe = (): { type: "message_end"; message: AgentMessage } => {
      copy = { ...storable(message) };
      return { type: "message_end", message: copy };
    };
    await this.#scope.dispatch.ask("message_end", describe, {
      take(answer) {
        const replacement = storable(answer?.message ?? copy);
        checkReplacement(message, replacement);
        for (const field of Object.keys(message)) if (!(field in replacement)) Reflect.deleteProperty(message, field);
        Object.assign(message, replacement);
      },
    });
  }
}

function checkReplacement(message: AgentMessage, replacement: AgentMessage): void {
  checkMessage(replacement);
  ensure(replacement.role === message.role, `The replacement must keep the role "${message.role}".`);
  if (replacement.role === "assistant") {
    checkUsage(replacement.usage ?? null);
    ensure(typeof replacement.stopReason === "string", 'A reply needs a "stopReason".');
  }
  if (replacement.role === "toolResult" && message.role === "toolResult") {
    checkUsage(replacement.usage);
    ensure(replacement.toolCallId === message.toolCallId, 'The replacement must keep the "toolCallId".');
  }
}
