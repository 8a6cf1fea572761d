import { expect, onTestFinished, test } from "vitest";
import { RpcClient, type RpcClientOptions } from "../../src/client.ts";
import { COUNT } from "../rpc/support.ts";
import { type ChatReply, gate, toolCall } from "../support/chat-server.ts";
import { eventually, world } from "../support/cli.ts";

async function started(replies: ChatReply[], options: RpcClientOptions = {}) {
  const w = await world(replies);
  const client = new RpcClient({
    cwd: w.cwd,
    env: { ...w.env, PI_CODING_AGENT_DIR: w.agentDir },
    provider: "mock",
    model: "wren-1",
    ...options,
  });
  onTestFinished(() => client.stop());
  await client.start();
  return { ...w, client };
}

test("a run resolves to its result, however it ended", async () => {
  const { client } = await started([
    toolCall("bash", { command: "true" }),
    "a\u2028b",
    { status: 400, error: "No." },
    "last",
  ]);
  expect(await client.run("go", { maxTurns: 1 })).toMatchObject({ status: "limit" });
  expect(await client.continue()).toMatchObject({ status: "completed", text: "a\u2028b" });
  expect(await client.run("go")).toMatchObject({ status: "failed", text: "" });
  expect((await client.promptAndWait("go")).at(-1).type).toBe("agent_settled");
  await client.waitForIdle();
  expect(await client.request({ type: "get_last_assistant_text" })).toEqual({ text: "last" });
  await expect(client.setModel("mock", "none")).rejects.toMatchObject({ name: "CommandError", command: "set_model" });
});

test("a function's value, or what it throws, reaches the model", async () => {
  const values = ["text", { total: 1 }, { content: [{ type: "text", text: "block" }] }];
  const execute = ({ n }) => values[n] ?? Promise.reject(new Error("Out of range"));
  const calls = [0, 1, 2, 3].map((n) => ({ name: "count", arguments: { n } }));
  const { client, requests } = await started([{ toolCalls: calls }, "ok"], { tools: [{ ...COUNT, execute }] });
  await client.run("go");
  expect(requests[1].body.messages.slice(-4).map((m) => m.content)).toEqual([
    "text",
    '{"total":1}',
    "block",
    "Out of range",
  ]);
});

test("a signal aborts the run and the function that it waits for", async () => {
  const controller = new AbortController();
  let toolSignal: AbortSignal;
  const execute = (_, signal) => {
    toolSignal = signal;
    controller.abort();
    return new Promise(() => {});
  };
  const { client } = await started([toolCall("count")], { tools: [{ ...COUNT, execute }] });
  expect((await client.run("go", { signal: controller.signal })).status).toBe("aborted");
  expect(toolSignal.aborted).toBe(true);
});

test("when the agent dies, every waiting call fails with its stderr, and it can be started again", async () => {
  const { client, received } = await started([{ hang: true }]);
  const waiting = [client.run("go"), client.collectEvents()];
  await received();
  const outcomes = await Promise.allSettled([...waiting, client.bash("kill -9 $PPID")]);
  expect(outcomes.map(({ reason }) => reason.message)).toEqual(Array(3).fill("The agent was ended by SIGKILL."));
  await expect(client.getState()).rejects.toThrow("SIGKILL");
  await client.start();
  expect((await client.getState()).isStreaming).toBe(false);
});

test("an agent that is missing or refuses its flags fails the start", async () => {
  await expect(started([], { command: ["no-such-agent"] })).rejects.toThrow(/could not start.*ENOENT/);
  await expect(started([], { args: ["--bogus"] })).rejects.toThrow(/code 2.*--bogus/s);
  await expect(new RpcClient().getState()).rejects.toThrow("start()");
});

test("a record that the agent could not read is refused before it is sent", async () => {
  const { client } = await started([]);
  const outputSchema = JSON.parse(`${'{"not":'.repeat(300)}{}${"}".repeat(300)}`);
  await expect(client.run("go", { outputSchema })).rejects.toThrow("past the limit");
});

test.each([
  [{ maxCost: Number.NaN }, "maxCost must be a number"],
  [{ outputSchema: { type: "object", parse() {} } }, "outputSchema must be plain JSON"],
])("a run option that JSON would lose is refused: %o", async (options, message) => {
  const { client } = await started([]);
  await expect(client.run("go", options)).rejects.toThrow(message);
});

test("dialogs go to the handler, and are cancelled when it fails or is absent", async () => {
  const sent = [];
  class Loopback extends RpcClient {
    transmit = async (record) => void sent.push(record);
    ask = (id, method) => this.connection.receive({ type: "extension_ui_request", id, method, title: "?" });
  }
  const client = new Loopback();
  client.ask("absent", "confirm");
  client.setDialogHandler(({ method }) => ({ confirm: true, input: "Ada" })[method] ?? Promise.reject(new Error("No")));
  for (const method of ["notify", "confirm", "input", "editor"]) client.ask(method, method);
  await eventually(() => sent.length === 4);
  expect(Object.fromEntries(sent.map(({ id, type: _, ...answer }) => [id, answer]))).toEqual({
    absent: { cancelled: true },
    confirm: { confirmed: true },
    input: { value: "Ada" },
    editor: { cancelled: true },
  });
});

test.each(["before", "just after"])("a signal that aborts %s the call leaves another run alone", async (when) => {
  const held = gate();
  const { client, received } = await started([{ text: "first", until: held.opened }]);
  const first = client.run("go");
  await received();
  const controller = new AbortController();
  if (when === "before") controller.abort();
  const second = client.run("too", { signal: controller.signal });
  controller.abort();
  await expect(second).rejects.toThrow(when === "before" ? "aborted" : "already running");
  await client.getState();
  held.open();
  expect(await first).toMatchObject({ status: "completed", text: "first" });
});

test("a signal leaves a run alone that the client is not waiting for", async () => {
  const { client, received } = await started([{ hang: true }]);
  await client.prompt("go");
  await received();
  const controller = new AbortController();
  const second = client.run("too", { signal: controller.signal });
  controller.abort();
  await expect(second).rejects.toThrow("already running");
  expect((await client.getState()).isStreaming).toBe(true);
});

test("a signal that aborts before the run is accepted ends it", async () => {
  const { client } = await started([{ hang: true }]);
  const controller = new AbortController();
  const run = client.run("go", { signal: controller.signal });
  controller.abort();
  expect((await run).status).toBe("aborted");
});
