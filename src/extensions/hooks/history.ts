import { storable } from "../../base/json/json.ts";
import type { CompactionResult } from "../../session/compaction/types.ts";
import type { HistoryHooks } from "../../session/hooks.ts";
import { checkUsage, ensure } from "../checks.ts";
import type { Scope } from "../scope.ts";

type TreeAnswer = Awaited<ReturnType<HistoryHooks["beforeTree"]>>;

/** Compaction, and moving in the tree. */
export function historyHooks({ dispatch, session }: Scope): HistoryHooks {
  const history = session.sessionManager;
  return {
    async beforeCompact(preparation, { customInstructions, reason, willRetry = false, signal }) {
      if (!dispatch.has("session_before_compact")) return {};
      const branchEntries = history.getBranch();
      const event = {
        type: "session_before_compact",
        preparation,
        branchEntries,
        customInstructions,
        reason,
        willRetry,
        signal,
      } as const;
      let cancel = false;
      let compaction: CompactionResult | undefined;
      await dispatch.ask(event.type, () => event, {
        signal,
        take(answer) {
          cancel = Boolean(answer?.cancel);
          if (cancel || !answer?.compaction) return cancel;
          const { summary, firstKeptEntryId = preparation.firstKeptEntryId, usage, details } = answer.compaction;
          checkSummary(summary, usage);
          ensure(
            !firstKeptEntryId || branchEntries.some(({ id }) => id === firstKeptEntryId),
            `The entry "${firstKeptEntryId}" is not on this branch.`,
          );
          const { tokensBefore } = Number.isFinite(answer.compaction.tokensBefore) ? answer.compaction : preparation;
          compaction = storable({ summary, firstKeptEntryId, tokensBefore, usage, details });
          return false;
        },
      });
      return cancel ? { cancel } : { compaction };
    },

    async afterCompact({ reason, willRetry = false, signal }, outcome) {
      const about = { reason, willRetry };
      if (outcome.aborted !== undefined)
        return dispatch.notify({ type: "session_compact_failed", ...about, ...outcome }, signal);
      const compactionEntry = history.findLatest("compaction");
      if (compactionEntry)
        await dispatch.notify(
          { type: "session_compact", ...about, compactionEntry, fromExtension: outcome.fromExtension },
          signal,
        );
    },

    async beforeTree({ signal, summarize = false, ...move }) {
      const choices: TreeAnswer = {};
      const preparation = { ...move, userWantsSummary: summarize };
      await dispatch.ask("session_before_tree", () => ({ type: "session_before_tree", preparation, signal }), {
        signal,
        take(answer) {
          const { cancel, summary, ...others } = answer ?? {};
          if (summary && summarize) {
            checkSummary(summary.summary, summary.usage);
            choices.summary = storable({ text: summary.summary, details: summary.details, usage: summary.usage });
          }
          if (typeof others.label === "string") choices.label = others.label;
          if (typeof others.customInstructions === "string") choices.customInstructions = others.customInstructions;
          if (typeof others.replaceInstructions === "boolean") choices.replaceInstructions = others.replaceInstructions;
          choices.cancel = Boolean(cancel);
          return choices.cancel;
        },
      });
      return choices;
    },

    async afterTree(oldLeafId, summaryEntry, fromExtension) {
      await dispatch.notify({
        type: "session_tree",
        newLeafId: history.getLeafId(),
        oldLeafId,
        summaryEntry,
        fromExtension,
      });
    },
  };
}

function checkSummary(summary: unknown, usage: unknown): void {
  ensure(typeof summary === "string" && summary.trim(), 'The "summary" must be text, and not empty.');
  checkUsage(usage);
}
