import type { QueueMode } from "../agent/agent.ts";

/**
 * What callers have switched in one session, over its settings. It is in no settings file and not in the history, so it
 * is plain JSON that a host can store, and that passes to the session which replaces this one.
 */
export interface SessionState {
  steeringMode?: QueueMode;
  followUpMode?: QueueMode;
  autoCompaction?: boolean;
  autoRetry?: boolean;
  /** What the user has approved for the rest of this session. */
  approved?: string[];
}

/** What passes to another session. An approval was given for this one. */
export function inheritedState({ approved: _approved, ...state }: SessionState): SessionState {
  return state;
}
