import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import type { HttpClient } from "../../src/client.ts";
import type { ScriptedReply } from "../support/scripted-server.ts";
import type { Served } from "../support/served.ts";
import { type Audit, audit } from "./audit.ts";
import { bashCall, Stage, words } from "./stage.ts";

const MAX_CALM_MS = 2000;
const POLL_MS = 20;
const LEDGER = "ledger";

export interface KillPlan {
  seed: number;
  nodes: number;
  sessions: number;
  /** The sessions take turns, and this many are in a run at any time. */
  atOnce: number;
  kills: number;
}

interface Talk {
  name: string;
  prompts: string[];
  client: HttpClient;
}

interface Node {
  id: number;
  server: Served;
}

/** Two tools together, then one, then the prompt as the answer. Each tool writes its call's id to a ledger. */
function script(prompt: string, step: number): ScriptedReply {
  const call = (seconds: number, index: number): object => {
    const id = `${prompt}-${step}-${index}`;
    return bashCall(index, id, `echo ${id} >> ${LEDGER}; sleep ${seconds}`);
  };
  const durations = [[0, 0.5], [0.2]][step];
  if (!durations) return { deltas: [...words(10), { content: prompt }], gapMs: 50 };
  return { deltas: [...words(10), ...durations.map(call)], gapMs: 50, finish: "tool_calls" };
}

/** Keeps sessions at work while nodes are killed and replaced. The seed fixes every wait, route and victim. */
export function killNodes(database: string, plan: KillPlan): Promise<Audit & { takeoversMs: number[] }> {
  return Stage.use(script, async (stage) => {
    const observer = new pg.Client(database);
    await observer.connect();
    const start = async (): Promise<Node> => {
      const server = await stage.serve(database);
      return { server, id: (await observer.query("SELECT max(id) AS id FROM pinion.nodes")).rows[0].id };
    };
    const nodes: Node[] = [];
    while (nodes.length < plan.nodes) nodes.push(await start());
    const pick = (random: () => number): Node => nodes[Math.floor(random() * nodes.length)] as Node;

    const talks: Talk[] = [];
    while (talks.length < plan.sessions) {
      const group = Array.from({ length: Math.min(plan.atOnce, plan.sessions - talks.length) }, async (_, at) => {
        const number = talks.length + at + 1;
        const random = seeded(plan.seed, number);
        return { name: `s${number}`, prompts: [], client: await stage.connect(() => pick(random).server) };
      });
      talks.push(...(await Promise.all(group)));
    }
    const waiting = [...talks];
    const faults: string[] = [];
    let kills = 0;
    const working = Array.from({ length: plan.atOnce }, async (_, worker) => {
      await sleep(seeded(plan.seed, -1 - worker)() * MAX_CALM_MS);
      while (waiting[0] && (kills < plan.kills || waiting[0].prompts.length === 0)) {
        const talk = waiting.shift() as Talk;
        faults.push(...(await promptOnce(talk)));
        waiting.push(talk);
      }
    });

    const random = seeded(plan.seed, 0);
    const takeoversMs: number[] = [];
    for (; kills < plan.kills; kills++) {
      await sleep(random() * MAX_CALM_MS);
      const victim = pick(random);
      takeoversMs.push(...(await kill(victim, observer, () => nodes.splice(nodes.indexOf(victim), 1))));
      nodes.push(await start());
    }
    await observer.end();
    await Promise.all(working);
    const sent = new Map(talks.map(({ client, prompts }) => [String(client.sessionId), prompts]));
    const found = await audit(database, sent, readFileSync(join(stage.home.cwd, LEDGER), "utf8").split("\n"));
    return { ...found, faults: [...faults, ...found.faults], takeoversMs };
  });
}

/** Resolves to what went wrong. */
async function promptOnce(talk: Talk): Promise<string[]> {
  const prompt = `${talk.name}p${talk.prompts.length}`;
  talk.prompts.push(prompt);
  const outcome = await talk.client.run(prompt).then(({ text, error }) => error ?? text, String);
  return outcome.endsWith(` ${prompt}`) ? [] : [`${prompt} ended with: ${outcome}`];
}

/** Waits until the node has a run, and kills it. Resolves to how long each of its runs took to store an event again. */
async function kill({ id, server }: Node, observer: pg.Client, onDead: () => void): Promise<number[]> {
  const idsWhere = async (condition: string, ...values: unknown[]): Promise<string[]> =>
    (await observer.query(`SELECT id FROM pinion.sessions WHERE ${condition}`, values)).rows.map((row) => row.id);
  let runs: string[];
  do {
    await sleep(POLL_MS);
    runs = await idsWhere("holder = $1 AND is_running", id);
  } while (runs.length === 0);
  const killedAt = performance.now();
  await server.stop("SIGKILL");
  onDead();
  const [{ deadAt }] = (await observer.query('SELECT now()::text AS "deadAt"')).rows;
  const times: number[] = [];
  // A commit that was on its way when the node died is no sign of life, hence the check of the holder.
  const isStalled = `id = ANY ($1) AND is_running AND (coalesce(holder, $2) = $2 OR NOT EXISTS (
    SELECT FROM pinion.events WHERE session = id AND created > $3))`;
  for (; runs.length > 0; await sleep(POLL_MS)) {
    const stalled = await idsWhere(isStalled, runs, id, deadAt);
    times.push(...Array(runs.length - stalled.length).fill(performance.now() - killedAt));
    runs = stalled;
  }
  return times;
}

/** One of many independent sequences of numbers from 0 to 1. */
function seeded(seed: number, sequence: number): () => number {
  let drawn = 0;
  return () => createHash("sha256").update(`${seed} ${sequence} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}
