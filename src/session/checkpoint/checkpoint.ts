import type { ThinkingLevel } from "../../agent/hooks.ts";
import type { AgentMessage } from "../../agent/messages.ts";
import type { BuildSystemPromptOptions } from "../../resources/system-prompt.ts";
import type { RunLimits } from "../run/limits.ts";
import type { RunUsage } from "../run/run.ts";
import type { OutputState } from "../run/structured-output.ts";

/** What a run in progress holds that its history does not. It is JSON, and fits the history of the same moment. */
export interface RunCheckpoint {
  // These names are part of the stored format.
  contract: RunLimits;
  tally: RunUsage;
  output?: OutputState;
  /** Extensions have had their say on the prompt. */
  isPrepared: boolean;
  /** What they made of the system prompt. */
  instructions?: BuildSystemPromptOptions;
  /** Accepted messages that are not in the history yet. */
  unstored: AgentMessage[];
  /** Messages that wait for the end of the turn or the run. */
  asides: readonly AgentMessage[];
  /** A message that is stored, and whose `message_end` is still to come. */
  unannounced?: AgentMessage;
  milestones: string[];
  failedModels: { provider: string; id: string }[];
  /** The thinking level while a fallback answers, which the user may have changed. */
  fallbackLevel?: ThinkingLevel;
}
