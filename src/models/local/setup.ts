import type { LocalProgress } from "./progress.ts";

/** What the steps of a first use share. */
export interface Setup {
  /** Pinion's own folder inside the agent folder. */
  folder: string;
  offline: boolean;
  onProgress?: (progress: LocalProgress) => void;
  signal?: AbortSignal;
}
