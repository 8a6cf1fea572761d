// The samples in fixtures/stored are never edited: a new version of a format adds its own. Those of the session file
// are opened in history/reading.test.ts.
import { execFileSync } from "node:child_process";
import { cpSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import {
  ModelRuntime,
  ProjectTrustStore,
  readStoredCredential,
  SessionManager,
  SettingsManager,
} from "../../src/index.ts";
import { loadKeyFile } from "../../src/modes/interactive/keybindings.ts";
import { serverFolderOf } from "../../src/server/local/session-folder.ts";
import { KEYBINDINGS } from "../../src/tui/keys/default-bindings.ts";
import { KeybindingsManager } from "../../src/tui.ts";
import { ROOT, world } from "../support/cli.ts";
import { serve } from "../support/server.ts";

const STORED = join(ROOT, "tests/fixtures/stored");

async function withSamples() {
  const w = await world();
  cpSync(join(STORED, "agent"), w.agentDir, { recursive: true });
  return { ...w, at: (name: string) => join(w.agentDir, name) };
}

test("settings, models, credentials, trust, keys and MCP servers", async () => {
  const { cwd, agentDir, at, run } = await withSamples();
  expect(SettingsManager.create(cwd, agentDir).getGlobalSettings()).toMatchObject({
    defaultModel: "wren-1",
    defaultThinkingLevel: "high",
    defaultTools: ["read", "bash"],
    compaction: { reserveTokens: 9000 },
    packages: ["npm:kit@1.0.0", { source: "git:example.com/ada/tools", skills: [] }],
    myExtension: { colour: "teal" },
  });
  const models = await ModelRuntime.create({ modelsPath: at("models.json"), authPath: at("auth.json") });
  expect(models.getModel("shop", "wren-1")).toMatchObject({ contextWindow: 32_000, compat: { supportsStore: false } });
  expect((await models.getAuth("shop"))?.auth.apiKey).toBe("$sample-key");
  expect(readStoredCredential("anthropic", at("auth.json"))).toMatchObject({ type: "oauth", refresh: "r" });
  const trust = new ProjectTrustStore(agentDir);
  expect(["shop/src", "shop/vendor", "else"].map((path) => trust.get(`/home/ada/${path}`))).toEqual([
    true,
    false,
    null,
  ]);
  const keys = new KeybindingsManager(KEYBINDINGS);
  expect([loadKeyFile(keys, agentDir), keys.getKeys("app.clipboard.pasteImage")]).toEqual([[], ["ctrl+v", "alt+v"]]);
  expect((await run("mcp", "list")).stdout).toContain("stock: disabled");
});

test("a session of the first release, with tools, a compaction, a branch and labels, goes on where it was", async () => {
  const w = await world(["Still two."]);
  const stored = w.read(join(STORED, "session-released.jsonl")).replaceAll("/home/ada/shop", w.cwd);
  w.write("old.jsonl", stored);
  const session = SessionManager.open(w.path("old.jsonl"));
  const entries = session.getEntries();
  expect([entries.length, session.getSessionName(), session.takeWarnings()]).toEqual([37, "old one", []]);
  expect(entries.flatMap(({ id }) => session.getLabel(id) ?? [])).toEqual(["good", "left"]);
  expect(await w.run("--session", "old.jsonl", "-p", "And now?")).toMatchObject({ code: 0, stdout: "Still two.\n" });
  const [{ text, body }] = w.requests;
  expect(text).toMatch(/after compaction.*"name":"read".*"two".*And now/);
  expect(body.messages.filter(({ role }) => role === "tool")).toHaveLength(1);
  expect(w.read("old.jsonl").startsWith(stored)).toBe(true);
});

test("a session that ends with a stand-in goes on with its own model and level", async () => {
  const w = await world(["ok"]);
  const session = SessionManager.create(w.cwd, w.path("sessions"));
  session.appendMessage({ role: "user", content: "go", timestamp: 0 });
  session.appendModelChange("mock", "heron-2");
  session.appendCustomEntry("pinion.stand-in", JSON.parse(w.read(join(STORED, "stand-in-marker-1.json"))));
  session.appendThinkingLevelChange("low");
  await session.flush();
  session.close();
  await w.run("--session", session.getSessionFile() as string, "-p", "again");
  expect(w.requests.map(({ body }) => [body.model, body.reasoning_effort])).toEqual([["wren-1", "high"]]);
});

test("package receipts tell an edited package from an untouched one", { timeout: 90_000 }, async () => {
  const { at, agentFile, path, run, cwd } = await withSamples();
  const restore = () => cpSync(join(STORED, "kit"), at("npm/node_modules/kit"), { recursive: true });
  cpSync(join(STORED, "kit"), path("package"), { recursive: true });
  execFileSync("tar", ["-czf", "kit.tgz", "package"], { cwd });
  const install = () => run("install", `npm:kit@file:${path("kit.tgz")}`);
  restore();
  agentFile("npm/node_modules/kit/prompts/p.md", "Edited.");
  expect((await install()).stderr).toContain("local changes");
  restore();
  expect((await install()).code).toBe(0);
  agentFile("npm/.pinion-receipts.json", { version: 2 });
  expect((await install()).stderr).toContain("A later Pinion");
});

test.each(["server", "server-v2"])("a session in %s keeps its name, state, tools and idempotency keys", async (dir) => {
  const w = await world(["Still twelve."]);
  const names = readdirSync(join(STORED, dir));
  for (const name of names) {
    const text = w.read(join(STORED, dir, name)).replaceAll("/home/ada/shop", w.cwd);
    w.write(join(serverFolderOf(w.cwd, w.agentDir), name), text);
  }
  const id = basename(names[0], ".json");
  const server = await serve(w);
  expect((await server.json("/v1/sessions")).sessions).toMatchObject([
    { id, name: "stock", firstMessage: "How many?" },
  ]);
  expect((await server.command(id, { type: "get_state" })).data.steeringMode).toBe("all");
  const repeat = { body: { message: "How many?" }, headers: { "idempotency-key": "first" } };
  expect([(await server.json(`/v1/sessions/${id}/runs`, repeat)).text, w.requests]).toEqual(["Twelve.", []]);
  await server.run(id, "And now?");
  expect(w.requests[0].text).toMatch(/"count".*Twelve\./);
});

test("a session in server-v3 keeps its set-up and its encrypted key", async () => {
  const w = await world(["Still twelve."]);
  const names = readdirSync(join(STORED, "server-v3"));
  for (const name of names) {
    const text = w.read(join(STORED, "server-v3", name)).replaceAll("/home/ada/shop", w.cwd);
    w.write(join(serverFolderOf(w.cwd, w.agentDir), name), text);
  }
  w.env.PINION_SECRET = "0123456789abcdef0123456789abcdef";
  const id = basename(names[0], ".json");
  const server = await serve(w);
  expect(await server.json(`/v1/sessions/${id}`)).toMatchObject({
    tools: ["read"],
    permissions: { deny: ["read(.env)"] },
    budget: 5,
    metadata: { shop: 7 },
    lastResult: { text: "Twelve." },
  });
  await server.run(id, "And now?");
  const [{ headers, text }] = w.requests;
  expect([headers.authorization, text]).toEqual(["Bearer sample-key", expect.stringContaining("Count twice.")]);
});
