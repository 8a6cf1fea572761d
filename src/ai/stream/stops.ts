// The ways in which a stream that was read without error still gives no usable reply.
import { ServerError } from "../http/failure.ts";
import { ReplyError } from "./reply-error.ts";

export function endedEarly(provider: string): ReplyError {
  return new ReplyError(`The stream from ${provider} ended before the reply was complete. Try again.`, {
    kind: "transient",
  });
}

export function silentOverflow(provider: string): ReplyError {
  const problem = `${provider} sent an empty reply, as it does when the prompt does not fit the model's context.`;
  return new ReplyError(`${problem} Compact the conversation, or load the model with a larger context.`, {
    kind: "overflow",
  });
}

export function refusal(reason: string): ServerError {
  return new ServerError({ code: "content_filter", message: `the model refused (${reason})` });
}

export function unusableStop(provider: string, reason: string, transient = false): ReplyError {
  const problem = `${provider} ended the reply with the finish reason ${JSON.stringify(reason.slice(0, 80))}.`;
  return new ReplyError(`${problem} Try again, or choose another model.`, {
    kind: transient ? "transient" : "request",
  });
}
