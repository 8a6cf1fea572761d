import type { Usage } from "../../ai/types/messages.ts";

export type RunStatus = "completed" | "failed" | "aborted" | "limit";
export type RunLimit = "turns" | "cost" | "time" | "repeats";

/** How a run ended. */
export interface RunResult<Output = unknown> {
  status: RunStatus;
  /** The answer. Empty unless the run completed, so that half an answer is never taken for one. */
  text: string;
  /** The checked value, when a run with an output schema completed. `text` is then its JSON. */
  output?: Output;
  /** Why the run did not complete. */
  error?: string;
  /** Which limit was reached. */
  limit?: RunLimit;
  /** Replies from the model, not counting attempts that were retried. */
  turns: number;
  /** All that the run paid for, with retries and compaction. */
  usage: Usage;
  durationMs: number;
}
