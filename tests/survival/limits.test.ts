import { once } from "node:events";
import { expect, test } from "vitest";
import { type ChatAnswer, chatServer, frame, toolCall } from "../support/chat-server.ts";
import { ROOT, world } from "../support/cli.ts";
import { PIXEL } from "../support/samples.ts";

/** Far less than any of these inputs would take if it were read whole. */
const CAP = "ulimit -d 1000000";
const huge = (path: string) => `mkdir -p "$(dirname ${path})"; truncate -s 20G ${path}`;
const agentFile = (name: string) => huge(`~/.pi/agent/${name}`);

test.each([
  ["a piped prompt", "yes | pinion -p", "64 MB"],
  ["an attachment", "pinion -p @/dev/zero", "64 MB"],
  ["a piped system prompt", "pinion -p go --system-prompt <(yes)", "64 MB"],
  ["an output schema", `${huge("s.json")}; pinion -p go --output-schema s.json`, "16 MB"],
  ["models.json", `${agentFile("models.json")}; pinion -p go`, "16 MB"],
  ["auth.json", `${agentFile("auth.json")}; pinion -p go`, "16 MB"],
  ["mcp.json", `${agentFile("mcp.json")}; pinion mcp list`, "16 MB"],
  ["a system prompt file", `${agentFile("SYSTEM.md")}; pinion -p go`, "1 MB"],
  ["a skill", `${agentFile("skills/a/SKILL.md")}; pinion -p go`, "1 MB"],
  ["a prompt template", `${agentFile("prompts/a.md")}; pinion -p go`, "1 MB"],
  ["settings.json", `${agentFile("settings.json")}; pinion -p go`, "16 MB"],
  ["a context file", `${huge("AGENTS.md")}; pinion -p go`, "1 MB"],
  ["an ignore file", `${agentFile("skills/.gitignore")}; pinion -p go`, "1 MB"],
  ["an extension", `${huge("e.ts")}; pinion -p go -e ./e.ts`, "64 MB"],
  [
    "a session",
    `head -1 ${ROOT}/tests/fixtures/sessions/v3.jsonl >s.jsonl; ${huge("s.jsonl")}; pinion -p go --session ./s.jsonl`,
    "2,?000 MB",
  ],
  ["a key", "yes | pinion auth login mock", "too long"],
])("%s far past its limit is refused in bounded memory", async (_, script, limit) => {
  const w = await world(["ok"]);
  expect((await w.shell(`${CAP}; ${script}`)).stderr).toMatch(new RegExp(limit));
});

test.each([
  ["edit", { path: "big.txt", edits: [{ oldText: "a", newText: "b" }] }, "64.0MB"],
  ["read", { path: "big.txt", offset: 100_000 }, "512.0MB"],
  ["read", { path: "big.png" }, "64.0MB"],
])("%s refuses a huge file in bounded memory", async (tool, args, limit) => {
  const w = await world([toolCall(tool, args), "ok"]);
  w.write("big.txt", "text\n".repeat(50_000));
  w.write("big.png", Buffer.from(PIXEL, "base64"));
  expect((await w.shell(`${CAP}; truncate -s 20G big.*; pinion -p go`)).code).toBe(0);
  expect(w.requests[1].body.messages.at(-1).content).toContain(limit);
});

const endless = (piece: string, type = "text/event-stream"): ChatAnswer => ({
  async handle(response) {
    response.writeHead(200, { "content-type": type });
    while (!response.destroyed) if (!response.write(piece)) await once(response, "drain");
  },
});
const LONG = "word ".repeat(20_000);

test.each([
  ["text", frame({ content: LONG })],
  ["arguments", frame({ tool_calls: [{ index: 0, id: "a", function: { name: "read", arguments: LONG } }] })],
  ["blocks", (frame({ content: "a" }) + frame({ reasoning_content: "b" })).repeat(500)],
])("a reply of endless %s fails, and is not stored", { timeout: 60_000 }, async (_, piece) => {
  const w = await world([endless(piece)]);
  const result = await w.shell(`${CAP}; pinion -p go`);
  expect(result).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining("64 MB") });
  expect(w.bytes(w.sessionFiles()[0]).length).toBeLessThan(100_000);
});

test.each([
  ["over stdio", "64 MB", async () => ({ command: "cat", args: ["/dev/zero"] })],
  [
    "nested too deeply",
    "256 levels",
    async () => ({ command: "sh", args: ["-c", `echo '${'{"a":'.repeat(300)}'; cat`] }),
  ],
  ["as an event", "64 MB", async () => ({ url: (await chatServer([endless(`data: ${LONG}\n`)])).url })],
  ["as a body", "64 MB", async () => ({ url: (await chatServer([endless(LONG, "application/json")])).url })],
])("an MCP message without end, %s, ends its server", async (_, limit, server) => {
  const w = await world();
  w.agentFile("mcp.json", { mcpServers: { flood: await server() } });
  expect(await w.shell(`ulimit -d 2000000; pinion mcp list`)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(limit),
  });
});

test("an extension's program that prints without end is stopped", async () => {
  const w = await world(["ok"]);
  w.write(
    "e.ts",
    'export default async (pi) => pi.on("session_start", async () => console.log((await pi.exec("yes", [])).stdout.length));',
  );
  expect((await w.shell("pinion -p go -e ./e.ts")).stderr).toBe(`${256 * 2 ** 20}\n`);
});
