// npm run bench:cluster -- [--only kills,latency,writes] [--seed N] [--sessions N] [--at-once N] [--kills N]
// Runs `pinion serve --database`, with its defaults, on a PostgreSQL of its own. Exits 1 when a target is missed.
import { parseArgs } from "node:util";
import { firstEvents } from "./cluster/first-events.ts";
import { killNodes } from "./cluster/kills.ts";
import { writesPerTurn } from "./cluster/writes.ts";
import { ScratchPostgres } from "./support/postgres.ts";
import { median, runWorkloads, verdict } from "./support/workloads.ts";

const { values } = parseArgs({
  options: {
    only: { type: "string" },
    seed: { type: "string", default: "1" },
    sessions: { type: "string", default: "300" },
    "at-once": { type: "string", default: "20" },
    kills: { type: "string", default: "20" },
  },
});
const postgres = await ScratchPostgres.create();

process.once("exit", () => void postgres.stop());

await runWorkloads(values.only, {
  async kills() {
    const plan = {
      seed: Number(values.seed),
      nodes: 3,
      sessions: Number(values.sessions),
      atOnce: Number(values["at-once"]),
      kills: Number(values.kills),
    };
    const { prompts, tools, interrupted, takeoversMs, faults } = await killNodes(await postgres.newDatabase(), plan);
    const work = `${prompts} prompts, ${tools} tool calls (${interrupted} interrupted), ${takeoversMs.length} takeovers`;
    verdict(
      faults.length === 0,
      `${plan.sessions} sessions, ${plan.atOnce} running at once, ${plan.kills} kills: ${work}, ${faults.length} faults`,
    );
    for (const fault of faults.slice(0, 20)) console.log(`       ${fault}`);
    const longest = Math.max(...takeoversMs);
    const times = `${median(takeoversMs).toFixed(0)} ms at the median, ${longest.toFixed(0)} at most`;
    verdict(longest < 3000, `from a kill to the run's next stored event: ${times} (target 3000)`);
  },

  async latency() {
    for (const [name, { alone, cluster }] of Object.entries(await firstEvents(await postgres.newDatabase()))) {
      const times = `${median(cluster).toFixed(1)} ms, with no database ${median(alone).toFixed(1)}`;
      verdict(median(cluster) - median(alone) <= 100, `first event in ${name}: ${times} (target 100 more)`);
    }
  },

  async writes() {
    const figures = Object.entries(await writesPerTurn(await postgres.newDatabase()));
    console.log(`       per turn: ${figures.map(([name, value]) => `${value.toFixed(1)} ${name}`).join(", ")}`);
  },
}).finally(() => postgres.remove());
