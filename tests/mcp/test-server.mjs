// A small MCP server over stdio. Its arguments choose its faults.
import { spawn } from "node:child_process";
import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const has = (fault) => process.argv.includes(fault);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const say = (text) => ({ content: [{ type: "text", text }] });

if (has("dead")) {
  console.error("\x1b[31mthe database is missing\x1b[0m");
  process.exit(3);
}
if (has("stubborn")) {
  process.on("SIGTERM", () => {});
  setInterval(() => {}, 1000);
  writeFileSync("pids", `${process.pid} ${spawn("sleep", ["300"]).pid}`);
}
if (has("noisy")) {
  console.log('Starting…\n{"level":"info"}\n{broken');
  console.error("x".repeat(1_000_000));
}
while (has("slow") && !existsSync("go")) await new Promise((resolve) => setTimeout(resolve, 10));

let afterListing;
const tools = {
  hello: () => say("hi"),
  "a.b": () => say("dot"),
  "a-b": () => say("dash"),
  ["long".repeat(30)]: () => say("long"),
  big: () => say(`start${"é".repeat(50_000)}end`),
  fail: () => ({ ...say("no such row"), isError: true }),
  data: () => ({ content: [], structuredContent: { rows: 2 } }),
  fake_image: () => ({ content: [{ type: "image", mimeType: "image/png", data: btoa("not an image") }] }),
  hang: () => writeFileSync("hanging", ""),
  crash() {
    console.error("out of memory");
    process.exit(9);
  },
  change(id) {
    delete tools.hello;
    tools.added = () => say("new");
    send({ method: "notifications/tools/list_changed" });
    // The call ends only when the client has been sent the new list.
    afterListing = () => send({ id, result: say("changed") });
  },
};

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: { listChanged: true } },
    serverInfo: { name: "test", version: "1" },
  }),
  "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })) }),
  "tools/call": ({ name }, id) => tools[name](id),
  "notifications/cancelled": () => appendFileSync("cancelled", "x"),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const result = methods[method]?.(params, id);
  if (result) send({ id, result });
  if (method === "tools/list") afterListing?.();
}
