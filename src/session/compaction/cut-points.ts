import type { AgentMessage } from "../../agent/messages.ts";
import type { ProjectedSessionEntry, SessionEntry } from "../../history/entries.ts";
import { sessionEntryToContextMessages } from "../../history/projection.ts";
import { estimateTokens } from "./tokens.ts";

/** A message that a compaction may remove, with the id of its entry. */
export interface Item {
  id: string;
  message: AgentMessage;
  tokens: number;
}

export interface CutPointResult {
  firstKeptEntryIndex: number;
  /** Where the turn that the cut splits began, or -1. */
  turnStartIndex: number;
  isSplitTurn: boolean;
}

export function itemsOf(entries: ProjectedSessionEntry[]): Item[] {
  return entries.flatMap(({ sourceEntry: { id }, messages }) =>
    messages
      .filter(({ role }) => role !== "system" && role !== "compactionSummary")
      .map((message) => ({ id, message, tokens: estimateTokens(message) })),
  );
}

/** The places, oldest first, where a cut parts no call from its result. */
export function cutPoints(items: Item[]): { index: number; tokensKept: number }[] {
  const points = [];
  let awaitsCall = false;
  let tokensKept = 0;
  for (const [index, { message, tokens }] of [...items.entries()].reverse()) {
    tokensKept += tokens;
    if (message.role === "toolResult") awaitsCall = true;
    if (message.role === "assistant") awaitsCall = false;
    if (!awaitsCall) points.push({ index, tokensKept });
  }
  return points.reverse();
}

/** The earliest cut before `endIndex` that keeps no more than `keepRecentTokens`, or else the latest that there is. */
export function findCutPoint(
  entries: SessionEntry[],
  startIndex: number,
  endIndex: number,
  keepRecentTokens: number,
): CutPointResult {
  const range = entries.slice(startIndex, endIndex);
  const items = itemsOf(range.map((entry) => ({ sourceEntry: entry, messages: sessionEntryToContextMessages(entry) })));
  const points = cutPoints(items);
  const point = points.find(({ tokensKept }) => tokensKept <= keepRecentTokens) ?? points.at(-1);
  const kept = point && items[point.index];
  const firstKeptEntryIndex = kept ? entries.findIndex(({ id }) => id === kept.id) : startIndex;
  const isReply = kept?.message.role === "assistant";
  const turnStartIndex = isReply ? findTurnStartIndex(entries, firstKeptEntryIndex, startIndex) : -1;
  return { firstKeptEntryIndex, turnStartIndex, isSplitTurn: turnStartIndex >= 0 };
}

/** The nearest entry, from `entryIndex` back to `startIndex`, that the model reads as the user's. Otherwise -1. */
export function findTurnStartIndex(entries: SessionEntry[], entryIndex: number, startIndex: number): number {
  const opensTurn = ({ role }: AgentMessage): boolean =>
    role === "user" || role === "bashExecution" || role === "custom" || role === "branchSummary";
  return entries.findLastIndex(
    (entry, index) =>
      index >= startIndex && index <= entryIndex && sessionEntryToContextMessages(entry).some(opensTurn),
  );
}
