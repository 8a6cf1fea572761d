import { PerformanceObserver } from "node:perf_hooks";
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";
import { MEGABYTE } from "../base/limits.ts";

const YOUNG_GENERATION_BYTES = 32 * MEGABYTE;

/** With many streams, most of a server's memory is garbage that V8 sees no reason to collect. */
export function boundGarbage(): void {
  // Left alone, the old generation grows to three times the live data.
  setFlagsFromString("--heap-growing-percent=60");

  // Node 24 lets the young one grow four times as large as Node 20 does. Its limit is fixed by now, but its growth is not.
  let isFull = false;
  new PerformanceObserver(() => {
    const size = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space")?.space_size ?? 0;
    if (isFull === size >= YOUNG_GENERATION_BYTES) return;
    isFull = !isFull;
    setFlagsFromString(`--semi-space-growth-factor=${isFull ? 1 : 2}`);
  }).observe({ type: "gc" });
}
