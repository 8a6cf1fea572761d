import { distance } from "fastest-levenshtein";
import { refuse, type ToolStage } from "../../agent/tool-stages.ts";
import { unlessAborted } from "../../base/async/abort.ts";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { matchesWildcard } from "../../base/text/wildcard.ts";
import type { SessionCore } from "../core.ts";
import { isMcpToolName } from "./selection.ts";
import type { ToolSet } from "./tool-set.ts";

const MAX_TYPO_DISTANCE = 2;

/** Asks the user about the calls of the tools that the `ask` option, or else the setting, names. */
export class Approval {
  readonly #core: SessionCore;
  readonly #tools: ToolSet;
  readonly #askOption: readonly string[] | undefined;

  constructor(core: SessionCore, tools: ToolSet, askOption: readonly string[] | undefined) {
    this.#core = core;
    this.#tools = tools;
    this.#askOption = askOption;
  }

  readonly approve: ToolStage = async (call, next) => {
    const { toolCall, args, signal } = call;
    const note = this.#reasonToAsk(toolCall.name);
    if (note === undefined) return next(call);
    const asking = this.#core.env.confirm(`Allow ${toolCall.name}?${note}`, JSON.stringify(args, null, 2), signal);
    const approved = await unlessAborted(asking, signal);
    if (approved) return next(call);
    const why =
      approved === false
        ? "The user did not approve this call"
        : `${toolCall.name} needs approval and nobody can be asked`;
    return refuse(call, `${why}${note}, so it did not run. Do not try to do the same another way.`);
  };

  /** The setting may name a tool of an extension that is off, so a name that matches nothing is only a warning. */
  warnings(): Diagnostic[] {
    return (this.#askOption ? [] : this.#core.settings.current.ask)
      .filter((pattern) => !isMcpToolName(pattern) && this.#matchesNothing(pattern))
      .map((pattern) => ({
        type: "warning",
        message: `"${pattern}" in the ask setting matches no tool, so it guards none.`,
      }));
  }

  /** Undefined if the tool needs no approval, and empty if a pattern plainly names it. */
  #reasonToAsk(name: string): string | undefined {
    const ask = this.#askOption ?? this.#core.settings.current.ask;
    if (ask.some((pattern) => matchesWildcard(name, pattern))) return "";
    // Tools that come late cannot be checked at the start, so a name that matches none guards those it may mean.
    const stray = ask
      .filter(
        (pattern) => resembles(pattern, name) || (this.#askOption && isMcpToolName(pattern) && isMcpToolName(name)),
      )
      .find((pattern) => this.#matchesNothing(pattern));
    return stray === undefined
      ? undefined
      : ` ("${stray}" in the tools to ask about matches no tool, and may mean this one)`;
  }

  #matchesNothing(pattern: string): boolean {
    return !this.#tools.namesSeen().some((name) => matchesWildcard(name, pattern));
  }
}

/** Whether the two are nearly the same or, if they have namespaces, those are. */
function resembles(pattern: string, name: string): boolean {
  const stem = (text: string): string => text.toLowerCase().replace(/^((?:mcp__)?.+?)__.*/, "$1");
  return [pattern, stem(pattern)].some((one) =>
    [name, stem(name)].some((other) => distance(one, other) <= MAX_TYPO_DISTANCE),
  );
}
