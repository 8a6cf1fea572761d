import type { AgentToolResult } from "../../agent/tool.ts";
import { textResult } from "../definition.ts";
import { formatSize, type TruncationResult, truncateHead, withNotes } from "../truncate.ts";

/** The result of a tool that lists things, one a line. It has details only when something was left out. */
export function listingResult<TDetails extends { truncation?: TruncationResult }>(
  lines: string[],
  details: TDetails,
  notes: (string | false)[],
): AgentToolResult<TDetails | undefined> {
  const truncation = truncateHead(lines.join("\n"), { maxLines: lines.length });
  const all = truncation.truncated ? { ...details, truncation } : details;
  const cut = truncation.truncated && `Cut at ${formatSize(truncation.maxBytes)}. Ask for less.`;
  return textResult(withNotes(truncation.content, [...notes, cut]), Object.keys(all).length > 0 ? all : undefined);
}

export function limitNote(limit: number, things: string): string {
  return `Stopped at the limit of ${limit} ${things}. There are more: use limit=${limit * 2}, or ask for less.`;
}
