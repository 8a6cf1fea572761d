import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { toolCall } from "../support/chat-server.ts";
import { eventually, jsonLines, world } from "../support/cli.ts";
import { lines, RPC, rpc } from "./support.ts";

const prompt = (message: string) => ({ type: "prompt", message });

test("commands sent in one write take effect in order, and closing stdin lets them finish", async () => {
  const r = await rpc(["ok"]);
  r.send(
    { type: "new_session" },
    { type: "set_model", provider: "mock", modelId: "heron-2" },
    { type: "bash", command: "sleep 0.4; echo $((6*7))x" },
    prompt("go"),
  );
  r.child.stdin.end();
  expect((await r.done).code).toBe(0);
  expect(r.requests[0].body.model).toBe("heron-2");
  expect(r.requests[0].text).toContain("42x");
  expect(r.records().at(-1).result).toMatchObject({ status: "completed", text: "ok" });
});

test("an abort ends the runs sent before it, and not the one after it", async () => {
  const r = await rpc(["ok"]);
  r.send({ type: "new_session" }, prompt("a"), prompt("b"), { type: "abort" }, prompt("c"));
  r.child.stdin.end();
  await r.done;
  const statuses = r.records().flatMap((record) => record.result?.status ?? []);
  expect(statuses).toEqual(["aborted", "aborted", "completed"]);
  expect(r.requests).toHaveLength(1);
});

test("a prompt that is aborted in an extension's dialog does not get the next one refused", async () => {
  const source = `export default (pi) => {
    pi.on("input", async ({ text }, { ui }) => void (text === "a" && (await ui.confirm("Send?", text))));
    pi.on("agent_end", () => new Promise((done) => setTimeout(done, 50)));
  };`;
  const r = await rpc(["ok"], "-e", (await world([])).agentFile("ask.js", source));
  r.send(prompt("a"));
  await r.next("extension_ui_request");
  r.send({ type: "abort" }, prompt("b"));
  r.child.stdin.end();
  await r.done;
  expect(r.records().flatMap((record) => record.result?.status ?? [])).toEqual(["aborted", "completed"]);
});

test("a long bash command holds up neither reads nor aborts", async () => {
  const r = await rpc();
  r.send({ id: "slow", type: "bash", command: "sleep 600" }, prompt("waits"), {
    id: "waiting",
    type: "bash",
    command: "touch ran",
  });
  expect((await r.data("get_state")).isStreaming).toBe(false);
  await r.data("abort");
  expect((await r.next("agent_settled")).aborted).toBe(true);
  await r.data("abort_bash");
  for (const id of ["slow", "waiting"]) expect((await r.response(id)).data.cancelled).toBe(true);
  expect(existsSync(r.path("ran"))).toBe(false);
});

test("a compaction can be watched and aborted", async () => {
  const r = await rpc(["a", "b", { hang: true }]);
  for (const word of ["one ", "two "]) await r.run(word.repeat(200));
  r.send({ id: "c", type: "compact" });
  await r.received(3);
  expect((await r.data("get_state")).isCompacting).toBe(true);
  await r.data("abort");
  expect((await r.response("c")).success).toBe(false);
});

test("a signal aborts the run, refuses what waits, and sets the exit code", async () => {
  const r = await rpc([toolCall("bash", { command: "touch started; sleep 600" })]);
  r.send(prompt("go"), { type: "bash", command: "sleep 600" }, { id: "late", type: "new_session" });
  await r.data("get_state");
  await eventually(() => existsSync(r.path("started")));
  r.child.kill("SIGTERM");
  expect((await r.done).code).toBe(143);
  expect((await r.next("agent_settled")).aborted).toBe(true);
  expect((await r.response("late")).error).toMatch(/shutting down/);
});

test("with PINION_STOP_ON_EOF, which commands do not inherit, the end of input aborts the run", async () => {
  const w = await world([toolCall("bash", { command: "env > env.txt" }), { hang: true }]);
  w.env.PINION_STOP_ON_EOF = "1";
  const { child, done } = w.start(...RPC);
  child.stdin.write(lines(prompt("go")));
  await w.received(2);
  child.stdin.end();
  const { code, stdout } = await done;
  expect([code, jsonLines(stdout).at(-1).result.status]).toEqual([0, "aborted"]);
  expect(w.read("env.txt")).not.toContain("PINION_STOP_ON_EOF");
});

test("the process ends quietly when its reader has gone", async () => {
  const r = await rpc();
  r.child.stdout.destroy();
  r.send({ type: "get_state" });
  expect(await r.done).toMatchObject({ code: 0, stderr: "" });
});
