import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import * as sdk from "../../src/index.ts";
import { world } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";
import { calling, scriptedRuntime, scriptedSession } from "../support/sdk.ts";

async function runtimeWith(replies, persistent = true) {
  const files = scratch();
  const { modelRuntime, model } = scriptedRuntime(replies);
  const factory = async ({ cwd, agentDir, sessionManager }) => {
    const services = await sdk.createAgentSessionServices({ cwd, agentDir, modelRuntime });
    return {
      ...(await sdk.createAgentSessionFromServices({ services, sessionManager, model })),
      services,
      diagnostics: services.diagnostics,
    };
  };
  const sessionManager = persistent
    ? sdk.SessionManager.create(files.cwd, join(files.root, "sessions"))
    : sdk.SessionManager.inMemory(files.cwd);
  const runtime = await sdk.createAgentSessionRuntime(factory, { ...files, sessionManager });
  onTestFinished(() => runtime.dispose());
  return { ...files, runtime, prompts: () => runtime.session.getUserMessagesForForking().map(({ text }) => text) };
}

test.each([true, false])(
  "fork stops short of a message, and the replaced session takes no more (persistent: %s)",
  async (persistent) => {
    const { runtime, prompts } = await runtimeWith(["a", "b"], persistent);
    const old = runtime.session;
    await old.prompt("one");
    await old.prompt("two");
    expect(await runtime.fork(old.getUserMessagesForForking()[1].entryId)).toEqual({
      cancelled: false,
      selectedText: "two",
    });
    expect([prompts(), old.getUserMessagesForForking().length]).toEqual([["one"], 2]);
    await expect(old.prompt("late")).rejects.toThrow("replaced");
  },
);

test("new, switch and import, with a switch to the session in use", async () => {
  const { runtime, prompts, read } = await runtimeWith(["a", "b", "c"]);
  await runtime.session.prompt("one");
  const first = runtime.session.sessionFile;
  await runtime.newSession();
  expect(prompts()).toEqual([]);
  await runtime.switchSession(first);
  await runtime.switchSession(first);
  await runtime.session.prompt("two");
  const before = read(first);
  await runtime.importFromJsonl(first);
  await runtime.session.prompt("three");
  expect([prompts(), read(first), (await runtime.listSessions()).length]).toEqual([["one", "two", "three"], before, 2]);
});

test("a replacement that fails leaves the session working", async () => {
  const { runtime, prompts, write, agentDir } = await runtimeWith(["a", "b"]);
  await runtime.session.prompt("one");
  await expect(runtime.switchSession("gone.jsonl")).rejects.toThrow("no session file");
  write(join(agentDir, "settings.json"), "{");
  await expect(runtime.newSession()).rejects.toThrow("settings.json");
  await runtime.session.prompt("two");
  expect(prompts()).toEqual(["one", "two"]);
});

test("one process serves sessions with different folders and keys", async () => {
  const worlds = await Promise.all(["A", "B"].map(() => world([calling("bash", { command: "pwd" }), "ok"])));
  await Promise.all(
    worlds.map(async ({ cwd, agentDir }, n) => {
      const { session } = await sdk.createAgentSession({ cwd, agentDir });
      await session.modelRuntime.setRuntimeApiKey("mock", `key-${n}`);
      await session.prompt("go");
      session.dispose();
    }),
  );
  for (const [n, { requests, cwd, sessionFiles }] of worlds.entries()) {
    expect([
      requests[1].headers.authorization,
      requests[1].body.messages.at(-1).content,
      sessionFiles().length,
    ]).toEqual([`Bearer key-${n}`, `${cwd}\n`, 1]);
  }
});

test("a disposed session holds no file", async () => {
  const { session } = await scriptedSession(["ok"]);
  await session.prompt("go");
  const open = readdirSync("/dev/fd").length;
  session.dispose();
  expect(readdirSync("/dev/fd").length).toBe(open - 1);
});

test("a session's switches leave the settings, and so other sessions, alone", async () => {
  const settingsManager = sdk.SettingsManager.inMemory();
  const { session } = await scriptedSession([{ error: "busy", failure: { kind: "transient" } }], { settingsManager });
  session.setAutoRetryEnabled(false);
  session.setSteeringMode("all");
  session.setThinkingLevel("high");
  expect((await session.run("go")).error).toBe("busy");
  expect(settingsManager.getSettings()).toEqual({});
});

test("an Agent with no stream function asks the configured model", async () => {
  const w = await world(["answer"]);
  w.settings({ defaultModel: "heron-2" });
  vi.stubEnv("PI_CODING_AGENT_DIR", w.agentDir);
  const agent = new sdk.Agent({ convertToLlm: (all) => all.filter(({ role }) => role === "user") });
  vi.unstubAllEnvs();
  await agent.prompt("go");
  expect([w.requests[0].body.model, sdk.contentText(agent.state.messages.at(-1).content)]).toEqual([
    "heron-2",
    "answer",
  ]);
});

test("what a host has switched holds in each session that replaces the first", async () => {
  const { runtime } = await runtimeWith([]);
  runtime.session.setAutoRetryEnabled(false);
  runtime.session.setAutoCompactionEnabled(false);
  runtime.session.setSteeringMode("all");
  await runtime.newSession();
  runtime.session.setFollowUpMode("all");
  await runtime.newSession();
  const { autoRetryEnabled, autoCompactionEnabled, steeringMode, followUpMode } = runtime.session;
  expect([autoRetryEnabled, autoCompactionEnabled, steeringMode, followUpMode]).toEqual([false, false, "all", "all"]);
});

test("a runtime returns to a session that it left before the first message", async () => {
  const { runtime } = await runtimeWith(["a"]);
  const first = runtime.session.sessionFile;
  await runtime.newSession();
  await runtime.switchSession(first);
  await runtime.session.prompt("one");
  expect(sdk.SessionManager.open(first).buildSessionContext().messages.at(-1).role).toBe("assistant");
});

test("only a stored session needs its folder to exist", async () => {
  const cwd = join(scratch().root, "elsewhere");
  const { session } = await scriptedSession(["a"], { cwd, sessionManager: sdk.SessionManager.inMemory(cwd) });
  expect((await session.run("one")).text).toBe("a");
  await expect(scriptedSession([], { cwd })).rejects.toThrow("does not exist");
});

test("a host's providers that lack the default model give a session with none, and never another", async () => {
  const { cwd, agentDir } = scratch();
  const { session, modelFallbackMessage } = await sdk.createAgentSession({
    cwd,
    agentDir,
    modelRuntime: scriptedRuntime([]).modelRuntime,
    settingsManager: sdk.SettingsManager.inMemory({ defaultProvider: "gone", defaultModel: "one" }),
  });
  onTestFinished(() => session.dispose());
  expect([session.model, modelFallbackMessage]).toEqual([undefined, expect.stringContaining("gone")]);
});
