// Chooses what a compaction summarizes, keeps and shortens. It changes nothing and asks no model.
import type { AgentMessage } from "../../agent/messages.ts";
import { contentText } from "../../ai/types/messages.ts";
import { PinionError } from "../../base/errors.ts";
import type { ProjectedSessionEntry, SessionEntry, SessionProjection } from "../../history/entries.ts";
import { sessionEntryToContextMessages } from "../../history/projection.ts";
import { collectFileOps } from "./files.ts";
import { estimateAll, estimateTokens, isFinishedReply, shorten, sum } from "./tokens.ts";
import type { CompactionLimits, CompactionPreparation, CompactionReason } from "./types.ts";

/** Less than this of a tool result is of no use. */
const MIN_RESULT_TOKENS = 200;

export interface Situation {
  reason: CompactionReason;
  prompts: AgentMessage[];
  tokensBefore: number;
  contextWindow: number;
  settings: CompactionLimits;
}

export interface CompactionPlan {
  preparation: CompactionPreparation;
  /** Shorter texts for tool results that are kept. */
  edits: { targetId: string; content: string }[];
}

export function planCompaction(projection: SessionProjection, situation: Situation): CompactionPlan {
  const { prompts, tokensBefore, settings, reason } = situation;
  const items = itemsOf(projection.entries);
  const entries = projection.entries.map(({ sourceEntry }) => sourceEntry);
  const previous = entries[0]?.type === "compaction" ? entries[0] : undefined;
  const firstRemovable = items.findIndex(({ message }) => !prompts.includes(message));
  let { cut, edits } = chooseCut(items, budgetsFor(projection, items, situation), prompts);
  // Quoting a prompt frees nothing, so a cut that removes only prompts is none.
  if (firstRemovable < 0 || cut <= firstRemovable) cut = 0;
  if (cut === 0 && edits.length === 0) {
    // After an overflow something has to go: the newest step, or else some of the earlier summary.
    if (reason !== "overflow" || (firstRemovable < 0 && !previous)) throw nothingToCompact(reason);
    if (firstRemovable >= 0) cut = items.length;
  }

  const firstKept = items[cut];
  const summarized = worthSummarizing(items, situation).slice(0, cut);
  const turnStart =
    firstKept?.message.role === "assistant" ? summarized.findLastIndex(({ role }) => role === "user") : -1;
  const keptFrom = firstKept && entries.findIndex(({ id }) => id === firstKept.id);
  const preparation = {
    firstKeptEntryId: firstKept?.id ?? "",
    messagesToSummarize: turnStart < 0 ? summarized : summarized.slice(0, turnStart),
    turnPrefixMessages: turnStart < 0 ? [] : summarized.slice(turnStart),
    isSplitTurn: turnStart >= 0,
    tokensBefore,
    previousSummary: previous?.summary,
    fileOps: collectFileOps(summarized, entries.slice(0, keptFrom)),
    settings,
  };
  return { preparation, edits };
}

/** A prompt that overflowed the window by itself was never read. All of it would take hundreds of paid requests. */
function worthSummarizing(items: Item[], { prompts, contextWindow }: Situation): AgentMessage[] {
  const lastReply = items.findLastIndex(({ message }) => isFinishedReply(message));
  return items.map(({ message, tokens }, at) =>
    message.role === "user" && at > lastReply && tokens > contextWindow && !prompts.includes(message)
      ? { ...message, content: shorten(contentText(message.content), contextWindow / 4) }
      : message,
  );
}

interface Budgets {
  /** For the messages that stay. */
  keep: number;
  /** For the newest step, which stays even when it is larger than `keep`. */
  newest: number;
}

function budgetsFor({ messages }: SessionProjection, items: Item[], situation: Situation): Budgets {
  const { reason, prompts, contextWindow, settings } = situation;
  const fixed = estimateAll(messages.filter(({ role }) => role === "system")) + estimateAll(prompts);
  if (reason === "overflow" && estimateAll(prompts) > contextWindow) throw nothingToCompact(reason);
  const room = Math.max(contextWindow - Math.min(settings.reserveTokens, contextWindow / 2) - fixed, 0);
  const keep = Math.min(settings.keepRecentTokens, room / 3);
  if (reason === "manual") return { keep, newest: room / 2 };
  // The server may count more, or hold less, than is known here. Halving what there is makes room either way.
  const half = sum(items.map(({ tokens }) => tokens)) / 2;
  return { keep: Math.min(keep, half), newest: reason === "overflow" ? Math.min(room / 2, half) : room / 2 };
}

function chooseCut(
  items: Item[],
  { keep, newest }: Budgets,
  prompts: AgentMessage[],
): Pick<CompactionPlan, "edits"> & { cut: number } {
  const points = cutPoints(items);
  const fitting = points.find(({ tokensKept }) => tokensKept <= keep);
  if (fitting) return { cut: fitting.index, edits: [] };

  const cut = points.at(-1)?.index ?? 0;
  const step = items.slice(cut).filter(({ message }) => !prompts.includes(message));
  const results = step.filter(({ message }) => message.role === "toolResult");
  const rest = sum(step.map(({ message, tokens }) => (message.role === "toolResult" ? 0 : tokens)));
  // A reply cannot be edited, since it may be signed. One that is too large goes into the summary.
  if (rest > Math.max(newest, MIN_RESULT_TOKENS)) return { cut: items.length, edits: [] };
  return { cut, edits: shortenResults(results, Math.max(newest - rest, MIN_RESULT_TOKENS)) };
}

/** Small results stay whole, and the large ones share what is left. */
function shortenResults(results: Item[], budget: number): CompactionPlan["edits"] {
  const edits = [];
  let left = budget;
  for (const [index, { id, message, tokens }] of results.toSorted((a, b) => a.tokens - b.tokens).entries()) {
    const share = left / (results.length - index);
    left -= Math.min(tokens, share);
    if (tokens <= share || message.role !== "toolResult") continue;
    const hadImage = message.content.some(({ type }) => type === "image");
    const note = hadImage ? "\n[An image was left out to fit the context window]" : "";
    edits.push({ targetId: id, content: shorten(contentText(message.content), share) + note });
  }
  return edits;
}

function nothingToCompact(reason: CompactionReason): PinionError {
  return new PinionError(
    reason === "overflow"
      ? "The prompt and the instructions alone are too large for the context window. Shorten them, or choose a model with a larger window."
      : "Nothing to compact: every message is recent enough to keep. Lower compaction.keepRecentTokens to keep fewer.",
  );
}

/** A message that a compaction may remove, with the id of its entry. */
interface Item {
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

function itemsOf(entries: ProjectedSessionEntry[]): Item[] {
  return entries.flatMap(({ sourceEntry: { id }, messages }) =>
    messages
      .filter(({ role }) => role !== "system" && role !== "compactionSummary")
      .map((message) => ({ id, message, tokens: estimateTokens(message) })),
  );
}

/** The places, oldest first, where a cut parts no call from its result. */
function cutPoints(items: Item[]): { index: number; tokensKept: number }[] {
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
