import type { AgentMessage } from "../../src/agent/messages.ts";
import { contentText, toolCallsOf } from "../../src/ai/types/messages.ts";
import type { SessionEntry } from "../../src/history/entries.ts";
import { sql } from "../support/postgres.ts";

/** The roles of one prompt's messages, as the script has it. */
const RUN = "user assistant toolResult toolResult assistant toolResult assistant";

export interface Audit {
  prompts: number;
  tools: number;
  interrupted: number;
  faults: string[];
}

/** Checks the stored histories against the prompts that were `sent` to each session, and the tools' own `ledger`. */
export async function audit(database: string, sent: Map<string, string[]>, ledger: string[]): Promise<Audit> {
  const found: Audit = { prompts: 0, tools: 0, interrupted: 0, faults: [] };
  const starts = new Map<string, number>();
  for (const id of ledger) starts.set(id, (starts.get(id) ?? 0) + 1);
  const rows = await sql<{ session: string; bodies: string[] }>(
    database,
    "SELECT session, array_agg(body ORDER BY position) AS bodies FROM pinion.entries GROUP BY session",
  );
  const histories = new Map(rows.map(({ session, bodies }) => [session, bodies]));
  for (const [id, prompts] of sent) {
    const entries: SessionEntry[] = (histories.get(id) ?? []).map((body) => JSON.parse(body));
    const messages = entries.flatMap((entry) => (entry.type === "message" ? entry.message : []));
    found.prompts += prompts.length;
    found.faults.push(...faultsOfHistory(entries, messages, prompts).map((fault) => `${id}: ${fault}`));
    for (const message of messages) {
      if (message.role !== "toolResult") continue;
      const isInterrupted = message.isError && contentText(message.content).includes("interrupted");
      const count = starts.get(message.toolCallId) ?? 0;
      found.tools++;
      if (isInterrupted) found.interrupted++;
      if (count > 1 || (count === 0 && !isInterrupted)) found.faults.push(`${message.toolCallId} ran ${count} times`);
    }
  }
  return found;
}

function faultsOfHistory(entries: SessionEntry[], messages: AgentMessage[], prompts: string[]): string[] {
  const roles = messages.flatMap(({ role }) => (role === "system" ? [] : role)).join(" ");
  const stored = messages.flatMap((message) => (message.role === "user" ? contentText(message.content) : []));
  const calls = messages.flatMap((message) => (message.role === "assistant" ? toolCallsOf(message) : []));
  const results = messages.flatMap((message) => (message.role === "toolResult" ? message.toolCallId : []));
  const checks = {
    "its entries are not one chain": entries.every(({ parentId }, at) => parentId === (entries[at - 1]?.id ?? null)),
    [`its prompts are ${stored}, not ${prompts}`]: stored.join() === prompts.join(),
    [`its messages are ${roles}`]: roles === prompts.map(() => RUN).join(" "),
    "its calls and results differ": String(calls.map(({ id }) => id).sort()) === String(results.sort()),
  };
  return Object.entries(checks).flatMap(([fault, holds]) => (holds ? [] : fault));
}
