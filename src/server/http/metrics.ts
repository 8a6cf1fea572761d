import type { Figure } from "../host/host.ts";
import { gauge } from "../host/metrics.ts";

export const METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8";

export function processFigures(): Figure[] {
  const { user, system } = process.cpuUsage();
  const { rss, heapUsed } = process.memoryUsage();
  return [
    { ...gauge("process_cpu_seconds_total", "User and system CPU time.", (user + system) / 1e6), type: "counter" },
    gauge("process_resident_memory_bytes", "Resident memory.", rss),
    gauge("nodejs_heap_size_used_bytes", "Memory in use on the JavaScript heap.", heapUsed),
  ];
}

/** Prometheus's text format. */
export function renderFigures(figures: Figure[]): string {
  const lines = figures.flatMap(({ name, help, type, samples }) => [
    `# HELP ${name} ${help}`,
    `# TYPE ${name} ${type}`,
    ...samples.map(({ labels = {}, value }) => {
      const pairs = Object.entries(labels).map(([label, text]) => `${label}=${JSON.stringify(text)}`);
      return `${name}${pairs.length > 0 ? `{${pairs.join(",")}}` : ""} ${value}`;
    }),
  ]);
  return `${lines.join("\n")}\n`;
}
