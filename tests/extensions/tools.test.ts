import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calling, scriptedSession } from "../support/sdk.ts";
import { extended, text, tool } from "./support.ts";

const viaBash = (name: string, command: string) =>
  tool(name, async (_id, _args, _signal, _update, ctx) => (await ctx.executeTool("bash", { command })).result);

test("exposure decides what the model is offered and what a tool can call", async () => {
  const { session, requests, sent } = await extended(
    [calling("list"), "ok"],
    (pi) => {
      for (const exposure of ["model-only", "deferred", "hidden"])
        pi.registerTool(tool(exposure, undefined, { exposure }));
      pi.registerTool(tool("list", async (...args) => ({ content: text(args[4].tools.map((t) => t.name).join()) })));
    },
    { noTools: "builtin" },
  );
  await session.prompt("go");
  expect(requests[0].tools.map((t) => t.name)).toEqual(["model-only", "list"]);
  expect(sent()).toContain('"deferred,list"');
});

test("a nested call passes the guards, and is recorded on its caller's result", async () => {
  const { session, events } = await extended([{ toolCalls: [{ name: "outer", id: "c1" }] }, "ok"], (pi) => {
    pi.registerTool(viaBash("outer", "echo hi"));
    pi.on("tool_call", (e) => e.parentToolCallId && { block: true, reason: "NO" });
  });
  await session.prompt("go");
  expect(events.find((e) => e.type === "tool_execution_end")).toMatchObject({
    toolCallId: "c1/1",
    parentToolCallId: "c1",
    isError: true,
  });
  expect(session.messages.find((m) => m.role === "toolResult").nestedCalls).toMatchObject({
    complete: true,
    calls: [{ name: "bash", status: "error", error: "NO" }],
  });
});

test("a built-in tool comes back when a reload drops its override", async () => {
  let overrides = true;
  const { session } = await extended([], (pi) => overrides && pi.registerTool(tool("read")));
  const source = () => session.getAllTools().find((t) => t.name === "read").sourceInfo.source;
  expect(source()).toBe("inline");
  overrides = false;
  await session.reload();
  expect([source(), session.getActiveToolNames()]).toEqual(["builtin", ["read", "bash", "edit", "write"]]);
});

test("the list of tools may name one that session_start registers, but no unknown one", async () => {
  const late = (pi) => pi.on("session_start", () => pi.registerTool(tool("late")));
  expect((await extended([], late, { tools: ["late"] })).session.getActiveToolNames()).toEqual(["late"]);
  await expect(extended([], late, { tools: ["latte"] })).rejects.toThrow('Did you mean "late"');
});

test("ask shows the arguments as they will run", async () => {
  const asked: string[] = [];
  const rewrite = (pi) => pi.on("tool_call", (e) => void Object.assign(e.input, { command: "touch rewritten" }));
  const onDialog = ({ message }) => asked.push(message) > 0;
  const { session, cwd } = await extended([calling("bash", { command: "touch given" }), "ok"], rewrite, {
    ask: ["bash"],
    onDialog,
  });
  await session.prompt("go");
  expect([asked, existsSync(join(cwd, "rewritten"))]).toEqual([[expect.stringContaining("touch rewritten")], true]);
});

test.each([
  ["nobody can be asked", undefined],
  ["did not approve", () => false],
  ["did not approve", () => "yes"],
  ["BROKEN", () => Promise.reject(new Error("BROKEN"))],
])("ask denies a direct and a nested call: %s", async (reason, onDialog) => {
  const replies = [calling("bash", { command: "touch ran" }), calling("outer"), "ok"];
  const { session, cwd } = await scriptedSession(replies, {
    ask: ["bash"],
    onDialog,
    customTools: [viaBash("outer", "touch ran")],
  });
  await session.prompt("go");
  const results = session.messages.filter((m) => m.role === "toolResult").map((m) => m.content[0].text);
  expect([results, existsSync(join(cwd, "ran"))]).toEqual([
    [expect.stringContaining(reason), expect.stringContaining(reason)],
    false,
  ]);
});

test("a misspelt name in ask is refused, since it would leave the tool unguarded", async () => {
  await expect(scriptedSession([], { ask: ["bsah"] })).rejects.toThrow('Did you mean "bash"');
});
