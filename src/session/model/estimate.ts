// Providers report usage at a reply's end, but also bill one that is cut short, or whose usage they leave out.
import type { AgentMessage } from "../../agent/messages.ts";
import type { ModelRequest, ModelStage } from "../../agent/model-stages.ts";
import type { AssistantMessage, Usage } from "../../ai/types/messages.ts";
import { addUsage, calculateCost, emptyUsage } from "../../ai/types/usage.ts";
import { estimateTokens, isFinishedReply } from "../compaction/tokens.ts";

/** Each request holds the whole conversation, and only its new messages need counting. */
const estimates = new WeakMap<AgentMessage, number>();

export function requestTokens({ context }: ModelRequest): number {
  let tokens = 0;
  for (const message of context.messages) {
    if (!estimates.has(message)) estimates.set(message, estimateTokens(message));
    tokens += estimates.get(message) ?? 0;
  }
  return tokens;
}

/** An estimate of what a reply has used beyond its `usage`. */
export function unreportedUsage(request: ModelRequest, reply: AssistantMessage): Usage {
  const reported = reply.usage;
  const usage = emptyUsage();
  usage.input = reported.totalTokens > reported.output ? 0 : requestTokens(request);
  usage.output = Math.max(0, estimateTokens(reply) - reported.output);
  usage.totalTokens = usage.input + usage.output;
  calculateCost(request.model, usage);
  return usage;
}

/** Completes the usage of a reply that broke off. As the last stage, it does so before anything counts that reply. */
export const estimateBrokenReplies: ModelStage = async (request, next) => {
  const stream = await next(request);
  const complete = (reply: AssistantMessage): void => {
    if (reply.content.length > 0 && !isFinishedReply(reply as AgentMessage))
      addUsage(reply.usage, unreportedUsage(request, reply));
  };
  // The stream's reader hears of a failure.
  stream
    .result()
    .then(complete)
    .catch(() => {});
  return stream;
};
