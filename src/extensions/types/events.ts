import type * as Run from "./run-events.ts";
import type * as Session from "./session-events.ts";
import type * as Tool from "./tool-events.ts";

export type ExtensionEvent =
  | Session.SessionEvent
  | Session.ProjectTrustEvent
  | Session.ResourcesDiscoverEvent
  | Session.McpServersChangeEvent
  | Session.ModelSelectEvent
  | Session.ThinkingLevelSelectEvent
  | Session.UIPromptStartEvent
  | Session.UIPromptEndEvent
  | Session.UserBashEvent
  | Session.InputEvent
  | Run.BeforeAgentStartEvent
  | Run.AgentStartEvent
  | Run.AgentEndEvent
  | Run.AgentBeforeSettleEvent
  | Run.AgentSettledEvent
  | Run.TurnStartEvent
  | Run.TurnEndEvent
  | Run.MessageStartEvent
  | Run.MessageUpdateEvent
  | Run.MessageEndEvent
  | Run.ToolExecutionStartEvent
  | Run.ToolExecutionUpdateEvent
  | Run.ToolExecutionEndEvent
  | Run.ContextEvent
  | Run.ContextWithSystemEvent
  | Run.BeforeProviderHeadersEvent
  | Run.BeforeProviderRequestEvent
  | Run.AfterProviderResponseEvent
  | Run.ProviderStreamEvent
  | Run.CacheWarmingDecisionEvent
  | Tool.ToolCallEvent
  | Tool.ToolResultEvent;

/** The events whose handlers have a say, and what they return. The others only inform. */
interface Results {
  project_trust: Session.ProjectTrustEventResult;
  resources_discover: Session.ResourcesDiscoverResult;
  session_before_switch: Session.SessionBeforeSwitchResult;
  session_before_fork: Session.SessionBeforeForkResult;
  session_before_compact: Session.SessionBeforeCompactResult;
  session_before_tree: Session.SessionBeforeTreeResult;
  user_bash: Session.UserBashEventResult;
  input: Session.InputEventResult;
  before_agent_start: Run.BeforeAgentStartEventResult;
  agent_before_settle: Run.BoundaryResult;
  turn_end: Run.BoundaryResult;
  message_end: Run.MessageEndEventResult;
  context: Run.ContextEventResult;
  context_with_system: Run.ContextEventResult;
  before_provider_request: Run.BeforeProviderRequestEventResult;
  cache_warming_decision: Run.CacheWarmingDecisionEventResult;
  tool_call: Tool.ToolCallEventResult;
  tool_result: Tool.ToolResultEventResult;
}

export type ExtensionEventType = ExtensionEvent["type"];
export type ExtensionEventOf<Type extends ExtensionEventType> = Extract<ExtensionEvent, { type: Type }>;
export type ExtensionResultOf<Type extends ExtensionEventType> = Type extends keyof Results ? Results[Type] : undefined;
