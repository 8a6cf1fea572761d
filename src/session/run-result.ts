import type { Usage } from "../ai/messages.ts";

export type RunStatus = "completed" | "failed" | "aborted";

/** How a run ended. */
export interface RunResult {
  status: RunStatus;
  /** The answer. Empty unless the run completed, so that half an answer is never taken for one. */
  text: string;
  /** Why the run did not complete. */
  error?: string;
  /** Replies from the model, not counting attempts that were retried. */
  turns: number;
  usage: Usage;
  durationMs: number;
}
