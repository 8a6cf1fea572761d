import { repairHistory } from "../../ai/repair.ts";
import { type Reply, ReplyError } from "../../ai/stream/reply.ts";
import type { StreamedCall } from "../../ai/stream/streamed-call.ts";
import type { Tool } from "../../ai/types/messages.ts";
import type { Model } from "../../ai/types/model.ts";
import type { Context, StreamOptions, ThinkingBudgets } from "../../ai/types/request.ts";
import { constrainFunctions, declareFunctions, toGrammar } from "./functions.ts";
import { toChatHistory } from "./history.ts";
import type { Chat, Listeners, Sampling, Sequence } from "./llama-types.ts";
import type { LoadedModel } from "./load.ts";
import { exactText } from "./token-text.ts";

/** Small, since a laptop writes only tens of tokens a second. */
const THINKING_BUDGETS: Required<ThinkingBudgets> = { minimal: 128, low: 512, medium: 2048, high: 4096 };
/** llama.cpp cannot be interrupted within a batch. */
const TOKENS_PER_BATCH = 128;

export interface Request {
  model: Model;
  context: Context;
  options: StreamOptions;
}

/** Answers one request. The caller sees to it that the model does nothing else meanwhile. */
export async function generate(
  { llama, chats }: LoadedModel,
  { model, context, options }: Request,
  reply: Reply,
): Promise<void> {
  const grammar = options.responseSchema && (await llama.createGrammarForJsonSchema(toGrammar(options.responseSchema)));
  // A grammar holds from the first token on, which leaves no place for a thought.
  const chat = options.reasoning && !grammar ? chats.thinking() : chats.direct();
  const { sequence } = chat;
  const repaired = repairHistory(model, context);
  const tools = repaired.system?.toolsAdded ?? [];
  const history = toChatHistory(repaired);
  showTools(chat, tools);
  const { contextText } = chat.chatWrapper.generateContextState({ chatHistory: history });
  const prompt = contextText.tokenize(sequence.model.tokenizer);
  const overflow = (): never => {
    const message = `The context is full: ${model.name} holds ${sequence.contextSize} tokens here, and the prompt takes ${prompt.length}.`;
    throw new ReplyError(`${message} Start a new session, or send less.`, { kind: "overflow" });
  };
  if (prompt.length >= sequence.contextSize) overflow();

  reply.start();
  const cacheRead = await evaluatePrompt(sequence, prompt, options.signal);
  reply.usage({ input: prompt.length - cacheRead, cacheRead });

  const outputBefore = sequence.tokenMeter.usedOutputTokens;
  const maxTokens = options.maxTokens ?? model.maxTokens;
  const { metadata } = await chat.generateResponse(history, {
    ...sampling(sequence, model, options),
    // It would work against quoting code.
    repeatPenalty: false,
    signal: options.signal,
    maxTokens,
    grammar,
    functions: !grammar && tools.length > 0 && options.toolChoice !== "none" ? constrainFunctions(tools) : undefined,
    budgets: { thoughtTokens: thinkingBudget(options), includeCurrentResponse: false },
    // Left alone, the engine would make room by dropping the start of the conversation.
    contextShift: { size: overflow },
    ...forwardTo(reply, sequence),
  });
  reply.usage({ output: sequence.tokenMeter.usedOutputTokens - outputBefore });
  reply.finish(metadata.stopReason === "maxTokens" ? "length" : "stop");
}

/** The engine takes one schema for both the prompt and the grammar. This keeps the whole one in the prompt. */
function showTools({ chatWrapper }: Chat, tools: Tool[]): void {
  const { generateContextState }: Chat["chatWrapper"] = Object.getPrototypeOf(chatWrapper);
  const availableFunctions = declareFunctions(tools);
  chatWrapper.generateContextState = (state) =>
    generateContextState.call(chatWrapper, { ...state, availableFunctions });
}

/** Evaluates all but the last token, from which sampling starts. Returns how many were already there. */
async function evaluatePrompt(sequence: Sequence, prompt: number[], signal?: AbortSignal): Promise<number> {
  const tokens = prompt.slice(0, -1);
  await sequence.adaptStateToTokens(tokens, false);
  const reused = sequence.nextTokenIndex;
  for (let at = reused; at < tokens.length; at += TOKENS_PER_BATCH) {
    signal?.throwIfAborted();
    await sequence.evaluateWithoutGeneratingNewTokens(tokens.slice(at, at + TOKENS_PER_BATCH));
  }
  return reused;
}

/** The request decides, then the advice in the model's file, then Qwen's advice for the default model. */
function sampling(sequence: Sequence, model: Model, options: StreamOptions): Sampling {
  const { temp, ...advice } = sequence.model.fileInfo.metadata.general?.sampling ?? {};
  const params: Record<string, unknown> = {
    temperature: temp,
    ...advice,
    ...model.samplingParams,
    ...options.samplingParams,
  };
  const param = (name: string, fallback: number): number =>
    typeof params[name] === "number" ? params[name] : fallback;
  return {
    temperature: options.temperature ?? param("temperature", 0.6),
    topK: param("top_k", 20),
    topP: param("top_p", 0.95),
  };
}

function thinkingBudget({ reasoning, thinkingBudgets }: StreamOptions): number {
  if (!reasoning) return 0;
  const level = reasoning === "xhigh" || reasoning === "max" ? "high" : reasoning;
  return thinkingBudgets?.[level] ?? THINKING_BUDGETS[level];
}

function forwardTo(reply: Reply, { model }: Sequence): Listeners {
  const textOf = exactText(model.fileInfo.metadata.tokenizer?.ggml);
  const calls: StreamedCall[] = [];
  return {
    onResponseChunk(chunk): void {
      const text = textOf(chunk);
      const type = chunk.segmentType === "thought" ? "thinking" : "text";
      // Line breaks around a thought belong to the chat format, not to the answer.
      const delta = reply.message.content.at(-1)?.type === type ? text : text.replace(/^\n+/, "");
      if (delta) reply[type](delta);
    },
    onFunctionCallParamsChunk({ callIndex, functionName, paramsChunk, done }): void {
      const call = calls[callIndex] ?? reply.startCall(functionName);
      calls[callIndex] = call;
      reply.callArguments(call, paramsChunk);
      if (done) reply.endCall(call);
    },
  };
}
