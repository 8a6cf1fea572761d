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
import { contentText, type ToolResultMessage } from "../../ai/types/messages.ts";
import { PinionError } from "../../base/errors.ts";
import { storable } from "../../base/json/json.ts";
import { withContent } from "../../history/messages.ts";
import { buildSystemPrompt, buildSystemPromptSections } from "../../resources/system-prompt.ts";
import type { RunHooks } from "../../session/hooks.ts";
import type { RunResult } from "../../session/run/result.ts";
import { checkCustomMessage, checkMessage, checkUsage, ensure, isBlockList } from "../checks.ts";
import type { Scope } from "../scope.ts";
import type {
  AgentActivityOutcome,
  BeforeAgentStartEvent,
  NormalizedBuildSystemPromptOptions,
  ToolCallEvent,
  ToolExecutionEndEvent,
  ToolResultEvent,
} from "../types.ts";
import { runBoundaryHandlers } from "./boundary.ts";
import { shapeContext, withProviderEvents } from "./request.ts";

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
        const replacement = withContent(storable(answer?.message ?? copy));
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

/** Lets handlers shape one run's system prompt and tools. Returns the messages that they add. */
export async function beforeRun({ dispatch, port }: Scope, trigger: AgentMessage): Promise<AgentMessage[]> {
  const about = aboutTrigger(trigger);
  if (!about || !dispatch.has("before_agent_start")) return [];
  const added: AgentMessage[] = [];
  port.runPrompt = port.promptOptions("session");
  // Each handler edits a copy, so one that fails leaves nothing behind.
  let options: NormalizedBuildSystemPromptOptions;
  let toolsBefore: string;

  const describe = (): BeforeAgentStartEvent => {
    options = port.promptOptions("run");
    toolsBefore = options.selectedTools.join();
    return {
      type: "before_agent_start",
      ...about,
      systemPromptOptions: options,
      get systemPrompt() {
        return buildSystemPrompt(options);
      },
    };
  };
  await dispatch.ask("before_agent_start", describe, {
    take(answer) {
      const { message, systemPrompt = options.forceSystemPrompt } = answer ?? {};
      ensure(systemPrompt === undefined || typeof systemPrompt === "string", 'The "systemPrompt" must be a string.');
      if (message) checkCustomMessage(message);
      buildSystemPromptSections(options);
      if (options.selectedTools.join() !== toolsBefore) port.setActiveTools(options.selectedTools);
      port.runPrompt = { ...options, forceSystemPrompt: systemPrompt };
      if (message)
        added.push(
          withContent({
            ...storable(message),
            display: Boolean(message.display),
            role: "custom",
            timestamp: Date.now(),
          }),
        );
    },
  });
  return added;
}

type Trigger<Event = BeforeAgentStartEvent> = Event extends unknown
  ? Omit<Event, "type" | `systemPrompt${string}`>
  : never;

function aboutTrigger(message: AgentMessage): Trigger | undefined {
  if (message.role === "custom") return { messageType: "custom", message };
  if (message.role !== "user") return undefined;
  const images = typeof message.content === "string" ? [] : message.content.filter((block) => block.type === "image");
  return { messageType: "user", prompt: contentText(message.content), images: images.length > 0 ? images : undefined };
}

/** The fields that `tool_call` and `tool_result` share. */
function describeCall({ toolCall, args, parentToolCallId }: BeforeToolCallContext): object {
  return {
    toolCallId: toolCall.id,
    toolName: toolCall.name,
    ...(parentToolCallId && { parentToolCallId }),
    input: args,
  };
}

/** Passes a result from handler to handler, each of which may patch it. */
async function patchToolResult(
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
  let event: ToolResultEvent;
  const describe = (): ToolResultEvent => {
    event = { type: "tool_result", ...describeCall(call), ...current } as ToolResultEvent;
    return event;
  };
  const isComplete = await dispatch.ask("tool_result", describe, {
    signal,
    take(answer) {
      // Some handlers assign to the event's fields, and do not return them.
      const assigned = Object.entries(event).filter(
        ([field, value]) => field in current && !Object.is(value, Reflect.get(current, field)),
      );
      if (!answer && assigned.length === 0) return;
      const patch = { ...Object.fromEntries(assigned), ...answer };
      const { content = current.content, details = current.details } = patch;
      const usage = patch.usage ?? current.usage;
      ensure(isBlockList(content), '"content" must be a list of text and image blocks.');
      checkUsage(usage);
      // The old data may no longer match new content.
      const structuredContent = patch.structuredContent ?? (patch.content ? undefined : current.structuredContent);
      storable([details, structuredContent]);
      current = { content, details, structuredContent, usage, isError: Boolean(patch.isError ?? current.isError) };
    },
  });
  // A handler that did not finish may have been there to take a secret out.
  if (!isComplete) throw new PinionError("The tool ran, but the run was aborted before its result was ready.");
  return current;
}
