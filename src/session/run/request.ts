import type { AgentEvent } from "../../agent/events.ts";
import type { AgentMessage } from "../../agent/messages.ts";
import type { ToolStage } from "../../agent/tool-stages.ts";
import type { RunLimits } from "./limits.ts";
import type { Run } from "./run.ts";

export interface RunRequest {
  /** Empty to go on from where the conversation stands. */
  prompts: AgentMessage[];
  limits: RunLimits;
  signal?: AbortSignal;
  /** Called before the first event, once it is sure that the run will settle. */
  onAccepted?(): void;
  /** For a run that another process began. It is never refused. */
  resumed?: {
    run: Run;
    /** Extensions have had their say on the prompt. */
    isPrepared: boolean;
    /** Puts the session's parts back as they were, just before the first event. */
    restore(): void;
  };
}

/** Follows each run, so that another process could go on with it. */
export interface RunObserver {
  begin(run: Run): void;
  /** False for an event that listeners had before a takeover. */
  shouldEmit(event: AgentEvent): boolean;
  /** Two stages of the tool pipeline: one before a call's guards, and one just before its tool runs. */
  resumeCall: ToolStage;
  beginCall: ToolStage;
}
