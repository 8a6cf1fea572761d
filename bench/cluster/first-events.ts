import { setTimeout as sleep } from "node:timers/promises";
import type { Served } from "../support/served.ts";
import { Stage, words } from "./stage.ts";

const WARM_UP = 5;
const SESSIONS = 50;
/** Spreads the prompts over the queue's polling interval. */
const MAX_JITTER_MS = 50;

type Times = Record<"alone" | "cluster", number[]>;

/** From sending a prompt to its first event, on a server with no database and on three nodes, in alternation. */
export function firstEvents(database: string): Promise<Record<string, Times>> {
  return Stage.use(
    () => ({ deltas: words(20) }),
    async (stage) => {
      const alone = await stage.serve();
      const nodes = await Promise.all([1, 2, 3].map(() => stage.serve(database)));
      let requests = 0;
      const routes = { alone: () => alone, cluster: () => nodes[requests++ % nodes.length] ?? alone };
      const first: Times = { alone: [], cluster: [] };
      const later: Times = { alone: [], cluster: [] };
      for (let round = -WARM_UP; round < SESSIONS; round++) {
        for (const side of ["alone", "cluster"] as const) {
          const { id = "" } = await routes[side]().post("/v1/sessions", {});
          for (const times of [first, later]) {
            const ms = await timeOnePrompt(routes[side], id, (Math.abs(round) * 7) % MAX_JITTER_MS);
            if (round >= 0) times[side].push(ms);
          }
        }
      }
      return { "a session that no node holds": first, "one that a node holds": later };
    },
  );
}

async function timeOnePrompt(route: () => Served, id: string, waitMs: number): Promise<number> {
  const { answer, begun } = await route().watch(id);
  await sleep(waitMs);
  const sent = performance.now();
  const prompting = route().post(`/v1/sessions/${id}/commands`, { type: "prompt", message: "Count." });
  const [heard] = await Promise.all([begun.then(() => performance.now()), prompting, answer]);
  return heard - sent;
}
