// OpenAI's own types, with the fields that compatible servers add.
import type {
  ChatCompletionAssistantMessageParam,
  ChatCompletionChunk,
  ChatCompletionContentPartText,
  ChatCompletionMessageFunctionToolCall,
  ChatCompletionMessageParam,
  ChatCompletionToolMessageParam,
} from "openai/resources/chat/completions";
import type { CompletionUsage } from "openai/resources/completions";

/** Where servers put reasoning text. The name is stored as the block's signature, and the text goes back under it. */
export const REASONING_FIELDS = ["reasoning_content", "reasoning", "reasoning_text"] as const;
export type ReasoningField = (typeof REASONING_FIELDS)[number];

export type ReasoningDetail = Record<string, unknown>;

interface OpaqueState extends Partial<Record<ReasoningField, string | null>> {
  reasoning_details?: ReasoningDetail[] | null;
  extra_content?: unknown;
}

export type SentCall = ChatCompletionMessageFunctionToolCall & { extra_content?: unknown };
export interface SentReply extends Omit<ChatCompletionAssistantMessageParam, "content">, OpaqueState {
  content?: string | (ChatCompletionContentPartText | ThinkingPiece)[] | null;
}
export type SentMessage = ChatCompletionMessageParam | SentReply | (ChatCompletionToolMessageParam & { name: string });

export interface CallPiece extends Partial<Omit<ChatCompletionChunk.Choice.Delta.ToolCall, "function">> {
  function?: { name?: string | null; arguments?: unknown };
  extra_content?: unknown;
}

export interface ContentPiece {
  text?: string;
  thinking?: string | ContentPiece[];
  signature?: string | null;
}

/** Mistral's thinking, as a piece of a message's content. It is stored as a block whose signature is the rest of it. */
export interface ThinkingPiece {
  type: "thinking";
  thinking: { type: "text"; text: string }[];
  signature?: string;
}

export interface Delta extends Omit<ChatCompletionChunk.Choice.Delta, "content" | "tool_calls">, OpaqueState {
  content?: string | ContentPiece[] | null;
  tool_calls?: CallPiece[] | null;
}

export interface ChatUsage extends Partial<CompletionUsage> {
  prompt_tokens_details?: CompletionUsage.PromptTokensDetails & {
    cache_write_tokens?: number;
    cache_creation_input_tokens?: number;
  };
  cache_read_input_tokens?: number;
  cache_creation_input_tokens?: number;
  prompt_cache_hit_tokens?: number;
  cached_tokens?: number;
}

export interface Chunk extends Partial<Pick<ChatCompletionChunk, "id" | "model" | "system_fingerprint">> {
  /** `message` stands in for `delta` when a server ignores `stream: true`. */
  choices?:
    | {
        index?: number;
        delta?: Delta;
        message?: Delta;
        finish_reason?: string | null;
        usage?: ChatUsage;
        error?: unknown;
      }[]
    | null;
  usage?: ChatUsage | null;
}
