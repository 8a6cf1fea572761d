import { contentText } from "../../ai/types/messages.ts";
import { UsageError } from "../../base/errors.ts";
import type { SessionEntry } from "../../history/entries.ts";
import type { SessionCore } from "../core.ts";
import {
  type BranchSummary,
  collectEntriesForBranchSummary,
  prepareBranchEntries,
  summarizeBranch,
} from "./summaries.ts";
import { sessionSummaryModel } from "./summary-model.ts";

import type { NavigateTreeOptions, NavigateTreeResult } from "./types.ts";

type Options = NavigateTreeOptions & { signal: AbortSignal };

/** `announce` tells the extensions of a move that took place. */
type Move = NavigateTreeResult & { announce?: () => Promise<void> | undefined };

/** Moves the leaf to an entry, or to just before a user message, so that it can be asked another way. */
export async function navigateTree(core: SessionCore, targetId: string, options: Options): Promise<Move> {
  const { history } = core;
  const { signal } = options;
  const hooks = core.env.hooks?.history;
  const oldLeafId = history.getLeafId();
  const target = history.getEntry(targetId);
  if (!target) throw new UsageError(`Entry ${targetId} not found in session ${history.getSessionId()}.`);
  const editorText = editableText(target);
  const leafId = editorText === undefined ? targetId : target.parentId;
  if (targetId === oldLeafId && editorText === undefined && !options.label) return { cancelled: false };
  history.claim();

  const { entries, commonAncestorId } = collectEntriesForBranchSummary(history, oldLeafId, leafId);
  const move = { ...options, targetId, oldLeafId, commonAncestorId, entriesToSummarize: entries };
  const { cancel, summary: given, label, ...choices } = { ...options, ...(await hooks?.beforeTree(move)) };
  if (cancel && !signal.aborted) return { cancelled: true };
  const summary =
    given ??
    (await summarizeLeftBranch(core, entries, choices).catch((thrown: unknown) => {
      if (!signal.aborted) throw thrown;
    }));
  if (signal.aborted) return { cancelled: true, aborted: true };

  const summaryId =
    summary && history.branchWithSummary(leafId, summary.text, summary.details, given !== undefined, summary.usage);
  if (!summaryId) moveLeaf(core, leafId);
  if (label) history.appendLabelChange(summaryId || targetId, label);
  await history.flush();
  const entry = summaryId ? history.getEntry(summaryId) : undefined;
  const summaryEntry = entry?.type === "branch_summary" ? entry : undefined;
  const announce: Move["announce"] = () => hooks?.afterTree(oldLeafId, summaryEntry, given !== undefined);
  return { editorText, cancelled: false, summaryEntry, announce };
}

function editableText(entry: SessionEntry): string | undefined {
  if (entry.type === "custom_message") return contentText(entry.content, "");
  return entry.type === "message" && entry.message.role === "user" ? contentText(entry.message.content, "") : undefined;
}

/** A session opens at its last entry, so the move is stored as an entry that the model never sees. */
function moveLeaf({ history }: SessionCore, leafId: string | null): void {
  const fromId = history.getLeafId();
  const move = (): void => (leafId === null ? history.resetLeaf() : history.branch(leafId));
  move();
  history.appendCustomEntry("pinion.navigation", { fromId });
  move();
}

async function summarizeLeftBranch(
  core: SessionCore,
  entries: SessionEntry[],
  options: Options,
): Promise<BranchSummary | undefined> {
  if (!options.summarize) return undefined;
  // What a compaction on the branch has summarized need not be read again.
  const left = new Set(entries.map(({ id }) => id));
  const messages = core.history
    .buildSessionProjection()
    .entries.flatMap(({ sourceEntry, messages }) => (left.has(sourceEntry.id) ? messages : []));
  const summaryModel = await sessionSummaryModel(core, { source: "branchSummary" }, { signal: options.signal });
  return summarizeBranch({ messages, fileOps: prepareBranchEntries(entries).fileOps }, summaryModel, options);
}
