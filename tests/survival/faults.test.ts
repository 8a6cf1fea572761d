import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lines, RPC } from "../rpc/support.ts";
import { toolCall } from "../support/chat-server.ts";
import { jsonLines, world } from "../support/cli.ts";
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
