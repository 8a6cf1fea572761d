import { RequestError, type StopReason } from "@agentclientprotocol/sdk";
import type { AssistantMessage } from "../../ai/types/messages.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import type { RunResult } from "../../session/run/result.ts";

export const NOT_FOUND = -32002;
const INVALID_PARAMS = -32602;
const FAILED = -32603;

export interface RunOutcome {
  result: RunResult;
  lastReply: AssistantMessage | undefined;
}

/** Throws for an outcome that has no stop reason in the protocol, so that it is not taken for an answer. */
export function stopReasonOf({ result, lastReply }: RunOutcome): StopReason {
  const { status, limit, error = "The run failed." } = result;
  if (status === "completed") return "end_turn";
  if (status === "aborted") return "cancelled";
  if (limit === "turns") return "max_turn_requests";
  if (status === "failed") {
    if (lastReply?.stopReason === "length") return "max_tokens";
    if (lastReply?.failure?.kind === "refusal") return "refusal";
    if (lastReply?.failure?.kind === "auth") throw RequestError.authRequired({ status }, error);
  }
  throw new RequestError(FAILED, error, { status, limit });
}

/** The SDK would send any other error as "Internal error", and an editor shows only the message. */
export function toRequestError(thrown: unknown): RequestError {
  if (thrown instanceof RequestError) return thrown;
  return new RequestError(thrown instanceof UsageError ? INVALID_PARAMS : FAILED, messageOf(thrown));
}
