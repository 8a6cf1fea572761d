import { createInitialSystemMessage, getCurrentSystemPrompt } from "../ai/transcript.ts";
import type { Model } from "../ai/types/model.ts";
import type { AgentEvent } from "./events.ts";
import type { ThinkingLevel } from "./hooks.ts";
import type { AgentMessage } from "./messages.ts";
import type { AnyAgentTool } from "./tool.ts";

export interface AgentState {
  /** Replayed from the system messages. To change it, add one. */
  readonly systemPrompt: string;
  /** Changes to these four take effect at the next turn. */
  model: Model;
  thinkingLevel: ThinkingLevel;
  tools: AnyAgentTool[];
  messages: AgentMessage[];
  readonly isStreaming: boolean;
  readonly streamingMessage?: AgentMessage;
  readonly pendingToolCalls: ReadonlySet<string>;
  /** Why the last reply failed, if it did. */
  readonly errorMessage?: string;
}

export type AgentInitialState = Partial<
  Pick<AgentState, "systemPrompt" | "model" | "thinkingLevel" | "tools" | "messages">
>;

/** The state as its owner sees it. */
export type LiveState = { -readonly [Key in keyof AgentState]: AgentState[Key] } & { pendingToolCalls: Set<string> };

/** Stands in `state.model` until there is a real one. */
export const NO_MODEL: Model = Object.freeze({
  id: "none",
  name: "none",
  api: "none",
  provider: "none",
  baseUrl: "",
  input: [],
  cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
  contextWindow: 0,
  maxTokens: 0,
  reasoning: false,
});

export function createState(initialState: AgentInitialState): LiveState {
  const { systemPrompt, model = NO_MODEL, thinkingLevel = "off", tools = [], messages = [] } = initialState;
  const leading = messages[0]?.role === "system" ? undefined : createInitialSystemMessage(systemPrompt, tools);
  let conversation: AgentMessage[] = leading ? [leading, ...messages] : [...messages];
  return {
    get systemPrompt(): string {
      return getCurrentSystemPrompt(conversation);
    },
    get messages(): AgentMessage[] {
      return conversation;
    },
    set messages(replacement: AgentMessage[]) {
      conversation = [...replacement];
    },
    model,
    thinkingLevel,
    tools: [...tools],
    isStreaming: false,
    pendingToolCalls: new Set(),
  };
}

type Assignable = Pick<AgentState, "messages" | "tools" | "model" | "thinkingLevel">;

/** Each call of the returned function gives the fields that have been assigned since the call before. */
export function watchAssignments(state: AgentState): () => Partial<Assignable> {
  const snapshot = (): Assignable => {
    const { messages, tools, model, thinkingLevel } = state;
    return { messages, tools, model, thinkingLevel };
  };
  let seen = snapshot();
  return () => {
    const before = seen;
    seen = snapshot();
    return Object.fromEntries(Object.entries(seen).filter(([key, value]) => value !== before[key as keyof Assignable]));
  };
}

export function track(state: LiveState, event: AgentEvent): void {
  switch (event.type) {
    case "message_start":
    case "message_update":
      state.streamingMessage = event.message;
      break;
    case "message_end":
      state.streamingMessage = undefined;
      state.messages.push(event.message);
      if (event.message.role === "assistant") state.errorMessage = event.message.errorMessage;
      break;
    case "tool_execution_start":
      state.pendingToolCalls.add(event.toolCallId);
      break;
    case "tool_execution_end":
      state.pendingToolCalls.delete(event.toolCallId);
      break;
  }
}
