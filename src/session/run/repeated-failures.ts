import type { AgentTurnContext } from "../../agent/hooks.ts";
import { contentText, type ToolCall, toolCallsOf } from "../../ai/types/messages.ts";
import { onlyReads } from "../../tools/bash/reading.ts";

/** The model is told at this many identical failures, and the run ends at `MAX_REPEATED_FAILURES`. */
export const WARN_AT_FAILURES = 3;
export const MAX_REPEATED_FAILURES = 7;

/** Durations, clock times and the ids of log files differ between two runs of one command that fail alike. */
const VOLATILE =
  /\b\d{1,9}(?:\.\d{1,9})? ?(?:m?s|secs?|seconds)\b|duration_ms:? [\d.]+|\d\d:\d\d:\d\d[.\d]*|[\da-f-]{36}/g;

/** Counts how often a call has failed in the same way, with nothing changed in between. */
export class RepeatedFailures {
  readonly #counts = new Map<string, number>();
  #lastWrite: ToolCall | undefined;

  reset(): void {
    this.#counts.clear();
  }

  /** Returns the turn's most repeated failure. Copies within one reply count once, as the model has seen none fail. */
  add(
    { message, toolResults }: AgentTurnContext,
    isReadOnly: (toolName: string) => boolean,
  ): { toolName: string; count: number } | undefined {
    const failed = new Map<string, string>();
    for (const [at, call] of toolCallsOf(message).entries()) {
      const result = toolResults[at];
      if (result?.isError) failed.set(keyOf(call) + contentText(result.content).replace(VOLATILE, ""), call.name);
      else if (!isReadOnly(call.name) && !onlyLooks(call) && !this.#repeatsWrite(call)) this.reset();
    }
    let worst: { toolName: string; count: number } | undefined;
    for (const [key, toolName] of failed) {
      const count = (this.#counts.get(key) ?? 0) + 1;
      this.#counts.set(key, count);
      if (count > (worst?.count ?? 0)) worst = { toolName, count };
    }
    return worst;
  }

  /** Writing the same content again changes nothing. Any other call may, even if it is the same. */
  #repeatsWrite(call: ToolCall): boolean {
    const last = this.#lastWrite;
    this.#lastWrite = call.name === "write" ? call : undefined;
    return this.#counts.size > 0 && last !== undefined && keyOf(last) === keyOf(call);
  }
}

function onlyLooks({ name, arguments: args }: ToolCall): boolean {
  return name === "bash" && onlyReads(args.command);
}

function keyOf({ name, arguments: args }: ToolCall): string {
  const fields = Object.entries(args ?? {}).sort(([one], [other]) => (one < other ? -1 : 1));
  return JSON.stringify([name, fields]);
}
