import type { AgentEvent } from "../../agent/events.ts";
import type { AgentMessage } from "../../agent/messages.ts";
import type { ImageContent, Message, Usage } from "../../ai/types/messages.ts";
import type { ContextEditEntry, ProjectedSessionEntry } from "../../history/entries.ts";
import type { CustomMessage } from "../../history/messages.ts";
import type { CustomMessageInput } from "../../session/input/options.ts";
import type { NormalizedBuildSystemPromptOptions } from "../../session/model/instructions.ts";

type OfLoop<Type> = Extract<AgentEvent, { type: Type }>;

export type { NormalizedBuildSystemPromptOptions };

interface BeforeAgentStart {
  type: "before_agent_start";
  /** With the changes of earlier handlers. */
  readonly systemPrompt: string;
  systemPromptOptions: NormalizedBuildSystemPromptOptions;
}
export type BeforeAgentStartUserEvent = BeforeAgentStart & {
  messageType: "user";
  prompt: string;
  images?: ImageContent[];
};
export type BeforeAgentStartCustomEvent = BeforeAgentStart & { messageType: "custom"; message: CustomMessage };
export type BeforeAgentStartEvent = BeforeAgentStartUserEvent | BeforeAgentStartCustomEvent;
export type BeforeAgentStartEventResult = { message?: CustomMessageInput; systemPrompt?: string };

export type AgentStartEvent = OfLoop<"agent_start">;
export type AgentEndEvent = OfLoop<"agent_end">;
export type AgentSettledEvent = { type: "agent_settled"; aborted: boolean };
export type TurnStartEvent = { type: "turn_start"; turnIndex: number; timestamp: number };
export type MessageStartEvent = OfLoop<"message_start">;
export type MessageUpdateEvent = OfLoop<"message_update">;
export type MessageEndEvent = OfLoop<"message_end">;
export type MessageEndEventResult = { message?: AgentMessage };
export type ToolExecutionStartEvent = OfLoop<"tool_execution_start">;
export type ToolExecutionUpdateEvent = OfLoop<"tool_execution_update">;
export type ToolExecutionEndEvent = OfLoop<"tool_execution_end">;

export type CustomEntryDraft = { type: "custom"; customType: string; data?: unknown };
export type CustomMessageEntryDraft = { type: "custom_message" } & CustomMessageInput;
export type ContextEditEntryDraft = Pick<ContextEditEntry, "type" | "targetId" | "replacement">;
export interface CompactionEntryDraft {
  type: "compaction";
  summary: string;
  firstKeptEntryId: string | null;
  details?: unknown;
  usage?: Usage;
}
export type SessionBoundaryDraft =
  CustomEntryDraft | CustomMessageEntryDraft | ContextEditEntryDraft | CompactionEntryDraft;

/** The conversation as it would be with the entries proposed so far. */
export interface BoundaryContextPreview {
  contextEntries: ProjectedSessionEntry[];
  contextMessages: AgentMessage[];
  llmMessages: Message[];
  pendingMessages: AgentMessage[];
  canContinue: boolean;
}

export type AgentActivityOutcome = "completed" | "aborted" | "error";

/** A point between requests, where handlers may add entries and ask for one more reply. */
export interface BoundaryState {
  entries: SessionBoundaryDraft[];
  continue: boolean;
  context: BoundaryContextPreview;
  outcome: AgentActivityOutcome;
}
export type BoundaryResult = Partial<Pick<BoundaryState, "entries" | "continue">>;

export interface TurnEndEvent extends BoundaryState, OfLoop<"turn_end"> {
  turnIndex: number;
  messageEntryId: string;
  toolResultEntryIds: string[];
}
export type TurnEndEventResult = BoundaryResult;
export type AgentBeforeSettleEvent = BoundaryState & { type: "agent_before_settle" };
export type AgentBeforeSettleEventResult = BoundaryResult;

export type ContextEvent = { type: "context"; messages: AgentMessage[] };
export type ContextWithSystemEvent = { type: "context_with_system"; messages: AgentMessage[] };
export type ContextEventResult = { messages?: AgentMessage[] };

export type BeforeProviderHeadersEvent = { type: "before_provider_headers"; headers: Record<string, string | null> };
export type BeforeProviderRequestEvent = { type: "before_provider_request"; payload: unknown };
export type BeforeProviderRequestEventResult = unknown;
export type AfterProviderResponseEvent = {
  type: "after_provider_response";
  status: number;
  headers: Record<string, string>;
};
export type ProviderStreamEvent = {
  type: "provider_stream_event";
  provider: string;
  api: string;
  model: string;
  data: unknown;
};

/** Never fires: Pinion sends no request just to keep a cache warm. */
export interface CacheWarmingDecisionEvent {
  type: "cache_warming_decision";
  warmCost: number;
  missCost: number;
  continuationProbability: number;
  action: "warm" | "stop";
}
export type CacheWarmingDecisionEventResult = { action?: "warm" | "stop" };
