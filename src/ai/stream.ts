import type { AssistantMessage } from "./messages.ts";
import type { Model } from "./model.ts";
import { type Respond, streamReply } from "./reply.ts";
import type { Context, StreamFunction, StreamOptions } from "./request.ts";

const WIRE_APIS: ReadonlyMap<string, () => Promise<{ respond: Respond }>> = new Map([
  ["openai-completions", () => import("./openai-completions/index.ts")],
  ["anthropic-messages", () => import("./anthropic-messages/index.ts")],
  ["openai-responses", () => import("./openai-responses/index.ts")],
  ["azure-openai-responses", () => import("./openai-responses/index.ts")],
  ["google-generative-ai", () => import("./google-generative-ai/index.ts")],
]);

/** Streams one reply over the model's wire API, which loads on first use. */
export const streamSimple: StreamFunction = (model, context, options = {}) =>
  streamReply(model, context, options, async (reply) => {
    const load = WIRE_APIS.get(model.api);
    if (!load) {
      const known = [...WIRE_APIS.keys()].join(", ");
      return reply.fail(
        `Model ${model.provider}/${model.id} has the unknown api "${model.api}". Use one of: ${known}.`,
      );
    }
    const { respond } = await load();
    await respond(reply, model, context, options);
  });

/** The whole reply. A failure is a message too, whose `stopReason` is `error` or `aborted`. */
export function completeSimple(model: Model, context: Context, options?: StreamOptions): Promise<AssistantMessage> {
  return streamSimple(model, context, options).result();
}
