import { contentText } from "../../ai/types/messages.ts";
import { stripControls } from "../../base/text/terminal-text.ts";
import type { AgentSessionEvent } from "../../session/events.ts";
import { note } from "../output.ts";

/** Shows a person at a terminal what the run is doing, one line a step, on stderr. */
export function showProgress(event: AgentSessionEvent): void {
  const step = describe(event);
  if (!step) return;
  const width = process.stderr.columns || 80;
  const characters = [...stripControls(step.slice(0, 4 * width)).replace(/\s+/g, " ")];
  const line = characters.length < width ? characters.join("") : `${characters.slice(0, width - 2).join("")}…`;
  note(process.stderr.hasColors() ? `\x1b[2m${line}\x1b[22m` : line);
}

function describe(event: AgentSessionEvent): string | undefined {
  switch (event.type) {
    case "tool_execution_start": {
      const { command, pattern, path } = event.args;
      return `→ ${event.toolName} ${command ?? pattern ?? path ?? JSON.stringify(event.args)}`;
    }
    case "tool_execution_end":
      return event.isError ? `✗ ${event.toolName}: ${contentText(event.result.content)}` : undefined;
    case "auto_retry_start":
      return `↻ retry ${event.attempt} of ${event.maxAttempts} in ${(event.delayMs / 1000).toFixed(1)} s: ${event.errorMessage}`;
    case "compaction_start":
      return "↻ summarising earlier messages to make room";
    default:
      return undefined;
  }
}
