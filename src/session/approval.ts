import { distance } from "fastest-levenshtein";
import type { BeforeToolCallContext, BeforeToolCallResult } from "../agent/hooks.ts";
import type { Diagnostic } from "../base/diagnostic.ts";
import { matchesWildcard } from "../base/wildcard.ts";
import type { SessionCore } from "./core.ts";
import { isMcpToolName, type ToolChoices } from "./tool-selection.ts";
import type { ToolSet } from "./tool-set.ts";

const MAX_SLIP = 2;

interface Guarded {
  core: SessionCore;
  config: ToolChoices;
  tools: ToolSet;
}

/** Decides whether a call may run. The user is asked last, and so approves the arguments that the tool will get. */
export async function guardToolCall(
  { core: { around, settings }, config, tools }: Guarded,
  call: BeforeToolCallContext,
  signal?: AbortSignal,
): Promise<BeforeToolCallResult | undefined> {
  const verdict = await around.hooks?.run.beforeToolCall(call, signal);
  if (verdict?.block) return verdict;
  const { name } = call.toolCall;
  const ask = config.ask ?? settings.current.ask;
  let note = "";
  if (!ask.some((pattern) => matchesWildcard(name, pattern))) {
    // Tools that come late cannot be checked at the start, so a name that matches none guards those it may mean.
    const stray = ask
      .filter((pattern) => resembles(pattern, name) || (config.ask && isMcpToolName(pattern) && isMcpToolName(name)))
      .find((pattern) => matchesNothing(pattern, tools));
    if (stray === undefined) return verdict;
    note = ` ("${stray}" in the tools to ask about matches no tool, and may mean this one)`;
  }
  const approved = await around.confirm(`Allow ${name}?${note}`, JSON.stringify(call.args, null, 2), signal);
  if (approved) return undefined;
  const why =
    approved === false ? "The user did not approve this call" : `${name} needs approval and nobody can be asked`;
  return { block: true, reason: `${why}${note}, so it did not run. Do not try to do the same another way.` };
}

/** The setting may name a tool of an extension that is off, so a name that matches nothing is only a warning. */
export function idleAskSettings({ core, config, tools }: Guarded): Diagnostic[] {
  return (config.ask ? [] : core.settings.current.ask)
    .filter((pattern) => !isMcpToolName(pattern) && matchesNothing(pattern, tools))
    .map((pattern) => ({
      type: "warning",
      message: `"${pattern}" in the ask setting matches no tool, so it guards none.`,
    }));
}

function matchesNothing(pattern: string, tools: ToolSet): boolean {
  return !tools.namesSeen().some((name) => matchesWildcard(name, pattern));
}

/** Whether the two are nearly the same or, if they have namespaces, those are. */
function resembles(pattern: string, name: string): boolean {
  const stem = (text: string): string => text.toLowerCase().replace(/^((?:mcp__)?.+?)__.*/, "$1");
  return [pattern, stem(pattern)].some((one) => [name, stem(name)].some((other) => distance(one, other) <= MAX_SLIP));
}
