import { type AssistantMessage, contentText, type Failure, toolCallsOf } from "../../ai/types/messages.ts";

export interface ReplyProblem extends Omit<Failure, "kind"> {
  kind: Failure["kind"] | "empty" | "cut-off";
  message: string;
}

/** Why a run cannot end on this reply, if it cannot. */
export function problemOf(reply: AssistantMessage): ReplyProblem | undefined {
  if (reply.stopReason === "error" || reply.stopReason === "aborted") {
    return { kind: "request", ...reply.failure, message: reply.errorMessage ?? "The request failed." };
  }
  if (reply.stopReason === "length") {
    return {
      kind: "cut-off",
      message: "The reply was cut off at the output limit. Ask for less at once, or raise the model's maxTokens.",
    };
  }
  if (toolCallsOf(reply).length > 0 || contentText(reply.content).trim()) return undefined;
  const reasoned = reply.content.some((block) => block.type === "thinking");
  return {
    kind: "empty",
    message: `The model's reply ${reasoned ? "held only reasoning" : "was empty"}. Try again, or try another model.`,
  };
}
