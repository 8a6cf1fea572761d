import { emptyUsage } from "../../src/ai/types/usage.ts";
import {
  type AssistantMessage,
  type Context,
  completeSimple,
  type Message,
  type Model,
  type StreamOptions,
  type ToolCall,
  type ToolResultMessage,
} from "../../src/ai.ts";
import { type ChatReply, chatServer } from "../support/chat-server.ts";

export const modelAt = (baseUrl: string, overrides: Partial<Model> = {}): Model => ({
  id: "m1",
  name: "M1",
  api: "openai-completions",
  provider: "mock",
  baseUrl,
  input: ["text", "image"],
  cost: { input: 1, output: 2, cacheRead: 0.5, cacheWrite: 0 },
  contextWindow: 128_000,
  maxTokens: 4096,
  reasoning: true,
  ...overrides,
});
export const user = (content: string): Message => ({ role: "user", content, timestamp: 0 });
export const call = (id: string, args = {}): ToolCall => ({ type: "toolCall", id, name: "read", arguments: args });
export const assistant = (
  content: AssistantMessage["content"],
  overrides: Partial<AssistantMessage> = {},
): AssistantMessage => ({
  role: "assistant",
  content,
  api: "openai-completions",
  provider: "mock",
  model: "m1",
  usage: emptyUsage(),
  stopReason: "stop",
  timestamp: 0,
  ...overrides,
});
export const result = (toolCallId: string, text = toolCallId): ToolResultMessage => ({
  role: "toolResult",
  toolCallId,
  toolName: "read",
  content: [{ type: "text", text }],
  isError: false,
  timestamp: 0,
});
export const hello: Context = { messages: [user("hi")] };

export async function connect(replies: ChatReply[], overrides: Partial<Model> = {}) {
  const server = await chatServer(replies);
  const model = modelAt(server.url, overrides);
  return {
    ...server,
    model,
    ask: (context = hello, options: StreamOptions = {}) => completeSimple(model, context, options),
  };
}

export const answerTo = async (reply: ChatReply, options?: StreamOptions) =>
  (await connect([reply])).ask(hello, options);

export async function bodyFor(context: Context, overrides: Partial<Model> = {}, options?: StreamOptions) {
  const { ask, requests } = await connect(["ok"], overrides);
  await ask(context, options);
  return requests[0]?.body;
}
