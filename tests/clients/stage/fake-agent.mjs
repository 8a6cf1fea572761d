// An agent of some later version, with habits that the real one lacks.
import { once } from "node:events";
import { createInterface } from "node:readline";
import { writeSplit } from "./io.mjs";

const text = "é\u2028🪶\u0085";
const counts = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
const usage = { ...counts, totalTokens: 0, cost: { ...counts, total: 0 }, carbonGrams: 1 };
const send = (record) => writeSplit(process.stdout, Buffer.from(`${JSON.stringify({ ...record, mood: "fine" })}\n`));
const update = (fields) => ({ type: "message_update", usage, assistantMessageEvent: { contentIndex: 0, ...fields } });

console.log("A wrapper script's greeting");
for await (const line of createInterface({ input: process.stdin })) {
  const { id, type } = JSON.parse(line);
  const data = type === "prompt" ? { disposition: "started" } : {};
  await send({ id, type: "response", command: type, success: true, data });
  if (type !== "prompt") continue;
  if (!process.stderr.write(Buffer.alloc(4_000_000, "noise \xff\n", "latin1"))) await once(process.stderr, "drain");
  await send({ type: "agent_start" });
  await send({ type: "weather_report", sky: "clear" });
  await send(update({ type: "hologram_delta", delta: { depth: 3 } }));
  await send(update({ type: "text_delta", delta: text, pitch: 440 }));
  const result = { status: "completed", text, turns: 1, usage, durationMs: 1.5, confidence: 1 };
  await send({ type: "agent_settled", aborted: false, result });
}
