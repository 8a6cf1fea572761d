import type { AgentMessage as SdkMessage } from "../agent/messages.ts";
import type * as Ai from "../ai/types/messages.ts";
import { THINKING_LEVELS } from "../ai/types/model.ts";
import {
  anything,
  array,
  boolean,
  choice,
  dictionary,
  integer,
  literal,
  mirror,
  named,
  nullable,
  number,
  object,
  optional,
  type Schema,
  string,
  union,
} from "../base/json/schema.ts";
import type * as History from "../history/messages.ts";

export const JsonObject = dictionary(anything) as Schema<Ai.JsonObject>;
export const ThinkingLevel = named("ThinkingLevel", choice(...THINKING_LEVELS));

const TextContent = mirror<Ai.TextContent>("TextContent", {
  type: literal("text"),
  text: string,
  textSignature: optional(string),
});
export const ImageContent = mirror<Ai.ImageContent>("ImageContent", {
  type: literal("image"),
  data: string,
  mimeType: string,
});
const ThinkingContent = mirror<Ai.ThinkingContent>("ThinkingContent", {
  type: literal("thinking"),
  thinking: string,
  thinkingSignature: optional(string),
  redacted: optional(boolean),
});
export const ToolCall = mirror<Ai.ToolCall>("ToolCall", {
  type: literal("toolCall"),
  id: string,
  name: string,
  arguments: JsonObject,
  thoughtSignature: optional(string),
  namespace: optional(string),
  argumentsError: optional(string),
});

export const Content = named("Content", union(TextContent, ImageContent));
export const AssistantContent = named("AssistantContent", union(TextContent, ThinkingContent, ToolCall));
export const TextOrContent = union(string, array(Content));

export const tokenCounts = { input: integer, output: integer, cacheRead: integer, cacheWrite: integer };
export const prices = { input: number, output: number, cacheRead: number, cacheWrite: number };
export const Usage = mirror<Ai.Usage>("Usage", {
  ...tokenCounts,
  cacheWrite1h: optional(integer),
  reasoning: optional(integer),
  totalTokens: integer,
  cost: named("Cost", object({ ...prices, total: number, unknown: optional(boolean) })),
});

export const SystemMessage = mirror<Ai.SystemMessage>("SystemMessage", {
  role: literal("system"),
  content: union(string, array(TextContent)),
  sections: optional(dictionary(nullable(string))),
  toolsAdded: optional(array(mirror<Ai.Tool>("Tool", { name: string, description: string, parameters: JsonObject }))),
  toolsRemoved: optional(array(mirror<Ai.ToolReference>("ToolReference", { name: string }))),
  timestamp: integer,
});

const UserMessage = mirror<Ai.UserMessage>("UserMessage", {
  role: literal("user"),
  content: TextOrContent,
  timestamp: integer,
  messageId: optional(string),
});

const Failure = mirror<Ai.Failure>("Failure", {
  kind: choice("transient", "overflow", "auth", "quota", "refusal", "request"),
  status: optional(integer),
  retryAfterMs: optional(number),
});

export const AssistantMessage = mirror<Ai.AssistantMessage>("AssistantMessage", {
  role: literal("assistant"),
  content: array(AssistantContent),
  api: string,
  provider: string,
  model: string,
  responseModel: optional(string),
  responseId: optional(string),
  prefixHash: optional(string),
  reasoningReset: optional(boolean),
  thinkingLevel: optional(ThinkingLevel),
  usage: Usage,
  stopReason: named("StopReason", choice("pending", "stop", "length", "toolUse", "error", "aborted", "deferred")),
  rawStopReason: optional(string),
  errorMessage: optional(string),
  failure: optional(Failure),
  timestamp: integer,
  durationMs: optional(number),
});

const NestedToolCall = mirror<Ai.NestedToolCallRecord>("NestedToolCall", {
  id: string,
  name: string,
  arguments: optional(JsonObject),
  argumentsBytes: optional(integer),
  status: choice("ok", "error", "unfinished"),
  durationMs: optional(number),
  error: optional(string),
  denied: optional(string),
});

export const ToolResultMessage = mirror<Ai.ToolResultMessage>("ToolResultMessage", {
  role: literal("toolResult"),
  toolCallId: string,
  toolName: string,
  content: array(Content),
  details: optional(anything),
  usage: optional(Usage),
  nestedCalls: optional(object({ calls: array(NestedToolCall), complete: boolean })),
  isError: boolean,
  timestamp: integer,
  durationMs: optional(number),
});

export const bashOutcome = {
  output: string,
  exitCode: optional(integer),
  cancelled: boolean,
  truncated: boolean,
  fullOutputPath: optional(string),
  fullOutputError: optional(string),
};

export const AgentMessage: Schema<SdkMessage> = named(
  "AgentMessage",
  union(
    SystemMessage,
    UserMessage,
    AssistantMessage,
    ToolResultMessage,
    mirror<History.BashExecutionMessage>("BashExecutionMessage", {
      role: literal("bashExecution"),
      command: string,
      ...bashOutcome,
      excludeFromContext: optional(boolean),
      timestamp: integer,
    }),
    mirror<History.CustomMessage>("CustomMessage", {
      role: literal("custom"),
      customType: string,
      content: TextOrContent,
      display: boolean,
      details: optional(anything),
      timestamp: integer,
    }),
    mirror<History.BranchSummaryMessage>("BranchSummaryMessage", {
      role: literal("branchSummary"),
      summary: string,
      fromId: nullable(string),
      timestamp: integer,
    }),
    mirror<History.CompactionSummaryMessage>("CompactionSummaryMessage", {
      role: literal("compactionSummary"),
      summary: string,
      tokensBefore: integer,
      timestamp: integer,
    }),
  ),
);
