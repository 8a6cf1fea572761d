import { messageOf } from "../../base/errors.ts";
import type { Model } from "../types/model.ts";
import type { Context, StreamOptions } from "../types/request.ts";
import type { AssistantMessageEventStream } from "./event-stream.ts";
import { Reply } from "./reply.ts";
import type { ReplyError } from "./reply-error.ts";

/** Asks a model, and feeds its reply to `reply`. */
export type Respond = (reply: Reply, model: Model, context: Context, options: StreamOptions) => Promise<void>;

/**
 * Runs `produce`, which feeds the reply, and returns the events at once. The reply finishes when `produce` returns,
 * fails when it throws, and ends the moment that `options.signal` aborts; pieces that come later are ignored.
 */
export function streamReply(
  model: Model,
  context: Context,
  options: StreamOptions | undefined,
  produce: (reply: Reply) => void | Promise<void>,
): AssistantMessageEventStream {
  const reply = new Reply(model, context.messages);
  const signal = options?.signal;
  const abort = (): void => reply.abort();
  const run = async (): Promise<void> => {
    signal?.addEventListener("abort", abort);
    try {
      await produce(reply);
      reply.finish();
    } catch (error) {
      reply.fail(messageOf(error), (error as Partial<ReplyError> | undefined)?.failure);
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  };
  if (signal?.aborted) abort();
  else void run();
  return reply.stream;
}
