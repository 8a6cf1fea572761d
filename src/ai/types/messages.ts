import type { JsonObject, JsonValue } from "../../base/json/json.ts";
import type { Api, ModelThinkingLevel } from "./model.ts";

export interface TextContent {
  type: "text";
  text: string;
  /** Opaque. Goes back only to the model that made it, as do the other signatures. */
  textSignature?: string;
}

export interface ThinkingContent {
  type: "thinking";
  thinking: string;
  thinkingSignature?: string;
  redacted?: boolean;
}

export interface ImageContent {
  type: "image";
  /** Base64. */
  data: string;
  mimeType: string;
}

export interface ToolCall {
  type: "toolCall";
  id: string;
  name: string;
  arguments: JsonObject;
  thoughtSignature?: string;
  namespace?: string;
  /** Why the streamed arguments could not be read. Such a call is answered with this, and never run. */
  argumentsError?: string;
}

export interface Tool<TParameters extends object = object> {
  name: string;
  description: string;
  /** A JSON Schema. */
  parameters: TParameters;
}

export interface ToolReference {
  name: string;
}

/** `input` excludes cached tokens, and `output` includes `reasoning`. Costs are in US dollars. */
export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** The part of `cacheWrite` that is kept for an hour. */
  cacheWrite1h?: number;
  reasoning?: number;
  totalTokens: number;
  cost: {
    input: number;
    output: number;
    cacheRead: number;
    cacheWrite: number;
    total: number;
    /** Some of the tokens have no known price. The figures leave those out. */
    unknown?: boolean;
  };
}

/** The first one declares the prompt and the tools. Each later one is a patch: see `transcript.ts`. */
export interface SystemMessage {
  role: "system";
  content: string | TextContent[];
  /** Named parts of the prompt. `null` removes one. */
  sections?: Record<string, string | null>;
  toolsAdded?: Tool[];
  toolsRemoved?: ToolReference[];
  timestamp: number;
}

export interface UserMessage {
  role: "user";
  content: string | (TextContent | ImageContent)[];
  timestamp: number;
  /** The sender's own id for it. */
  messageId?: string;
}

export type StopReason = "pending" | "stop" | "length" | "toolUse" | "error" | "aborted" | "deferred";

/** Why a request failed, as a class that a program can act on. */
export interface Failure {
  /** Only `transient` is worth sending again as it is; `overflow` is worth it after compaction. */
  kind: "transient" | "overflow" | "auth" | "quota" | "refusal" | "request";
  status?: number;
  retryAfterMs?: number;
}

export interface AssistantMessage {
  role: "assistant";
  content: (TextContent | ThinkingContent | ToolCall)[];
  api: Api;
  provider: string;
  model: string;
  responseModel?: string;
  responseId?: string;
  /** A fingerprint of the request that this answers, from a model whose thinking is valid only after that very request. */
  prefixHash?: string;
  /** The server refused the opaque state of the replies before this one, so it is sent no more. */
  reasoningReset?: boolean;
  thinkingLevel?: ModelThinkingLevel;
  usage: Usage;
  stopReason: StopReason;
  rawStopReason?: string;
  errorMessage?: string;
  /** A reply that was cut off has `overflow` here if the context ran out, rather than the output limit. */
  failure?: Failure;
  timestamp: number;
  durationMs?: number;
}

// biome-ignore lint/suspicious/noExplicitAny: each tool has its own details, and callers read them without a cast
export interface ToolResultMessage<TDetails = any> {
  role: "toolResult";
  toolCallId: string;
  toolName: string;
  content: (TextContent | ImageContent)[];
  /** For displays and programs. The model never sees it. */
  details?: TDetails;
  /** Model work that the tool itself paid for. */
  usage?: Usage;
  nestedCalls?: NestedToolCalls;
  isError: boolean;
  timestamp: number;
  durationMs?: number;
}

export type Message = SystemMessage | UserMessage | AssistantMessage | ToolResultMessage;

export type { JsonObject, JsonValue };

/** The text blocks of a message's content, joined. */
export function contentText(content: string | readonly { type: string }[], separator = "\n"): string {
  if (typeof content === "string") return content;
  return content.flatMap((block) => (block.type === "text" ? (block as TextContent).text : [])).join(separator);
}

export function toolCallsOf(message: AssistantMessage): ToolCall[] {
  return message.content.filter((block) => block.type === "toolCall");
}

export function userMessage(text: string, images: ImageContent[] = []): UserMessage {
  return { role: "user", content: [{ type: "text", text }, ...images], timestamp: Date.now() };
}

export interface NestedToolCallRecord {
  id: string;
  name: string;
  /** Left out when too large. */
  arguments?: JsonObject;
  argumentsBytes?: number;
  status: "ok" | "error" | "unfinished";
  durationMs?: number;
  error?: string;
  /** Set when the call was not allowed: the rule, or the user's own reason, which may be empty. */
  denied?: string;
}

/** The calls that a tool made of other tools. */
export interface NestedToolCalls {
  calls: NestedToolCallRecord[];
  /** False when calls or arguments were left out. */
  complete: boolean;
}
