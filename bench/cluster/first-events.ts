import { setTimeout as sleep } from "node:timers/promises";
import type { HttpClient } from "../../src/client.ts";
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
          const client = await stage.connect(routes[side]);
          await sleep((Math.abs(round) * 7) % MAX_JITTER_MS);
          for (const times of [first, later]) {
            const ms = await timeOnePrompt(client);
            if (round >= 0) times[side].push(ms);
          }
        }
      }
      return { "a session's first prompt": first, "a later prompt": later };
    },
  );
}

async function timeOnePrompt(client: HttpClient): Promise<number> {
  let heard: number | undefined;
  const stopListening = client.onEvent(() => {
    heard ??= performance.now();
  });
  const sent = performance.now();
  const { status, error } = await client.run("Count.");
  stopListening();
  if (status !== "completed" || heard === undefined) throw new Error(error);
  return heard - sent;
}
