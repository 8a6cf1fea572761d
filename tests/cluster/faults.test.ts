import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { gate, toolCall } from "../support/chat-server.ts";
import { eventually } from "../support/cli.ts";
import { settled, streamedText } from "../support/server.ts";
import {
  cluster,
  conversation,
  databaseLink,
  describeCluster,
  heldByFirst,
  ofType,
  postgres,
  prompt,
  toldIn,
} from "./support.ts";

const isReady = async (node) => (await node.request("/readyz")).status === 200;
const keyed = (node, path: string, body: object) => node.request(path, { body, headers: { "idempotency-key": "k" } });

describeCluster("faults", () => {
  test("a node that is paused is taken over, and when it wakes it starts no tool and writes nothing", async () => {
    const stale = gate();
    const replies = [{ ...toolCall("bash", { command: "touch stale" }), until: stale.opened }, "Taken over", "Again"];
    const c = await cluster(replies, ["--lease-time", "3s"]);
    const { first, second, id, watch } = await heldByFirst(c);
    const running = first.run(id, "go");
    await c.received();
    first.child.kill("SIGSTOP");
    stale.open();
    expect((await watch.until(settled)).result.text).toBe("Taken over");
    const stored = await c.sql("SELECT body FROM pinion.entries ORDER BY position");

    first.child.kill("SIGCONT");
    expect((await running).text).toBe("Taken over");
    await eventually(async () => (await first.metric("pinion_sessions_in_memory")) === 0);
    expect(existsSync(join(c.cwd, "stale"))).toBe(false);
    expect(await c.sql("SELECT body FROM pinion.entries ORDER BY position")).toEqual(stored);
    expect(watch.events.filter(settled)).toHaveLength(1);

    await second.stop();
    expect((await first.run(id, "more")).text).toBe("Again");
  });

  test.each([
    ["fails", 1, {}],
    ["passes", 0, {}],
    ["passes, with protected files", 0, { protect: "second" }],
    ["fails, with attempts left", 1, { attempts: 2 }],
  ])("a node that is cut off and replaced leaves the files alone when its check %s", async (_, exitCode, more) => {
    const write = (path: string) => toolCall("write", { path, content: "new" });
    const c = await cluster([write("first"), "Done", write("second"), "Done too"]);
    c.write(".gitignore", "signal-*");
    c.write("second", "old");
    const has = (name: string) => existsSync(join(c.cwd, name));
    const stalls = `touch signal-begun; until test -e signal-go; do sleep 0.05; done; touch signal-ended; exit ${exitCode}`;
    const checks = {
      verify: `test -e signal-begun || { ${stalls}; }`,
      verifyRounds: 0,
      revertOnFailure: true,
      ...more,
    };
    const link = await databaseLink(c.url);
    const { first, second, id } = await heldByFirst(c, "--database", link.url);
    const running = second.run(id, "go", checks);
    await eventually(() => has("signal-begun"));
    link.cut();
    expect((await running).status).toBe("completed");
    await second.run(id, "more");

    c.write("signal-go", "");
    await eventually(() => has("signal-ended"));
    // No event tells that a node has done nothing, so it gets time to do harm.
    await sleep(1000);
    link.mend();
    await eventually(async () => (await first.metric("pinion_sessions_in_memory")) === 0);
    const files = () => ["first", "second"].map((name) => has(name) && c.read(name));
    expect(files()).toEqual(["new", "new"]);
    expect(await second.command(id, { type: "undo" })).toMatchObject({ success: true });
    expect(files()).toEqual(["new", "old"]);
  });

  test.each([[[]], [["--no-sandbox"]]])(
    "a paused node's command %j ends, and its result is not stored",
    async (flags) => {
      const slow = toolCall("bash", { command: "exec 9>lock; flock 9; touch begun; sleep 600" });
      const c = await cluster([slow, "Taken over"], ["--lease-time", "3s", ...flags]);
      const { first, second, id } = await heldByFirst(c);
      const running = second.run(id, "go");
      await eventually(() => existsSync(join(c.cwd, "begun")));
      first.child.kill("SIGSTOP");
      expect((await running).text).toBe("Taken over");
      expect((await c.shell("flock -w 20 lock true")).code).toBe(0);
      first.child.kill("SIGCONT");
      await eventually(async () => (await first.metric("pinion_sessions_in_memory")) === 0);
      expect((await conversation(first, id)).slice(2)).toEqual([
        expect.stringMatching("interrupted"),
        "assistant: Taken over",
      ]);
    },
  );

  test("PostgreSQL crashes in mid-run: commands get 503, no tool starts unrecorded, and the run then ends", async () => {
    const held = gate();
    const c = await cluster([
      { ...toolCall("bash", { command: "echo x >> ran; cat ran" }), until: held.opened },
      "Done",
    ]);
    const { first, second, id, watch } = await heldByFirst(c);
    const running = second.run(id, "go");
    await c.received();
    onTestFinished(() => postgres.start());
    await postgres.stop();
    held.open();
    for (const node of [first, second]) {
      await eventually(async () => !(await isReady(node)));
      const refused = await node.request(`/v1/sessions/${id}/commands`, { body: { type: "steer", message: "lost" } });
      expect([refused.status, refused.headers.get("retry-after")]).toEqual([503, "1"]);
      expect((await node.request("/v1/sessions", { body: {} })).status).toBe(503);
      expect([(await node.request("/healthz")).status, await node.metric("pinion_database_up")]).toEqual([200, 0]);
    }
    expect(existsSync(join(c.cwd, "ran"))).toBe(false);

    await postgres.start();
    expect(await running).toMatchObject({ status: "completed", text: "Done" });
    expect(toldIn(c.requests.at(-1))).toEqual(["go", "x\n"]);
    await watch.until(settled);
    expect(streamedText(watch.events)).toBe("Done");
    await eventually(async () => (await isReady(first)) && isReady(second));
  });

  test("of two prompts through two nodes, one runs, and the other is refused or queued as it asks", async () => {
    const held = gate();
    const c = await cluster([{ text: "One", until: held.opened }, "Two"]);
    const nodes = await Promise.all([c.node(), c.node()]);
    const id = await nodes[0].create();
    const watch = await nodes[1].watch(id);
    const send = (more) => Promise.all(nodes.map((node) => node.command(id, prompt("go", more))));
    const queued = await send({ streamingBehavior: "followUp" });
    expect(queued.map(({ data }) => data.disposition).sort()).toEqual(["queued", "started"]);
    expect((await send({})).map(({ error }) => error)).toEqual(Array(2).fill(expect.stringMatching("already running")));
    expect((await nodes[0].request(`/v1/sessions/${id}/runs`, { body: { message: "go" } })).status).toBe(409);
    held.open();
    await watch.until(settled);
    expect(await conversation(nodes[0], id)).toEqual(["user: go", "assistant: One", "user: go", "assistant: Two"]);
  });

  test("one Idempotency-Key through two nodes runs once, and both get its answer", async () => {
    const c = await cluster(["Once"]);
    const nodes = await Promise.all([c.node(), c.node()]);
    const path = `/v1/sessions/${await nodes[0].create()}/runs`;
    expect((await keyed(nodes[0], path, { message: "" })).status).toBe(400);
    const responses = await Promise.all([...nodes, ...nodes].map((node) => keyed(node, path, { message: "go" })));
    const answers = await Promise.all(responses.map(async (r) => [r.headers.get("pinion-event-id"), await r.json()]));
    expect(answers).toEqual(Array(4).fill(answers[0]));
    expect([answers[0][1].text, c.requests.length]).toEqual(["Once", 1]);
    expect((await keyed(nodes[1], path, { message: "other" })).status).toBe(422);
  });

  test("a key whose node died in mid-run gets that run's result from another", async () => {
    const c = await cluster([{ hang: true }, "Finished"]);
    const { first, second, id } = await heldByFirst(c);
    const lost = keyed(first, `/v1/sessions/${id}/runs`, { message: "go" }).catch(() => "lost");
    await c.received();
    await first.stop();
    const again = await keyed(second, `/v1/sessions/${id}/runs`, { message: "go" });
    expect([await lost, (await again.json()).text]).toEqual(["lost", "Finished"]);
    expect(await conversation(second, id)).toEqual(["user: go", "assistant: Finished"]);
  });

  test("an event id from one node holds on another, until its events are pruned", async () => {
    const c = await cluster(["One"]);
    const { first, second, id, watch } = await heldByFirst(c);
    await first.run(id, "go");
    await watch.until(settled);
    const after = watch.events[2].eventId;
    const resumed = await first.watch(id, { after });
    await resumed.until(settled);
    expect(resumed.events).toEqual(watch.events.slice(3));

    await c.sql("UPDATE pinion.events SET created = created - interval '11 minutes'");
    await c.sql("UPDATE pinion.requests SET expires = expires - interval '2 minutes'");
    await eventually(async () => !(await c.sql("SELECT FROM pinion.events UNION SELECT FROM pinion.requests")).length);
    const snapshot = await (await second.watch(id, { after })).until(ofType("snapshot"));
    expect(snapshot).toMatchObject({ reason: "expired", lastRun: { result: { text: "One" } } });
  });

  test("a late watcher on another node is told what stands, also when it is cut off among that", async () => {
    const extension = `export default (pi) => pi.on("session_start", (_, { ui }) => ui.setStatus("mood", "calm"));`;
    const flags = (w) => ["--ask", "bash", "-e", w.agentFile("status.js", extension)];
    const c = await cluster([toolCall("bash", { command: "true" })], flags);
    const { first, second, id, watch } = await heldByFirst(c);
    await first.command(id, prompt("go"));
    await watch.until(({ method }) => method === "confirm");
    const methodsFrom = async (node, options?) => {
      const late = await node.watch(id, options);
      await late.until(({ method }) => method === "confirm");
      return late.events.flatMap(({ method }) => method ?? []);
    };
    for (const options of [
      {},
      { after: watch.events.at(-1).eventId },
      { after: watch.events[0].eventId },
      { snapshot: true },
    ])
      expect(await methodsFrom(second, options)).toEqual(["setStatus", "confirm"]);
  });

  test("a session that is deleted through one node stops on the one that holds it", async () => {
    const c = await cluster([{ hang: true }]);
    const { first, second, id, watch } = await heldByFirst(c);
    const running = first.request(`/v1/sessions/${id}/runs`, { body: { message: "go" } });
    await c.received();
    expect((await second.request(`/v1/sessions/${id}`, { method: "DELETE" })).status).toBe(204);
    expect((await running).status).toBe(404);
    await watch.ended;
    await eventually(async () => (await first.metric("pinion_sessions_in_memory")) === 0);
    expect(await c.sql("SELECT FROM pinion.entries")).toEqual([]);
  });

  test("a run whose workflow is cancelled by hand is taken up again", async () => {
    const c = await cluster([{ hang: true }, "Rescued"]);
    const node = await c.node();
    const running = node.run(await node.create(), "go");
    await c.received();
    await c.sql("UPDATE pinion_dbos.workflow_status SET status = 'CANCELLED'");
    expect((await running).text).toBe("Rescued");
  });
});
