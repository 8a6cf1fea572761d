import type { RunResult } from "../../session/run/result.ts";
import type { Figure } from "./host.ts";

export function gauge(name: string, help: string, value: number): Figure {
  return { name, help, type: "gauge", samples: [{ value }] };
}

export function counter(name: string, help: string, label: string, values: Record<string, number>): Figure {
  const samples = Object.entries(values).map(([text, value]) => ({ labels: { [label]: text }, value }));
  return { name, help, type: "counter", samples };
}

/** Sums over the runs that have settled in this process. */
export class RunTotals {
  readonly #runs = { completed: 0, failed: 0, aborted: 0, limit: 0 };
  readonly #tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  #dollars = 0;
  #seconds = 0;

  add({ status, usage, durationMs }: RunResult): void {
    this.#runs[status]++;
    for (const kind of ["input", "output", "cacheRead", "cacheWrite"] as const) this.#tokens[kind] += usage[kind];
    this.#dollars += usage.cost.total;
    this.#seconds += durationMs / 1000;
  }

  figures(): Figure[] {
    return [
      counter("pinion_runs_total", "Runs that have settled.", "status", this.#runs),
      counter("pinion_tokens_total", "Tokens of the settled runs.", "kind", this.#tokens),
      { ...gauge("pinion_cost_dollars_total", "Cost of the settled runs.", this.#dollars), type: "counter" },
      { ...gauge("pinion_run_seconds_total", "Duration of the settled runs.", this.#seconds), type: "counter" },
    ];
  }
}
