import type { BeforeToolCallContext, BeforeToolCallResult } from "../agent/hooks.ts";
import { matchesWildcard } from "../base/wildcard.ts";
import type { SessionCore } from "./core.ts";

/** Decides whether a call may run. The user is asked last, and so approves the arguments that the tool will get. */
export async function guardToolCall(
  { around }: SessionCore,
  ask: readonly string[],
  call: BeforeToolCallContext,
  signal?: AbortSignal,
): Promise<BeforeToolCallResult | undefined> {
  const verdict = await around.hooks?.run.beforeToolCall(call, signal);
  const { name } = call.toolCall;
  if (verdict?.block || !ask.some((pattern) => matchesWildcard(name, pattern))) return verdict;
  const approved = await around.confirm(`Allow ${name}?`, JSON.stringify(call.args, null, 2), signal);
  if (approved) return undefined;
  const why =
    approved === false ? "The user did not approve this call" : `${name} needs approval and nobody can be asked`;
  return { block: true, reason: `${why}, so it did not run. Do not try to do the same another way.` };
}
