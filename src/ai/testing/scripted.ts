import { type Reply, streamReply, type TokenCounts } from "../stream/reply.ts";
import { getCurrentSystemPrompt, getCurrentTools, normalizeContext } from "../transcript.ts";
import type { Failure, Message, Tool } from "../types/messages.ts";
import type { Model } from "../types/model.ts";
import type { Context, StreamFunction, StreamOptions } from "../types/request.ts";

export interface ScriptedMessage {
  thinking?: string;
  text?: string;
  /** Arguments given as a string are taken as the model's raw JSON, so they may be broken. */
  toolCalls?: { name: string; arguments?: object | string; id?: string }[];
  stopReason?: "stop" | "length" | "toolUse" | "error" | "aborted";
  /** Fails the reply with this message, after any content. */
  error?: string;
  /** Fails the reply in this class. The default is `request`, which is never retried. */
  failure?: Failure;
  usage?: TokenCounts;
}

/** A request as the scripted model saw it. */
export interface ScriptedRequest {
  model: Model;
  /** As they were passed, system messages included. */
  messages: Message[];
  systemPrompt: string;
  tools: Tool[];
  options: StreamOptions;
}

type FixedReply = string | ScriptedMessage;
export type ScriptedReply =
  FixedReply | ((request: ScriptedRequest, options: StreamOptions) => FixedReply | Promise<FixedReply>);

export interface ScriptedModel {
  model: Model;
  stream: StreamFunction;
  requests: ScriptedRequest[];
}

/** A model for tests. It gives `replies` in order, with no network, and records what it was asked. */
export function createScriptedModel(replies: readonly ScriptedReply[], overrides: Partial<Model> = {}): ScriptedModel {
  const requests: ScriptedRequest[] = [];
  const stream: StreamFunction = (model, context, options = {}) =>
    streamReply(model, context, options, async (reply) => {
      const request = record(model, context, options);
      const count = requests.push(request);
      const next = replies[count - 1];
      if (next === undefined) {
        return reply.fail(
          `The scripted model has no reply for request ${count}: its script holds ${replies.length}. Add one.`,
        );
      }
      reply.start();
      const answer = await (typeof next === "function" ? next(request, options) : next);
      play(reply, typeof answer === "string" ? { text: answer } : answer);
    });
  const model: Model = {
    id: "scripted",
    name: "Scripted model",
    api: "scripted",
    provider: "scripted",
    baseUrl: "",
    input: ["text", "image"],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    contextWindow: 200_000,
    maxTokens: 16_384,
    reasoning: true,
    ...overrides,
  };
  return { model, stream, requests };
}

function record(model: Model, context: Context, options: StreamOptions): ScriptedRequest {
  const all = normalizeContext(context).messages;
  const declared = { systemPrompt: getCurrentSystemPrompt(all), tools: getCurrentTools(all) };
  return { model, messages: [...context.messages], ...declared, options };
}

function play(
  reply: Reply,
  { thinking, text, toolCalls = [], stopReason, error, failure, usage }: ScriptedMessage,
): void {
  if (thinking) reply.thinking(thinking);
  if (text) reply.text(text);
  for (const { name, arguments: args = {}, id } of toolCalls) {
    reply.callArguments(reply.startCall(name, id), typeof args === "string" ? args : JSON.stringify(args));
  }
  if (usage) reply.usage(usage);
  if (stopReason === "aborted") reply.abort();
  else if (stopReason === "error" || error !== undefined || failure)
    reply.fail(error ?? "The scripted reply failed.", failure);
  else reply.finish(stopReason);
}
