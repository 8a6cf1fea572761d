import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "../support/postgres.ts";
import type { ScriptedReply } from "../support/scripted-server.ts";
import { bashCall, Stage, words } from "./stage.ts";

const SESSIONS = 5;
const TURNS = 5;
const COUNTERS = `SELECT
  (SELECT n_tup_upd FROM pg_stat_user_tables WHERE relid = 'pinion.sessions'::regclass) AS commits,
  (SELECT n_tup_ins FROM pg_stat_user_tables WHERE relid = 'pinion.events'::regclass) AS "batches of events",
  (SELECT n_tup_ins FROM pg_stat_user_tables WHERE relid = 'pinion.entries'::regclass) AS entries,
  (SELECT sum(n_tup_ins + n_tup_upd + n_tup_del) FROM pg_stat_user_tables) AS "rows written",
  pg_current_xact_id()::text AS "transactions that write or notify",
  (pg_current_wal_insert_lsn() - '0/0') / 1024 AS "KB of WAL"`;

/** Each turn streams 100 pieces at 50 a second, and all but a run's last call a tool. */
function script(_prompt: string, step: number): ScriptedReply {
  if (step === TURNS - 1) return { deltas: words(100), gapMs: 20 };
  return { deltas: [...words(100), bashCall(0, `call-${step}`, "seq 100")], gapMs: 20, finish: "tool_calls" };
}

/** By PostgreSQL's own counters. It includes making the sessions, and a node's start and end. */
export function writesPerTurn(database: string): Promise<Record<string, number>> {
  return Stage.use(script, async (stage) => {
    await stage.serve(database);
    const before = await readCounters(stage, database);
    const node = await stage.serve(database);
    const clients = await Promise.all(Array.from({ length: SESSIONS }, () => stage.connect(() => node)));
    const results = await Promise.all(clients.map((client) => client.run("Work.")));
    if (results.some(({ turns }) => turns !== TURNS)) throw new Error("A run did not take all its turns.");
    const after = await readCounters(stage, database);
    const perTurn = (name: string): number => (Number(after[name]) - Number(before[name])) / (SESSIONS * TURNS);
    return Object.fromEntries(Object.keys(after).map((name) => [name, perTurn(name)]));
  });
}

/** A connection's counts are complete only when it has closed. */
async function readCounters(stage: Stage, database: string): Promise<Record<string, string>> {
  await stage.stop();
  while ((await sql(database, "SELECT FROM pg_stat_activity WHERE application_name = 'pinion'")).length > 0)
    await sleep(20);
  return (await sql(database, COUNTERS))[0] ?? {};
}
