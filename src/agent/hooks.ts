import type { AssistantMessageEvent, ReadableEvents } from "../ai/stream/event-stream.ts";
import type { AssistantMessage, ToolCall, ToolResultMessage } from "../ai/types/messages.ts";
import type { Model, ModelThinkingLevel } from "../ai/types/model.ts";
import type { Context, StreamOptions } from "../ai/types/request.ts";
import type { Loose } from "../base/loose.ts";
import type { AgentMessage } from "./messages.ts";
import type { AgentToolResult, AnyAgentTool, ToolExecutionMode } from "./tool.ts";

export type ThinkingLevel = ModelThinkingLevel;

export type ReplyStream = ReadableEvents<AssistantMessageEvent, AssistantMessage>;
export type StreamFn = (model: Model, context: Context, options?: StreamOptions) => ReplyStream | Promise<ReplyStream>;

/** A hook may answer now, later or not at all. */
export type HookResult<T> = T | undefined | void | Promise<T | undefined> | Promise<void>;

export interface AgentContext {
  messages: AgentMessage[];
  tools?: AnyAgentTool[];
}

export interface BeforeToolCallContext {
  assistantMessage: AssistantMessage;
  toolCall: ToolCall;
  /** Checked against the tool's schema. A change made here reaches the tool, but not the transcript. */
  args: unknown;
  context: AgentContext;
  /** Set when another tool made the call. */
  parentToolCallId?: string;
}

export interface BeforeToolCallResult {
  block?: boolean;
  /** What the model is told of a blocked call. */
  reason?: string;
  terminate?: boolean;
}

export interface AfterToolCallContext extends BeforeToolCallContext {
  result: AgentToolResult<Loose>;
  isError: boolean;
}

/** Each field that is given replaces the result's. */
export type AfterToolCallResult = Partial<AgentToolResult>;

export interface AgentTurnContext {
  message: AssistantMessage;
  toolResults: ToolResultMessage[];
  /** Whether the results need another reply. */
  awaitsReply: boolean;
  context: AgentContext;
  /** All that this run has added. */
  newMessages: AgentMessage[];
}

export type AgentTurnDecision = { action: "continue" } | { action: "end" };

export interface PrepareRequestContext {
  context: AgentContext;
  model: Model;
  thinkingLevel: ThinkingLevel;
}

export type AgentRequestUpdate = Partial<PrepareRequestContext>;

export interface AgentLoopTurnUpdate extends AgentRequestUpdate {
  /** Added to the conversation at the start of the next turn. */
  messages?: AgentMessage[];
}

export interface ToolCallHooks {
  /** Runs after validation. One that throws blocks the call. */
  beforeToolCall?: (call: BeforeToolCallContext, signal?: AbortSignal) => HookResult<BeforeToolCallResult>;
  afterToolCall?: (call: AfterToolCallContext, signal?: AbortSignal) => HookResult<AfterToolCallResult>;
  /** The error for a call that names no tool. */
  missingToolError?: (toolCall: ToolCall) => string | undefined;
}

export interface LoopHooks extends ToolCallHooks {
  /** Rewrites the messages for one request. The conversation itself stays as it is. */
  transformContext?: (messages: AgentMessage[], signal?: AbortSignal) => AgentMessage[] | Promise<AgentMessage[]>;
  getApiKey?: (provider: string) => Promise<string | undefined> | string | undefined;
  /** Runs before every request. What it returns holds for the rest of the run. */
  prepareRequest?: (request: PrepareRequestContext, signal?: AbortSignal) => HookResult<AgentRequestUpdate>;
  /** Runs before `turn_end`, and may end the run or ask for one more reply. */
  finishTurn?: (turn: AgentTurnContext, signal?: AbortSignal) => HookResult<AgentTurnDecision>;
  toolExecution?: ToolExecutionMode;
}

export interface AgentLoopConfig extends LoopHooks, StreamOptions {
  model: Model;
  /** Runs before each request. A custom message that is still there afterwards is dropped. */
  convertToLlm: (messages: AgentMessage[]) => AgentMessage[] | Promise<AgentMessage[]>;
  /** Runs between two turns. */
  prepareNextTurn?: (turn: AgentTurnContext) => HookResult<AgentLoopTurnUpdate>;
  /** Asked before every turn. */
  getSteeringMessages?: () => AgentMessage[] | Promise<AgentMessage[]>;
  /** Asked when the run would otherwise end. */
  getFollowUpMessages?: () => AgentMessage[] | Promise<AgentMessage[]>;
}
