import type { SessionEntry } from "../../history/entries.ts";
import { sessionEntryToContextMessages } from "../../history/projection.ts";
import type { SessionManager } from "../../history/session-manager.ts";
import { calculateContextTokens, estimateAll, isFinishedReply, reportedUsage } from "./tokens.ts";

export interface Reading {
  tokens: number;
  /** The part of `tokens` that a server counted. */
  reported: number;
  /** No reply has come since the last compaction. */
  justCompacted: boolean;
}

/** Tells how full the context is. It reads back from the leaf only to the last reported usage or its last reading. */
export class ContextMeter {
  readonly #history: SessionManager;
  #last: { leaf: SessionEntry | undefined; reading: Reading } | undefined;

  constructor(history: SessionManager) {
    this.#history = history;
  }

  read(): Reading {
    const leaf = this.#history.getLeafEntry();
    this.#last = { leaf, reading: this.#measure(leaf) };
    return this.#last.reading;
  }

  #measure(leaf: SessionEntry | undefined): Reading {
    const history = this.#history;
    let added = 0;
    let answered = false;
    for (let entry = leaf; entry; entry = entry.parentId === null ? undefined : history.getEntry(entry.parentId)) {
      if (entry === this.#last?.leaf) {
        const { tokens, reported, justCompacted } = this.#last.reading;
        return { tokens: tokens + added, reported, justCompacted: justCompacted && !answered };
      }
      const usage = reportedUsage(entry);
      if (usage) {
        const reported = calculateContextTokens(usage);
        return { tokens: reported + added, reported, justCompacted: false };
      }
      if (this.#rewritesContext(entry)) {
        const tokens = estimateAll(history.buildSessionContext().messages);
        return { tokens, reported: 0, justCompacted: entry.type === "compaction" && !answered };
      }
      if (isFailedAttempt(entry)) continue;
      const messages = sessionEntryToContextMessages(entry);
      answered ||= messages.some(isFinishedReply);
      added += estimateAll(messages);
    }
    return { tokens: added, reported: 0, justCompacted: false };
  }

  /** Whether earlier counts describe a context that is gone. */
  #rewritesContext(entry: SessionEntry): boolean {
    if (entry.type !== "context_edit") return entry.type === "compaction";
    return !isFailedAttempt(this.#history.getEntry(entry.targetId));
  }
}

function isFailedAttempt(entry: SessionEntry | undefined): boolean {
  return entry?.type === "message" && entry.message.role === "assistant" && !isFinishedReply(entry.message);
}
