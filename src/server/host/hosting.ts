import type { RunResult } from "../../session/run/result.ts";
import type { Durability } from "./session-checkpointer.ts";
import type { Neighbours } from "./session-forker.ts";

/** What a live session needs of its host. */
export interface Hosting {
  /** Takes each event as JSON, and numbers it. */
  events: { readonly lastId: number; append(json: string, isDelta: boolean): void };
  neighbours: Neighbours;
  /** Stores the record as it is now. */
  save(): Promise<void>;
  /** Throws a `HostError` when no further run may start. */
  admitRun(): void;
  onSettled(result: RunResult): void;
  /** For a failure that no client is waiting to hear of. */
  warn(message: string): void;
  /** A promise while the host is behind with the events. */
  backlog?(): Promise<void> | undefined;
  durability?: Durability;
}
