import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { toJson } from "../../src/base/json/json.ts";
import { createHeader } from "../../src/history/header.ts";
import { MemoryStore } from "../../src/history/memory-store.ts";
import {
  createAgentSessionFromServices,
  createAgentSessionRuntime,
  createAgentSessionServices,
  SessionManager,
  SettingsManager,
} from "../../src/index.ts";
import { LiveSession } from "../../src/server/host/live-session.ts";
import { openRequestsOf } from "../../src/server/host/session-checkpointer.ts";
import { COUNT } from "../rpc/support.ts";
import { scratch } from "../support/scratch.ts";
import { scriptedRuntime } from "../support/sdk.ts";

const call = (name: string, id: string) => ({ id, name, arguments: { label: id } });
const REPLIES = [
  { text: "Working", toolCalls: [call("work", "a"), call("guarded", "b"), call("guarded", "c"), call("count", "d")] },
  { toolCalls: [call("work", "e")] },
  { text: "First answer" },
  { text: "Last answer" },
];

/** Takes a turn of the event loop at every hook, so that there is a moment between any two steps of the run. */
const slowExtension = (pi) => {
  const events = "agent_start turn_start message_start message_end tool_call tool_result tool_execution_end turn_end";
  for (const name of [...events.split(" "), "before_agent_start", "agent_end"]) pi.on(name, () => nextTurn());
};

/** Runs a session to its end from one moment, as its client and host, and returns every later moment. */
async function runFrom(files, extensionFactories, from) {
  const { entries, record, checkpoint, events, ran } = JSON.parse(from);
  const replyTo = ({ messages }) => REPLIES[messages.filter(({ role }) => role === "assistant").length];
  const { modelRuntime, model } = scriptedRuntime(Array(10).fill(replyTo));
  const store = Object.assign(new MemoryStore(createHeader(files.cwd), entries), { flush: () => nextTurn() });
  const tool = (name) => ({
    name,
    label: name,
    description: name,
    parameters: { type: "object" },
    execute: (id) => nextTurn({ content: [{ type: "text", text: `ran ${ran.push(id) && id}` }] }),
  });
  const runtime = await createAgentSessionRuntime(
    async ({ sessionManager }) => {
      const settings = { settingsManager: SettingsManager.inMemory(), resourceLoaderOptions: { extensionFactories } };
      const services = await createAgentSessionServices({ ...files, modelRuntime, ...settings });
      const tools = { customTools: [tool("work"), tool("guarded")], ask: ["guarded"] };
      return { ...(await createAgentSessionFromServices({ services, sessionManager, model, ...tools })), services };
    },
    { ...files, sessionManager: SessionManager.fromStore(store) },
  );

  const answer = async ({ type, id }) => {
    await nextTurn().then(() => nextTurn());
    if (type === "tool_request") await live.command({ type: "tool_response", id, content: "counted" });
    else await live.command({ type: "extension_ui_response", id, confirmed: true });
  };
  const append = (json) => {
    const event = events[events.push(JSON.parse(json)) - 1];
    if (/_request$/.test(event.type)) answer(event);
  };
  const live = new LiveSession(runtime, record, {
    events: { append, lastId: 0 },
    save: async () => {},
    assertCanRun() {},
    onSettled() {},
    warn: (message) => expect.fail(message),
    durability: { inherited: checkpoint, secure: () => nextTurn() },
  });
  if (checkpoint) openRequestsOf(checkpoint).forEach(answer);
  else {
    await live.command({ type: "register_tools", tools: [COUNT] });
    await live.command({ type: "follow_up", message: "later" });
    await live.command({ type: "prompt", message: "go" });
  }
  const moments = new Set<string>();
  while (!events.some(({ type }) => type === "agent_settled")) {
    await nextTurn();
    const now = { entries: store.load(), record, checkpoint: live.checkpoint(), events, ran };
    if (now.checkpoint.run) moments.add(toJson(now));
  }
  await live.close();
  return { moments, events, ran, entries: store.load() };
}

test.each([
  ["no extension", []],
  ["an extension that is slow everywhere", [slowExtension]],
])("a run with %s can be taken over at any moment", { timeout: 90_000 }, async (_, extensions) => {
  const { cwd, agentDir } = scratch();
  const start = toJson({ entries: [], record: { version: 2 }, events: [], ran: [] });
  const whole = await runFrom({ cwd, agentDir }, extensions, start);
  expect(whole.ran).toEqual(["a", "b", "c", "e"]);
  expect(whole.moments.size).toBeGreaterThan(12);

  const nameOf = (message) => `${message.role} ${message.toolCallId ?? ""}`;
  const stored = ({ entries }) => entries.flatMap(({ message }) => (message ? nameOf(message) : [])).sort();
  const told = ({ events }) =>
    events
      .filter(({ type }) => /^(message_end|turn_|tool_execution_[se]|tool_request|extension_ui|agent_sett)/.test(type))
      .map(({ type, message, toolCallId }) => `${type} ${message?.role ? nameOf(message) : toolCallId}`)
      .sort();
  for (const moment of whole.moments) {
    const resumed = await runFrom({ cwd, agentDir }, extensions, moment);
    const where = `after ${JSON.parse(moment).events.at(-1)?.type}, with ${JSON.parse(moment).checkpoint.run.milestones}`;
    expect(resumed.events.at(-1).result, where).toMatchObject({ status: "completed", text: "Last answer", turns: 4 });
    expect(stored(resumed), where).toEqual(stored(whole));
    expect(told(resumed), where).toEqual(told(whole));
    for (const { message } of resumed.entries) {
      if (!/^(work|guarded)$/.test(message?.toolName)) continue;
      const runs = resumed.ran.filter((id) => id === message.toolCallId).length;
      expect(message.isError ? [0, 1] : [1], where).toContain(runs);
      expect(message.content[0].text, where).toMatch(message.isError ? "interrupted" : `ran ${message.toolCallId}`);
    }
  }
});
