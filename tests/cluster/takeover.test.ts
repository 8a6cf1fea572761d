import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { COUNT, expectToMatchSchema } from "../rpc/support.ts";
import { toolCall } from "../support/chat-server.ts";
import { eventually } from "../support/cli.ts";
import { sandboxProblem } from "../support/sandbox.ts";
import { settled, streamedText } from "../support/server.ts";
import { cluster, conversation, describeCluster, heldByFirst, ofType, prompt, toldIn } from "./support.ts";

const HOUR_MS = 3_600_000;
const HALF = { text: "Half", hang: true };
const bash = (command: string) => ({ name: "bash", arguments: { command } });
const read = ({ cwd }, name: string) => (existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), "utf8") : "");
const outline = (events) => events.map(({ type }) => type).filter((type) => !/^message_|_update$/.test(type));
const approve = ({ id }, confirmed = true) => ({ type: "extension_ui_response", id, confirmed });
const isDialog = ofType("extension_ui_request");

describeCluster("a node is killed", () => {
  test.each([
    ["nothing", { type: "get_state" }, ["heron-2:low", "wren-1:medium"]],
    ["a model", { type: "set_model", provider: "mock", modelId: "lark-3" }, ["lark-3:medium", "lark-3:medium"]],
    ["a level", { type: "set_thinking_level", level: "high" }, ["heron-2:high", "wren-1:high"]],
  ])("in a fallback, after the user chose %s: that run and the next have the right model", async (_, choice, sent) => {
    const c = await cluster([{ status: 503 }, HALF, "Done", "Again"]);
    const models = [...c.provider.models, { ...c.provider.models[0], id: "lark-3" }];
    c.agentFile("models.json", { providers: { mock: { ...c.provider, models } } });
    c.settings({ retry: { maxRetries: 0 }, fallbackModels: ["heron:low"] });
    const { first, second, id } = await heldByFirst(c);
    const running = second.run(id, "go");
    await c.received(2);
    await second.command(id, choice);
    await first.stop();
    await running;
    await second.run(id, "again");
    expect(c.requests.slice(2).map(({ body }) => `${body.model}:${body.reasoning_effort}`)).toEqual(sent);
  });

  test.each([
    ["nothing", { type: "get_state" }, ["heron-2", "wren-1"]],
    ["a model", { type: "set_model", provider: "mock", modelId: "lark-3" }, ["lark-3", "lark-3"]],
  ])("in an attempt, after the user chose %s: that run and the next have the right model", async (_, choice, sent) => {
    const c = await cluster([HALF, "Done", "Again"]);
    const models = [...c.provider.models, { ...c.provider.models[0], id: "lark-3" }];
    c.agentFile("models.json", { providers: { mock: { ...c.provider, models } } });
    const { first, second, id } = await heldByFirst(c);
    const running = second.run(id, "go", { verify: "true", attemptModels: ["heron"] });
    await c.received(1);
    await second.command(id, choice);
    await first.stop();
    await running;
    await second.run(id, "again");
    expect(c.requests.slice(1).map(({ body }) => body.model)).toEqual(sent);
  });

  test("during a model request: the half answer is withdrawn, and the request is sent again", async () => {
    const c = await cluster([HALF, "Whole"]);
    const { first, second, id, watch } = await heldByFirst(c);
    const running = second.run(id, "go");
    await eventually(() => streamedText(watch.events));
    await first.stop();
    expect(await running).toMatchObject({ status: "completed", text: "Whole", turns: 1 });
    expect(c.requests[1].text).toBe(c.requests[0].text);

    await watch.until(settled);
    const { events } = watch;
    const withdrawnAt = events.findIndex(ofType("message_withdrawn"));
    expect([streamedText(events.slice(0, withdrawnAt)), streamedText(events.slice(withdrawnAt))]).toEqual([
      "Half",
      "Whole",
    ]);
    expect(outline(events)).toEqual(["agent_start", "turn_start", "turn_end", "agent_end", "agent_settled"]);
    expect(events.map(({ eventId }) => eventId - events[0].eventId)).toEqual([...events.keys()]);
    for (const { eventId: _, ...event } of events) expectToMatchSchema(event);
    expect(await conversation(second, id)).toEqual(["user: go", "assistant: Whole"]);
    expect(await second.metric("pinion_takeovers_total")).toBe(1);
  });

  test("after a change: the run keeps its id and its changes, which lie with the workspace and out of its reach", async () => {
    const c = await cluster([
      { toolCalls: [bash("touch one")] },
      HALF,
      { toolCalls: [bash("ls .pinion-changes > two")] },
      "Done",
    ]);
    const { first, second, id, watch } = await heldByFirst(c);
    const running = second.run(id, "go");
    await eventually(() => streamedText(watch.events));
    await first.stop();
    const journal = read(c, `.pinion-changes/session-${id}/journal.jsonl`);
    const { runId, changes } = await running;
    expect([changes.map(({ path }) => path), journal]).toEqual([["one", "two"], expect.stringContaining(runId)]);
    if (!sandboxProblem) expect(read(c, "two")).toBe("");
    expect((await second.command(id, { type: "undo" })).data).toMatchObject({ runIds: [runId], warnings: [] });
    expect(existsSync(join(c.cwd, "one"))).toBe(false);
  });

  test.each([[[]], [["--no-sandbox"]]])(
    "during a batch of tools %j: none runs again, the unfinished one is reported, and its processes end",
    async (flags) => {
      // The lock is free again when every process of the command has ended.
      const slow = "exec 9>lock; flock 9; echo x >> slow; setsid sleep 600 & sleep 600";
      const c = await cluster([{ toolCalls: [bash("echo x >> quick; echo finished"), bash(slow)] }, "Done"], flags);
      const { first, second, id, watch } = await heldByFirst(c);
      await second.command(id, prompt("go"));
      await watch.until(ofType("tool_execution_end"));
      await eventually(() => read(c, "slow"));
      await first.stop();
      expect((await watch.until(settled)).result).toMatchObject({ text: "Done", turns: 2 });
      expect(toldIn(c.requests[1])).toEqual(["go", "finished\n", expect.stringMatching("interrupted")]);
      expect([read(c, "slow"), read(c, "quick")]).toEqual(["x\n", "x\n"]);
      expect(outline(watch.events).join(" ")).toBe(
        "agent_start turn_start tool_execution_start tool_execution_end tool_execution_start tool_execution_end " +
          "turn_end turn_start turn_end agent_end agent_settled",
      );
      expect(await conversation(second, id)).toHaveLength(5);
      expect((await c.shell("flock -w 20 lock true")).code).toBe(0);
    },
  );

  test("during a command that keeps starting processes: none is left", async () => {
    const busy = "exec 9>lock; flock 9; for n in $(seq 500); do (sleep 600 & sleep 0.001); echo x > begun; done";
    const c = await cluster([toolCall("bash", { command: busy })], ["--no-sandbox"]);
    const node = await c.node();
    await node.command(await node.create(), prompt("go"));
    await eventually(() => existsSync(join(c.cwd, "begun")));
    await node.stop();
    expect((await c.shell("flock -w 20 lock true")).code).toBe(0);
  });

  test("with an approval open: it keeps its id, an earlier one is not asked again, and each tool runs once", async () => {
    const same = bash("echo x >> ran");
    const c = await cluster([{ toolCalls: [same, same, same] }, "Done"], ["--ask", "bash"]);
    const { first, second, id, watch } = await heldByFirst(c);
    const dialog = (nth: number) => eventually(() => watch.events.filter(isDialog)[nth]);
    await second.command(id, prompt("go"));
    await second.command(id, approve(await dialog(0)));
    const open = await dialog(1);
    await first.stop();
    const late = await second.watch(id);
    expect((await late.until(isDialog)).id).toBe(open.id);
    expect((await second.command(id, approve(open))).data).toEqual({ open: true });
    await second.command(id, approve(await dialog(2), false));
    expect((await watch.until(settled)).result.text).toBe("Done");
    expect([read(c, "ran"), watch.events.filter(isDialog).length]).toEqual(["x\nx\n", 3]);
    expect(toldIn(c.requests[1])[3]).toContain("did not approve");
  });

  test("with a client's tool call open: it keeps its id, and its answer reaches the model", async () => {
    const c = await cluster([toolCall("count"), "Done"]);
    const { first, second, id, watch } = await heldByFirst(c);
    await second.command(id, { type: "register_tools", tools: [COUNT] });
    await second.command(id, prompt("go"));
    const call = await watch.until(ofType("tool_request"));
    await first.stop();
    const late = await second.watch(id, { snapshot: true });
    expect((await late.until(ofType("tool_request"))).id).toBe(call.id);
    expect(late.events[0]).toMatchObject({ state: { isStreaming: true }, runningTools: [{ toolName: "count" }] });
    await second.command(id, { type: "tool_response", id: call.id, content: "7" });
    await watch.until(settled);
    expect(toldIn(c.requests[1])).toEqual(["go", "7"]);
    expect(watch.events.filter(({ type }) => /^tool_(request|cancel)/.test(type))).toHaveLength(1);
  });

  test("with messages queued: each is delivered once, in its place", async () => {
    const c = await cluster([HALF, "Steered", "Followed"]);
    const { first, second, id, watch } = await heldByFirst(c);
    await first.command(id, prompt("go"));
    await c.received();
    await first.command(id, { type: "follow_up", message: "later" });
    await first.command(id, { type: "steer", message: "now" });
    await first.command(id, { type: "bash", command: "echo aside" });
    await first.stop();
    expect((await watch.until(settled)).result.text).toBe("Followed");
    expect(c.requests.slice(1).map(toldIn)).toEqual([
      ["go", "now"],
      ["go", "now", "later"],
    ]);
    expect((await second.command(id, { type: "get_messages" })).data.messages.at(-1).output).toBe("aside\n");
  });

  test.each([
    ["turns", { maxTurns: 2 }],
    ["cost", { maxCost: 0.0005 }],
  ])("and the limit on %s counts what it had spent", async (limit, terms) => {
    const step = toolCall("bash", { command: "true" });
    const c = await cluster([step, HALF, step, "Too far"]);
    const { first, second, id } = await heldByFirst(c);
    const running = second.run(id, "go", terms);
    await c.received(2);
    await first.stop();
    expect(await running).toMatchObject({ status: "limit", limit, turns: 2, usage: { output: 20 } });
  });

  test("and time that passes with no node counts against the run's limit", async () => {
    const c = await cluster([HALF, "Too late"]);
    const first = await c.node();
    const id = await first.create();
    const after = (await first.request(`/v1/sessions/${id}/events`)).headers.get("pinion-event-id");
    await first.command(id, prompt("go", { maxTimeMs: HOUR_MS }));
    await c.received();
    await first.stop();
    const later = c.write("later.cjs", `const { now } = Date; Date.now = () => now() + ${HOUR_MS};`);
    c.env.NODE_OPTIONS = `--require ${later}`;
    const watch = await (await c.node()).watch(id, { after });
    expect((await watch.until(settled)).result).toMatchObject({ status: "limit", limit: "time" });
    expect(c.requests).toHaveLength(1);
  });

  test("and the run keeps its output schema and what an extension made of its prompt", async () => {
    const extension = `export default (pi) => pi.on("before_agent_start", () => ({ systemPrompt: "Be brief." }));`;
    const replies = [HALF, toolCall("submit_result", { total: 3 })];
    const c = await cluster(replies, (w) => ["-e", w.agentFile("brief.js", extension)]);
    const { first, second, id } = await heldByFirst(c);
    const running = second.run(id, "go", { outputSchema: { type: "object", required: ["total"] } });
    await c.received();
    await first.stop();
    expect(await running).toMatchObject({ status: "completed", output: { total: 3 } });
    expect(c.requests[1].text).toBe(c.requests[0].text);
    expect(c.requests[1].text).toContain("Be brief.");
  });

  test("while a session is idle: no other node opens it before it is wanted", async () => {
    const c = await cluster(["Hello"]);
    const { first, second, id } = await heldByFirst(c);
    await first.stop();
    await eventually(async () => (await second.metric("pinion_cluster_nodes")) === 1);
    expect([await second.metric("pinion_queue_held"), await second.metric("pinion_queue_waiting")]).toEqual([0, 0]);
    expect(await c.sql("SELECT status FROM pinion_dbos.workflow_status WHERE completed_at > 0")).toEqual([
      { status: "CANCELLED" },
    ]);
    expect((await second.run(id, "go")).text).toBe("Hello");
  });

  test("during the user's shell command: it is not run again, and its sender is told", async () => {
    const c = await cluster();
    const { first, second, id } = await heldByFirst(c);
    const running = second.command(id, { id: "mine", type: "bash", command: "echo x >> ran; sleep 600" });
    await eventually(() => read(c, "ran"));
    await first.stop();
    expect(await running).toMatchObject({ id: "mine", success: false, error: expect.stringMatching("not done again") });
    expect(read(c, "ran")).toBe("x\n");
  });

  test("during an extension's command: it is not run again, and its dialog is closed", async () => {
    const extension = `export default (pi) => pi.registerCommand("ask", { handler: (_, { ui }) => ui.confirm("Sure?", "") });`;
    const c = await cluster([], (w) => ["-e", w.agentFile("ask.js", extension)]);
    const { first, second, id, watch } = await heldByFirst(c);
    const asking = second.command(id, prompt("/ask"));
    const dialog = await watch.until(isDialog);
    await first.stop();
    expect((await watch.until(ofType("extension_ui_closed"))).id).toBe(dialog.id);
    expect(await asking).toMatchObject({ success: false, error: expect.stringMatching("not done again") });
    expect((await watch.until(({ method }) => method === "notify")).message).toMatch("question was closed");
  });

  test.each(["input", "before_agent_start", "tool_call"])(
    "with a dialog of the hook %s open: it keeps its id, and its answer reaches the hook",
    async (hook) => {
      const extension = `import { appendFileSync } from "node:fs";
        export default (pi) => pi.on("${hook}", async (_, { ui }) => void appendFileSync("heard", await ui.input("Name?")));`;
      const replies = [toolCall("bash", { command: "echo x >> ran" }), "Done"];
      const c = await cluster(replies, (w) => ["-e", w.agentFile("hook.js", extension)]);
      const { first, second, id, watch } = await heldByFirst(c);
      const running = second.run(id, "go");
      const dialog = await watch.until(isDialog);
      await first.stop();
      await eventually(async () => (await second.metric("pinion_sessions_in_memory")) === 1);
      const answer = { type: "extension_ui_response", id: dialog.id, value: "Ada" };
      expect((await second.command(id, answer)).data).toEqual({ open: true });
      expect((await running).text).toBe("Done");
      await watch.until(settled);
      expect([read(c, "heard"), read(c, "ran"), watch.events.filter(isDialog).length]).toEqual(["Ada", "x\n", 1]);
    },
  );

  test("with dialogs open inside tools: none runs again, a choice reaches the model, and typed text never does", async () => {
    const extension = `import { appendFileSync } from "node:fs";
      const tool = (name, ask) => ({
        name, label: name, description: name, parameters: { type: "object" },
        execute: async (_id, _args, _signal, _update, { ui }) => (appendFileSync("ran", "x"), await ask(ui), { content: [] }),
      });
      export default (pi) => {
        pi.registerTool(tool("pick", async (ui) => (await ui.confirm("Ready?", "")) && ui.select("Which?", ["red", "blue"])));
        pi.registerTool(tool("login", async (ui) => (await ui.input("Password?")) && ui.input("Again?")));
      };`;
    const toolCalls = ["pick", "login"].map((name) => ({ name, arguments: {} }));
    const c = await cluster([{ toolCalls }, "Done"], (w) => ["-e", w.agentFile("tools.js", extension)]);
    const { first, second, id, watch } = await heldByFirst(c);
    const dialog = (wanted: string) => watch.until(({ title }) => title === wanted);
    const reply = ({ id: dialogId }, value: string) =>
      second.command(id, { type: "extension_ui_response", id: dialogId, value });
    const running = second.run(id, "go");
    await second.command(id, approve(await dialog("Ready?")));
    await reply(await dialog("Password?"), "secret");
    const [choice, typed] = [await dialog("Which?"), await dialog("Again?")];
    await first.stop();
    await watch.until(ofType("tool_execution_end"));
    expect((await reply(choice, "blue")).data).toEqual({ open: true });
    expect((await running).text).toBe("Done");
    await watch.until((event) => event.type === "extension_ui_closed" && event.id === typed.id);
    expect(toldIn(c.requests[1])[1]).toMatch(/interrupted.*"Ready\?".*"yes".*"Which\?".*"blue"/s);
    expect([read(c, "ran"), c.requests[1].text.includes("secret")]).toEqual(["xx", false]);
  });
});
