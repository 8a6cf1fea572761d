import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { editor } from "../acp/support.ts";
import { lines, RPC, rpc } from "../rpc/support.ts";
import { toolCall } from "../support/chat-server.ts";
import { jsonLines, ROOT, world } from "../support/cli.ts";
import { startPty } from "../support/pty.ts";
import { serve } from "../support/server.ts";

test("waits between retries have jitter", async () => {
  const w = await world([...Array(8).fill({ status: 503 }), "ok"]);
  w.settings({ retry: { maxRetries: 8, baseDelayMs: 80, maxAgentDelayMs: 80 } });
  const waits = jsonLines((await w.run("--mode", "json", "go")).stdout).flatMap(({ delayMs }) => delayMs ?? []);
  expect(new Set(waits).size).toBeGreaterThan(1);
  for (const wait of waits) expect(wait).toBeLessThanOrEqual(80);
});

test("U+2029 is accepted raw and written escaped", async () => {
  const w = await world(["c\u2029d"]);
  const { stdout } = await w.pipe(lines({ type: "prompt", message: "a\u2029b" }), ...RPC);
  expect([w.requests[0].text.includes("a\u2029b"), stdout.includes("\u2029")]).toEqual([true, false]);
  expect(jsonLines(stdout).at(-1).result.text).toBe("c\u2029d");
});

test("so it is for an editor, and in a structured answer", async () => {
  const w = await world(["c\u2029d", toolCall("submit_result", { result: "e\u2028f" })]);
  const client = await editor(w);
  const thread = await client.open();
  await thread.prompt("go");
  expect([thread.said(), client.output.stdout.includes("\u2029")]).toEqual(["c\u2029d", false]);
  const schema = w.write("schema.json", { type: "string" });
  expect((await w.run("-p", "go", "--output-schema", schema)).stdout).toBe('"e\\u2028f"\n');
});

test("logins at once all succeed, and the file stays private", { timeout: 60_000 }, async () => {
  const w = await world();
  const providers = ["openai", "groq", "xai", "mistral", "deepseek"];
  const results = await Promise.all(providers.map((id) => w.pipe(`key-${id}`, "auth", "login", id)));
  expect(results.map(({ code }) => code)).toEqual(providers.map(() => 0));
  const path = join(w.agentDir, "auth.json");
  for (const id of providers) expect(JSON.parse(w.read(path))[id].key).toBe(`key-${id}`);
  expect(statSync(path).mode & 0o777).toBe(0o600);
});

test("a setting changed over HTTP holds for its session, and the settings file is untouched", async () => {
  const w = await world();
  const settings = () => w.read(join(w.agentDir, "settings.json"));
  const before = settings();
  const server = await serve(w, "--model", "wren-1");
  const changed = await server.create();
  await server.command(changed, { type: "set_model", provider: "mock", modelId: "heron-2" });
  await server.command(changed, { type: "set_auto_compaction", enabled: false });
  const state = async (id: string) => (await server.command(id, { type: "get_state" })).data;
  expect(await state(changed)).toMatchObject({ model: { id: "heron-2" }, autoCompactionEnabled: false });
  expect(await state(await server.create())).toMatchObject({ model: { id: "wren-1" }, autoCompactionEnabled: true });
  await server.stop("SIGTERM");
  expect(settings()).toBe(before);
});

test("control codes in a tool's name or a server's error do not reach stderr", async () => {
  const title = "\x1b]0;title\x07\x9b2J";
  const w = await world([toolCall(`look${title}`, { path: title }), { status: 400, error: `No${title}` }]);
  const { code, stderr } = await w.run("-p", "go", "--verbose");
  expect([code, ["\x1b", "\x07", "\x9b"].filter((control) => stderr.includes(control))]).toEqual([1, []]);
});

test.each([["-p"], ["--mode", "json"]])("with %s on a terminal, control codes do not reach it", async (...mode) => {
  const codes = "\x1b]0;title\x07\x9b2J";
  const w = await world([toolCall("read", { path: codes }), `${codes} done`]);
  const pty = startPty(w, { args: [...mode, "go"] });
  expect(await pty.exited).toBe(0);
  expect(pty.raw()).toMatch(/read.*done/s);
  for (const code of ["\x1b]0;", "\x07", "\x9b"]) expect(pty.raw()).not.toContain(code);
});

test("many calls in one reply all run, with nothing on stderr", async () => {
  const toolCalls = Array.from({ length: 30 }, (_, n) => ({ name: "bash", arguments: { command: `echo ${n}` } }));
  const w = await world([{ toolCalls }, "ok"]);
  expect(await w.run("-p", "go")).toEqual({ code: 0, stdout: "ok\n", stderr: "" });
  expect(w.requests[1].body.messages.slice(-30).map(({ content }) => Number(content))).toEqual([...toolCalls.keys()]);
});

test("a device gets a quick answer from each file tool", async () => {
  const path = "/dev/zero";
  const edit = { name: "edit", arguments: { path, edits: [{ oldText: "a", newText: "b" }] } };
  const w = await world([{ toolCalls: [{ name: "read", arguments: { path } }, edit] }, "ok"]);
  await w.run("-p", "go");
  for (const { content } of w.requests[1].body.messages.slice(-2)) expect(content).toContain("not a regular file");
});

test("unknown entries and fields survive a continuation and a fork", async () => {
  const w = await world(["one", "two", "three"]);
  await w.run("-p", "first");
  const [file] = w.sessionFiles();
  const stored = jsonLines(w.read(file));
  const last = Object.assign(stored.at(-1), { mood: "calm" });
  const novel = { type: "bookmark", id: "b1", parentId: last.id, timestamp: last.timestamp, page: { n: 7 } };
  w.write(file, lines(...stored, novel));
  await w.run("-c", "-p", "second");
  await w.run("--fork", file, "-p", "third");
  expect(w.sessionFiles().map((path) => jsonLines(w.read(path)))).toEqual(
    Array(2).fill(expect.arrayContaining([last, novel])),
  );
});

test.each(["an abort", "the end of input"])(
  "%s closes an approval over RPC, and the call does not run",
  async (end) => {
    const agent = await rpc([toolCall("write", { path: "made", content: "x" }), "ok"], "--ask", "write");
    agent.send({ type: "prompt", message: "go" });
    const { id } = await agent.next("extension_ui_request");
    if (end === "an abort") agent.send({ type: "abort" });
    else agent.child.stdin.end();
    await agent.next("agent_settled");
    expect((await agent.next("extension_ui_closed")).id).toBe(id);
    expect(() => agent.read("made")).toThrow("ENOENT");
  },
);

test("the SDK leaves its host's stdout, signals and stray errors alone", async () => {
  const w = await world(["ok"]);
  w.agentFile("extensions/loud.ts", 'export default (pi) => pi.on("turn_start", () => console.log("extension"));');
  w.write(
    "host.mjs",
    `import { createAgentSession } from ${JSON.stringify(join(ROOT, "dist/index.js"))};
    const { session } = await createAgentSession();
    const { text } = await session.run("go");
    console.log(text, ["SIGINT", "SIGTERM", "unhandledRejection"].map((name) => process.listenerCount(name)).join());`,
  );
  expect(await w.shell("node host.mjs")).toEqual({ code: 0, stdout: "extension\nok 0,0,0\n", stderr: "" });
});
