// The loop with no new prompt, as for a retry.
import { UsageError } from "../base/errors.ts";
import type { AgentContext } from "./hooks.ts";
import { agentLoop, runAgentLoop } from "./loop.ts";

type WithoutPrompts<Loop> = Loop extends (prompts: never, ...rest: infer Rest) => infer Result
  ? (...rest: Rest) => Result
  : never;

export const agentLoopContinue: WithoutPrompts<typeof agentLoop> = (context, ...rest) =>
  agentLoop([], unanswered(context), ...rest);

export const runAgentLoopContinue: WithoutPrompts<typeof runAgentLoop> = async (context, ...rest) =>
  runAgentLoop([], unanswered(context), ...rest);

function unanswered(context: AgentContext): AgentContext {
  const last = context.messages.at(-1);
  if (last && last.role !== "assistant") return context;
  throw new UsageError("There is nothing to continue: the conversation is empty, or ends with a reply.");
}
