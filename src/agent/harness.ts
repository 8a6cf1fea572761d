import type { AssistantMessage, ToolCall } from "../ai/types/messages.ts";
import { compose } from "../base/async/middleware.ts";
import type { AgentContext, AgentTurnContext, AgentTurnDecision, ToolCallHooks } from "./hooks.ts";
import type { AgentMessage } from "./messages.ts";
import { hostApiKey, hostContextHooks, type ModelPipeline, sendRequest } from "./model-stages.ts";
import {
  type AgentToolCallOutcome,
  executeTool,
  hostToolHooks,
  schedule,
  type ToolInvocation,
  type ToolPipeline,
  trace,
  validate,
} from "./tool-stages.ts";

/** What runs around the loop. A session supplies its own, apart from the agent's public hooks, so none can displace it. */
export interface Harness {
  callTool: ToolPipeline;
  requestModel: ModelPipeline;
  /** Asked as the loop starts. A reply that is in the context already has its turn finished, with no request. */
  takeUnfinishedReply?(): AssistantMessage | undefined;
  /** Has the last word on whether the run goes on. `wanted` is what the host's `finishTurn` answered. */
  finishTurn?(turn: AgentTurnContext, wanted?: AgentTurnDecision): Promise<AgentTurnDecision | undefined>;
  /** Runs before queued messages are taken, and before each request. Resolves to the context, if it has replaced it. */
  prepareContext?(): Promise<AgentContext | undefined>;
  /** What the model must be told at the start of the next turn. */
  takeUpdates?(): Promise<AgentMessage[]>;
}

/** The harness of an agent with no session. */
export const BARE_HARNESS: Harness = {
  callTool: compose([trace, validate, hostToolHooks, schedule], executeTool),
  requestModel: compose([hostContextHooks, hostApiKey], sendRequest),
};

export interface RunToolCallOptions
  extends ToolCallHooks,
    Pick<ToolInvocation, "tools" | "assistantMessage" | "context" | "signal" | "onUpdate"> {}

/** One call, from validation to the hook after it, with no events. It never rejects. */
export function runToolCall(toolCall: ToolCall, options: RunToolCallOptions): Promise<AgentToolCallOutcome> {
  return BARE_HARNESS.callTool({ ...options, toolCall, args: toolCall.arguments, hooks: options, emit: () => {} });
}
