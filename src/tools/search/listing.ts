import type { AgentToolResult } from "../../agent/tool.ts";
import { type ToolContext, textResult } from "../definition.ts";
import { countOr } from "../files.ts";
import {
  DEFAULT_MAX_BYTES,
  formatSize,
  SCRIPT_MAX_BYTES,
  type TruncationResult,
  truncateHead,
  withNotes,
} from "../truncate.ts";

const SCRIPT_LIMIT = 100_000;

export interface ListingBounds {
  limit: number;
  maxBytes: number;
}

/** How much a call may list. A script gets far more than a model. */
export function boundsOf(
  id: string,
  ctx: ToolContext | undefined,
  asked: number | undefined,
  defaultLimit: number,
): ListingBounds {
  return ctx?.isScriptCall?.(id)
    ? { limit: countOr(asked, SCRIPT_LIMIT), maxBytes: SCRIPT_MAX_BYTES }
    : { limit: countOr(asked, defaultLimit), maxBytes: DEFAULT_MAX_BYTES };
}

/** The result of a tool that lists things, one a line. It has details only when something was left out. */
export function listingResult<TDetails extends { truncation?: TruncationResult }>(
  lines: string[],
  details: TDetails,
  notes: (string | false)[],
  maxBytes: number,
): AgentToolResult<TDetails | undefined> {
  const truncation = truncateHead(lines.join("\n"), { maxLines: Number.MAX_SAFE_INTEGER, maxBytes });
  const all = truncation.truncated ? { ...details, truncation } : details;
  const cut = truncation.truncated && `Cut at ${formatSize(truncation.maxBytes)}. Ask for less.`;
  return textResult(withNotes(truncation.content, [...notes, cut]), Object.keys(all).length > 0 ? all : undefined);
}

export function limitNote(limit: number, things: string): string {
  return `Stopped at the limit of ${limit} ${things}. There are more: use limit=${limit * 2}, or ask for less.`;
}
