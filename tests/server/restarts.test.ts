import { appendFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { keyOfRun } from "../../src/server/host/idempotency.ts";
import { findRun, setLastRun } from "../../src/server/host/run-results.ts";
import { CheckpointFile } from "../../src/server/local/checkpoint-file.ts";
import { approval } from "../contract/job-cases.ts";
import { toolCall } from "../support/chat-server.ts";
import { eventually, world } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";
import { serve, settled } from "../support/server.ts";

const SEED = Number(process.env.SEED ?? 19);
const COUNTING = toolCall("bash", { command: "echo x >> count" });
const isDialog = (event) => event.type === "extension_ui_request";
const resultOf = (server, id, runId) =>
  eventually(() => server.json(`/v1/sessions/${id}/runs/${runId}`).then((run) => run.status !== "running" && run));

test.each([
  ["SIGKILL", "failed"],
  ["SIGTERM", "aborted"],
])("after %s a run is reported as interrupted, and goes on with its queue when told to", async (signal, status) => {
  const w = await world([COUNTING, { text: "half", hang: true }, "whole", "last"]);
  const before = await serve(w, "--drain-time", "20ms");
  const id = await before.create();
  const keyed = { body: { message: "go" }, headers: { "idempotency-key": "k" } };
  before.json(`/v1/sessions/${id}/runs`, keyed).catch(() => {});
  await w.received(2);
  await before.command(id, { type: "follow_up", message: "QUEUED" });
  await before.stop(signal);

  const after = await serve(w);
  const stream = await after.watch(id, { snapshot: true });
  const snapshot = await stream.until(({ type }) => type === "snapshot");
  const result = { status, interrupted: true, changes: [{ path: "count" }] };
  expect(snapshot).toMatchObject({ state: { isStreaming: false }, followUp: ["QUEUED"], lastRun: { result } });
  expect(await after.json(`/v1/sessions/${id}/runs`, keyed)).toEqual(snapshot.lastRun.result);
  expect(w.requests).toHaveLength(2);
  await after.command(id, { type: "continue" });
  expect((await stream.until(settled)).result.status).toBe("completed");
  expect(w.requests.at(-1).text.split("QUEUED")).toHaveLength(2);
  await eventually(() => readdirSync(join(dirname(snapshot.state.sessionFile), "checkpoints")).length === 0);
});

test("a keyed prompt that a kill stopped before its run is done anew, unless it may be an extension's command", async () => {
  const w = await world(["Done"]);
  const before = await serve(w);
  const id = await before.create();
  const { sessionFile } = (await before.command(id, { type: "get_state" })).data;
  const { leafId } = (await before.command(id, { type: "get_entries" })).data;
  await before.stop("SIGKILL");
  const keyOf = (message: string) => ({ key: message, request: keyOfRun({ message }, message).hash, leafId });
  const keys = ["go", "/deploy", "overtaken"].map(keyOf);
  writeFileSync(sessionFile.replace(/l$/, ""), JSON.stringify({ version: 3, keys }));

  const after = await serve(w);
  const send = (message: string) =>
    after.request(`/v1/sessions/${id}/runs`, { body: { message }, headers: { "idempotency-key": message } });
  expect((await send("/deploy")).status).toBe(409);
  const result = await (await send("go")).json();
  expect(result.text).toBe("Done");
  expect(await (await send("go")).json()).toEqual(result);
  expect((await send("overtaken")).status).toBe(409);
  expect(w.requests).toHaveLength(1);
});

test("a session whose model a command chose does not move to the server's when its provider is gone", async () => {
  const w = await world();
  const path = join(w.agentDir, "models.json");
  const original = readFileSync(path, "utf8");
  const { providers } = JSON.parse(original);
  writeFileSync(path, JSON.stringify({ providers: { ...providers, other: providers.mock } }));
  const before = await serve(w, "--model", "other/wren-1");
  const [plain, chosen] = [await before.create(), await before.create()];
  await before.command(chosen, { type: "set_model", provider: "other", modelId: "heron-2" });
  for (const id of [plain, chosen]) await before.run(id, "go", { maxTimeMs: 1 });
  await before.stop("SIGKILL");

  writeFileSync(path, original);
  const after = await serve(w, "--model", "mock/wren-1");
  const providerOf = async (id: string) => (await after.command(id, { type: "get_state" })).data.model?.provider;
  expect([await providerOf(plain), await providerOf(chosen)]).toEqual(["mock", undefined]);
});

test("SIGTERM leaves a job's changes and its open approval to the next server", async () => {
  const w = await world([toolCall("write", { path: "made", content: "kept" }), COUNTING, "Done"]);
  const flags = ["--ask", "bash", "--drain-time", "20ms"];
  const before = await serve(w, ...flags);
  const id = await before.create();
  const stream = await before.watch(id);
  const { runId } = await before.run(id, "go", { wait: false, revertOnFailure: true });
  const dialog = await stream.until(isDialog);
  expect(await before.stop("SIGTERM")).toMatchObject({ code: 143, stderr: "" });
  await stream.ended;
  expect(stream.events.at(-1)).toBe(dialog);

  const after = await serve(w, ...flags);
  expect((await after.command(id, approval(dialog))).success).toBe(true);
  const changes = [{ path: "count" }, { path: "made" }];
  expect(await resultOf(after, id, runId)).toMatchObject({ runId, text: "Done", turns: 3, changes });
  expect(readFileSync(join(w.cwd, "made"), "utf8")).toBe("kept");
});

test("a job that a kill stopped in a fallback goes on with it, and the session then has its own model", async () => {
  const w = await world([{ status: 503 }, COUNTING, { hang: true }, "Done", "own"]);
  w.settings({ retry: { maxRetries: 0 }, fallbackModels: ["heron:low"] });
  const before = await serve(w);
  const id = await before.create();
  const { runId } = await before.run(id, "go", { wait: false });
  await w.received(3);
  await before.stop("SIGKILL");

  const after = await serve(w);
  expect(await resultOf(after, id, runId)).toMatchObject({ status: "completed", text: "Done" });
  await after.run(id, "again");
  const sent = w.requests.map(({ body }) => `${body.model}:${body.reasoning_effort}`);
  expect(sent).toEqual(["wren-1:medium", ...Array(3).fill("heron-2:low"), "wren-1:medium"]);
});

test("kills at random moments lose no job and no queued message, and repeat no tool", {
  timeout: 120_000,
}, async () => {
  const STEPS = 8;
  const reply = async ({ body: { messages } }) => {
    await sleep(15);
    const step = messages.filter(({ role }) => role === "tool").length;
    const name = /job-\d+/.exec(JSON.stringify(messages.find(({ role }) => role === "user")))[0];
    return step < STEPS ? toolCall("bash", { command: `echo ${step} >> ${name}` }) : "Done";
  };
  const w = await world(Array(1000).fill(reply));
  const jobs = [];
  const moment = fc.noBias(fc.record({ requests: fc.nat(STEPS), delayMs: fc.nat(60) }));
  for (const { requests, delayMs } of fc.sample(moment, { seed: SEED, numRuns: 8 })) {
    const server = await serve(w, "--no-sandbox");
    const earlier = w.requests.length;
    const [id, name] = [await server.create(), `job-${jobs.length}`];
    await server.command(id, { type: "follow_up", message: "QUEUED" });
    jobs.push({ id, name, ...(await server.run(id, name, { wait: false })) });
    await w.received(earlier + requests);
    await sleep(delayMs);
    expect((await server.stop()).stderr).not.toContain("Session ");
  }
  const server = await serve(w, "--no-sandbox");
  for (const { id, name, runId } of jobs) {
    expect(await resultOf(server, id, runId), name).toMatchObject({ runId, text: "Done", turns: STEPS + 2 });
    const { messages } = (await server.command(id, { type: "get_messages" })).data;
    const withRole = (wanted) => messages.filter(({ role }) => role === wanted);
    expect([withRole("user").length, withRole("toolResult").length], name).toEqual([2, STEPS]);
    const ran = existsSync(join(w.cwd, name)) ? readFileSync(join(w.cwd, name), "utf8").split("\n") : [];
    for (const [step, { isError }] of withRole("toolResult").entries())
      expect(isError ? [0, 1] : [1], name).toContain(ran.filter((line) => line === String(step)).length);
  }
});

test("a checkpoint file gives back the last queue and milestones that were written whole", () => {
  const { cwd } = scratch();
  let files = 0;
  const change = fc.record({ add: fc.nat(3), drop: fc.nat(4), size: fc.constantFrom(1, 1, 1, 200_000) });
  const property = fc.property(fc.array(change, { minLength: 1 }), (changes) => {
    const path = join(cwd, String(files++));
    const file = new CheckpointFile(path);
    let queued = [];
    let run: object | undefined;
    for (const [step, { add, drop, size }] of changes.entries()) {
      const added = Array.from({ length: add }, (_, at) => ({ message: { content: `${step}.${at}`.padEnd(size) } }));
      queued = [...queued.filter((_, at) => at !== drop), ...added];
      run = add === 0 ? undefined : { milestones: queued.map(({ message }) => message.content.trim()) };
      file.write({ version: 1, run, queued, dialogs: [], toolCalls: [], unsaved: { runs: [], keys: [] } });
    }
    appendFileSync(path, '{"version":1,"queu');
    const stored = new CheckpointFile(path).read();
    expect([stored?.queued ?? [], stored?.run]).toEqual([queued, run]);
  });
  fc.assert(property, { seed: SEED, numRuns: 30 });
});

test.each([1, 2])("a checkpoint of version %i opens", (version) => {
  const path = join(import.meta.dirname, `../fixtures/stored/server-checkpoint-${version}.jsonl`);
  const stored = new CheckpointFile(path).read();
  expect(stored?.run?.milestones).toEqual(["agent_start", "turn_start", "replied", "tool_execution_start call_1_0"]);
  expect(stored).toMatchObject({ run: { isJob: true }, queued: [{ delivery: "followUp" }], dialogs: [{}] });
});

test.each([
  [10, 100],
  [100_000, 5],
  [600_000, 1],
])("of results with %i characters, %i stay readable beside the last", (size, kept) => {
  const record = { version: 3 };
  for (let at = 0; at <= kept + 3; at++) setLastRun(record, { result: { runId: `${at}`, text: "x".repeat(size) } });
  expect(findRun(record, undefined, "3").text).toHaveLength(size);
  expect(() => findRun(record, undefined, "2")).toThrow("no longer keeps");
});
