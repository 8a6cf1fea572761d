import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { contentText, DefaultResourceLoader, SettingsManager } from "../../src/index.ts";
import { gate } from "../support/chat-server.ts";
import { scratch } from "../support/scratch.ts";
import { calling, scriptedSession } from "../support/sdk.ts";

const write = calling("write", { path: "made", content: "x" });
const text = (value: string) => ({ content: [{ type: "text" as const, text: value }], details: {} });
const outer = {
  name: "outer",
  label: "Outer",
  description: "Writes through another tool",
  parameters: { type: "object" },
  execute: async (_id, _args, _signal, _update, ctx) =>
    (await ctx.executeTool("write", write.toolCalls[0].arguments)).result,
};

async function loaderWith(extension) {
  const { cwd, agentDir } = scratch();
  const resourceLoader = new DefaultResourceLoader({ cwd, agentDir, extensionFactories: [extension] });
  await resourceLoader.reload();
  return resourceLoader;
}

test.each([
  ["the model's call", write],
  ["a nested call", calling("outer")],
])("%s passes extensions, the host's hook and approval, in that order", async (_what, reply) => {
  const heard = [];
  const resourceLoader = await loaderWith((pi) =>
    pi.on("tool_call", ({ toolName }) => void heard.push(`extension ${toolName}`)),
  );
  const onDialog = async () => heard.push("approval write") && false;
  const { session, cwd } = await scriptedSession([reply, "ok"], {
    ask: ["write"],
    onDialog,
    resourceLoader,
    customTools: [outer],
  });
  session.agent.beforeToolCall = async ({ toolCall }) => void heard.push(`host ${toolCall.name}`);
  await session.run("go");
  expect(heard.slice(-3)).toEqual(["extension write", "host write", "approval write"]);
  expect(existsSync(join(cwd, "made"))).toBe(false);
});

test("a host's hooks on results and context join those of extensions", async () => {
  const resourceLoader = await loaderWith((pi) => {
    pi.on("tool_result", ({ content }) => text(`${contentText(content)}, extension`));
    pi.on("context", ({ messages }) => ({ messages: [...messages, { role: "user", content: "A", timestamp: 0 }] }));
  });
  const { session, requests } = await scriptedSession([write, "ok"], { resourceLoader });
  session.agent.afterToolCall = async () => text("host");
  session.agent.transformContext = (messages) => [...messages, { role: "user", content: "B", timestamp: 0 }];
  await session.run("go");
  expect(requests[1].messages.slice(-3).map(({ content }) => contentText(content))).toEqual([
    "host, extension",
    "A",
    "B",
  ]);
});

test.each(["finishTurn", "prepareRequest", "prepareNextTurn", "prepareNextTurnWithContext"])(
  "a host's %s is called, and leaves the turn limit in force",
  async (name) => {
    const { session, requests } = await scriptedSession(Array(5).fill(calling("bash", { command: "true" })));
    session.agent[name] = vi.fn();
    expect(await session.run("go", { maxTurns: 2 })).toMatchObject({ status: "limit", limit: "turns" });
    expect(session.agent[name]).toHaveBeenCalled();
    expect(requests).toHaveLength(2);
  },
);

test("a host's finishTurn can end a run, and can prolong it only within its limits", async () => {
  const { session, requests } = await scriptedSession([write, "1", "2", "3"]);
  session.agent.finishTurn = () => ({ action: "end" });
  expect((await session.run("go")).turns).toBe(1);
  session.agent.finishTurn = () => ({ action: "continue" });
  expect((await session.run("go", { maxTurns: 2 })).status).toBe("limit");
  expect(requests).toHaveLength(3);
});

test("a result is stored once, before anyone hears that its call ended", async () => {
  const { session } = await scriptedSession([write, "ok"]);
  const stored = () =>
    session.sessionManager.getEntries().filter((entry) => entry.message?.role === "toolResult").length;
  const counts = [];
  session.subscribe(({ type }) => type === "tool_execution_end" && counts.push(stored()));
  await session.run("go");
  expect([...counts, stored()]).toEqual([1, 1]);
});

test.each(["steer", "followUp"])("a %s taken back during a compaction is not sent", async (queue) => {
  const summary = gate();
  const settingsManager = SettingsManager.inMemory({ compaction: { keepRecentTokens: 20 } });
  const full = async () => {
    await session[queue]("TAKEN BACK");
    return { text: "word ".repeat(200), usage: { input: 99_000 } };
  };
  const replies = ["old ".repeat(300), full, () => summary.opened.then(() => "SUMMARY"), "never"];
  const { session, requests, events } = await scriptedSession(replies, {
    settingsManager,
    traits: { contextWindow: 100_000 },
  });
  await session.run("a");
  const running = session.run("b");
  await vi.waitUntil(() => events.some(({ type }) => type === "compaction_start"));
  expect(Object.values(session.clearQueue()).flat()).toEqual(["TAKEN BACK"]);
  summary.open();
  expect((await running).status).toBe("completed");
  expect(JSON.stringify(requests)).not.toContain("TAKEN BACK");
});

test("a message that the loop has taken is not handed back as well", async () => {
  const { session, requests } = await scriptedSession([async () => session.followUp("LATE").then(() => "1"), "2"]);
  let handedBack: unknown;
  session.agent.prepareNextTurn = () => {
    handedBack = session.clearQueue();
  };
  await session.run("go");
  expect(handedBack).toEqual({ steering: [], followUp: [] });
  expect([JSON.stringify(requests[1]).includes("LATE"), session.pendingMessageCount]).toEqual([true, 0]);
});

test("one session's state sets the same switches in another", async () => {
  const [one, other] = [await scriptedSession([]), await scriptedSession([])];
  one.session.setSteeringMode("all");
  one.session.setAutoRetryEnabled(false);
  other.session.applyState(JSON.parse(JSON.stringify(one.session.sessionState)));
  expect(other.session).toMatchObject({ steeringMode: "all", autoRetryEnabled: false, autoCompactionEnabled: true });
});

test("a message saved for the next prompt outlasts a prompt that is refused, and is sent once", async () => {
  const { session, requests } = await scriptedSession(["1", "2"]);
  await session.sendCustomMessage({ customType: "note", content: "SAVED", display: false }, { deliverAs: "nextTurn" });
  await expect(session.run("go", { maxTurns: 0 })).rejects.toThrow("maxTurns");
  await session.run("go");
  await session.run("again");
  expect(requests.map((request) => JSON.stringify(request).split("SAVED").length - 1)).toEqual([1, 1]);
});

test("a run that is aborted before its first request leaves steering queued", async () => {
  const { session } = await scriptedSession(["never"]);
  await session.steer("LATER");
  await session.run("go", { signal: AbortSignal.abort() });
  expect(session.getSteeringMessages()).toEqual(["LATER"]);
});
