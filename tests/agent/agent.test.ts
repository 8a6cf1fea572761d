import { expect, test, vi } from "vitest";
import { Agent, contentText, createScriptedModel } from "../../src/index.ts";
import { gate } from "../support/chat-server.ts";

const text = (value: string) => ({ content: [{ type: "text" as const, text: value }], details: {} });
const user = (content: string) => ({ role: "user" as const, content, timestamp: 0 });
const calls = (...args: (object | string)[]) => ({ toolCalls: args.map((one) => ({ name: "probe", arguments: one })) });

function setUp(
  replies,
  { execute = async (_id, args) => text(JSON.stringify(args)), parameters = {}, tool = {}, ...options } = {},
) {
  const { model, stream, requests } = createScriptedModel(replies);
  const tools = [{ name: "probe", label: "Probe", description: "Probes", parameters, execute, ...tool }];
  const agent = new Agent({ streamFn: stream, initialState: { model, tools, systemPrompt: "Be brief." }, ...options });
  const events = [];
  agent.subscribe((event) => void events.push(event));
  const results = () =>
    agent.state.messages.filter(({ role }) => role === "toolResult").map(({ content }) => contentText(content));
  return { agent, requests, events, results };
}

test("a run is turns of a reply and its tools, until a reply asks for nothing", async () => {
  const { agent, events } = setUp([calls({}), "done"]);
  await agent.prompt("go");
  expect(
    events
      .map(({ type }) => type)
      .filter((type) => !type.startsWith("message"))
      .join(" "),
  ).toBe("agent_start turn_start tool_execution_start tool_execution_end turn_end turn_start turn_end agent_end");
  expect(agent.state.messages.map(({ role }) => role)).toEqual([
    "system",
    "user",
    "assistant",
    "toolResult",
    "assistant",
  ]);
});

test("calls run together, and their results keep the order of the calls", async () => {
  const second = gate();
  const execute = async (_id, { n }) => {
    if (n === 1) await second.opened;
    else second.open();
    return text(`result ${n}`);
  };
  const { agent, results } = setUp([calls({ n: 1 }, { n: 2 }), "done"], { execute });
  await agent.prompt("go");
  expect(results()).toEqual(["result 1", "result 2"]);
});

test("a sequential tool's calls do not overlap", async () => {
  const { agent, events } = setUp([calls({}, {}), "done"], { tool: { executionMode: "sequential" } });
  await agent.prompt("go");
  expect(events.flatMap(({ type }) => type.match(/^tool_execution_(.*)/)?.[1] ?? [])).toEqual([
    "start",
    "end",
    "start",
    "end",
  ]);
});

const parameters = {
  type: "object",
  required: ["s"],
  properties: {
    s: { type: "string" },
    toString: { type: "string" },
    n: { type: "integer" },
    b: { type: "boolean" },
    list: { type: "array", items: { type: "number" } },
  },
};

test.each([
  [{ s: 5, n: "42", b: "true", list: '["1.5"]' }, '{"s":"5","n":42,"b":true,"list":[1.5]}'],
  [{ s: "x", n: null }, '{"s":"x"}'],
  [{ s: null }, "s must be string"],
  [{ s: "x", n: "" }, "n must be integer"],
  [{}, "required properties s"],
  ['{"s": "cut', "did not run"],
])("the arguments %j give %j", async (args, outcome) => {
  const { agent, results } = setUp([calls(args), "done"], { parameters });
  await agent.prompt("go");
  expect(results()[0]).toContain(outcome);
});

test.each([
  ["an unknown name", { toolCalls: [{ name: "prob" }] }, {}, 'Did you mean "probe"'],
  ["a cut-off reply", { ...calls({}), stopReason: "length" }, {}, "output limit"],
  ["a guard's refusal", calls({}), { beforeToolCall: () => ({ block: true, reason: "not now" }) }, "not now"],
  [
    "a guard that throws",
    calls({}),
    { beforeToolCall: () => Promise.reject(new Error("broken guard")) },
    "broken guard",
  ],
])("%s keeps the tool from running, and the model is told", async (_, reply, options, reason) => {
  const execute = vi.fn();
  const { agent, results } = setUp([reply, "done"], { ...options, execute });
  await agent.prompt("go");
  expect(results()[0]).toContain(reason);
  expect(execute).not.toHaveBeenCalled();
});

test.each([
  [() => Promise.reject(new Error("boom")), "boom"],
  [async () => "just text", "something other than"],
  [async () => ({ content: [], details: { n: 1n } }), "BigInt"],
])("a tool that misbehaves gives an error result (%#)", async (execute, reason) => {
  const { agent, results } = setUp([calls({}), "done"], { execute });
  await agent.prompt("go");
  expect(results()[0]).toContain(reason);
});

test("the hook after a tool can rewrite its result and end the run", async () => {
  const { agent, results, requests } = setUp([calls({})], {
    afterToolCall: () => ({ ...text("redacted"), terminate: true }),
  });
  await agent.prompt("go");
  expect([results(), requests.length]).toEqual([["redacted"], 1]);
});

test("steering lands after the tools, and a follow-up when the run would end", async () => {
  const execute = async () => {
    agent.followUp(user("later"));
    agent.steer(user("sooner"));
    return text("result");
  };
  const { agent, requests } = setUp([calls({}), "one", "two"], { execute });
  await agent.prompt("go");
  expect(requests.map(({ messages }) => contentText(messages.at(-1).content))).toEqual(["go", "sooner", "later"]);
});

test("an abort ends the run even when a tool ignores it, and every call has a result", async () => {
  const execute = () => new Promise(() => agent.abort());
  const { agent, results, requests } = setUp([calls({}, {})], { execute });
  await agent.prompt("go");
  expect(results()).toEqual([expect.stringContaining("aborted"), expect.stringContaining("did not run")]);
  expect([requests.length, agent.state.isStreaming]).toEqual([1, false]);
});

test("a change of tools is declared to the model at the next turn", async () => {
  const execute = async () => {
    agent.state.tools = [];
    return text("gone");
  };
  const { agent, requests } = setUp([calls({}), "done"], { execute });
  await agent.prompt("go");
  expect(requests.map(({ tools }) => tools.length)).toEqual([1, 0]);
});

test("a subscriber that throws is reported, and costs only itself", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  const { agent } = setUp(["answer"]);
  agent.subscribe(() => Promise.reject(new Error("listener")));
  await agent.prompt("go");
  expect(contentText(agent.state.messages.at(-1).content)).toBe("answer");
  expect(warn.mock.calls[0][0]).toContain("listener");
  warn.mockRestore();
});

test("a converter that throws becomes a failed reply", async () => {
  const { agent } = setUp([], { convertToLlm: () => Promise.reject(new Error("cannot convert")) });
  await agent.prompt("go");
  expect(agent.state.errorMessage).toBe("cannot convert");
});

test("a second prompt during a run is refused", async () => {
  const { agent } = setUp(["one"]);
  const first = agent.prompt("go");
  await expect(agent.prompt("again")).rejects.toThrow("already running");
  await first;
});
