// The entry `pinion-agent/core`: the loop, with no session around it.

export type { QueueMode } from "./agent/agent.ts";
export type * from "./agent/events.ts";
export { type RunToolCallOptions, runToolCall } from "./agent/harness.ts";
export type * from "./agent/hooks.ts";
export { agentLoop, agentLoopContinue, runAgentLoop, runAgentLoopContinue } from "./agent/loop.ts";
// A named re-export would not let programs merge into CustomAgentMessages through this entry.
export * from "./agent/messages.ts";
export type { AgentInitialState, AgentState } from "./agent/state.ts";
export type * from "./agent/tool.ts";
export type { AgentToolCallOutcome } from "./agent/tool-stages.ts";
export * from "./sdk/configured-agent.ts";
