import type { RpcEvent, RpcSessionState } from "../protocol/types.ts";
import type { RunResult } from "../session/run-result.ts";

/** What the client itself reads of a snapshot. */
export interface Snapshot {
  type: "snapshot";
  state: RpcSessionState;
  runningTools: { toolCallId: string }[];
  lastRun?: { eventId: number; result: RunResult };
  runsKnownSince?: number;
}

export function asSnapshot(event: RpcEvent | Snapshot): Snapshot | undefined {
  return event.type === "snapshot" ? (event as Snapshot) : undefined;
}
