import { existsSync, mkdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { PASSWORD } from "../../bench/support/postgres.ts";
import { gate, toolCall } from "../support/chat-server.ts";
import { BIN, eventually, world } from "../support/cli.ts";
import { SERVE, serve, settled } from "../support/server.ts";
import { cluster, conversation, describeCluster, heldByFirst, ofType, prompt } from "./support.ts";

describeCluster("operating a cluster", () => {
  test("a run past the cap waits in the queue, where the metrics show it, and reads do not", async () => {
    const held = gate();
    const c = await cluster([{ text: "First", until: held.opened }, "Second"], ["--max-runs", "1"]);
    const node = await c.node();
    const [one, two, three] = [await node.create(), await node.create(), await node.create({ name: "Idle" })];
    await node.command(three, { type: "get_state" });
    await node.command(one, prompt("go"));
    await c.received();
    const waiting = node.run(two, "go");
    await eventually(async () => (await node.metric("pinion_queue_waiting")) === 1);
    expect((await node.command(three, { type: "get_state" })).data.sessionName).toBe("Idle");
    expect((await node.command(two, { type: "get_state" })).data.isStreaming).toBe(false);
    const metrics = ["pinion_cluster_nodes", "pinion_cluster_runs_active", "pinion_runs_active"];
    expect([...(await Promise.all(metrics.map(node.metric))), c.requests.length]).toEqual([1, 1, 1, 1]);
    await eventually(async () => (await node.metric("pinion_queue_oldest_seconds")) > 0);
    held.open();
    expect((await waiting).text).toBe("Second");
  });

  test("each node has its own cap, whichever started last", async () => {
    const held = gate();
    const c = await cluster(Array(5).fill({ text: "Done", until: held.opened }));
    const nodes = [await c.node("--max-runs", "3"), await c.node("--max-runs", "1")];
    const runs = Array.from({ length: 5 }, async () => nodes[0].run(await nodes[0].create(), "go"));
    await c.received(4);
    await eventually(async () => (await nodes[0].metric("pinion_queue_waiting")) === 1);
    expect(await Promise.all(nodes.map((node) => node.metric("pinion_runs_active")))).toEqual([3, 1]);
    held.open();
    expect((await Promise.all(runs)).map(({ text }) => text)).toEqual(Array(5).fill("Done"));
  });

  test("a node that lacks the workspace leaves runs, new or taken over, to one that has it", async () => {
    const c = await cluster([{ hang: true }, "Finished", "Next", "Next", "Next"], ["--idle-time", "1ms"]);
    // This path is another folder for each node, as a mount point is on each machine.
    const workspace = "/proc/self/cwd/volume";
    const cwd = join(c.home, "mounted");
    mkdirSync(join(cwd, "volume"), { recursive: true });
    const start = (...args) => c.launch("env", ["-C", cwd, process.execPath, BIN, ...args]);
    const mounted = () => serve({ ...c, start }, "--model", "mock/wren-1", "--database", c.url, "--idle-time", "1ms");
    const [first, lacking] = await Promise.all([mounted(), c.node()]);
    const id = await lacking.create();
    await c.sql("UPDATE pinion.sessions SET cwd = $1", [workspace]);
    const running = lacking.run(id, "go");
    await c.received();
    // The lacking node is then the only one that can notice the death.
    const successor = await mounted();
    successor.child.kill("SIGSTOP");
    await first.stop();
    await eventually(() => lacking.output.stderr.includes(workspace));
    await eventually(async () => (await c.sql("SELECT FROM pinion.sessions WHERE declined_by <> '{}'")).length > 0);
    successor.child.kill("SIGCONT");
    expect(await running).toMatchObject({ status: "completed", text: "Finished" });
    for (const message of ["one", "two", "three"]) expect((await lacking.run(id, message)).text).toBe("Next");
    expect([await lacking.metric("pinion_takeovers_total"), await successor.metric("pinion_takeovers_total")]).toEqual([
      0, 1,
    ]);
  });

  test("on SIGTERM a node is not ready, takes no new run, and lets its own end", async () => {
    const held = gate();
    const c = await cluster([{ text: "Mine", until: held.opened }, "Theirs"], ["--drain-time", "80s"]);
    const { first, second, id } = await heldByFirst(c);
    const running = first.run(id, "go");
    await c.received();
    const stopped = first.stop("SIGTERM");
    await eventually(async () => (await first.request("/readyz")).status === 503);
    expect((await second.run(await second.create(), "go")).text).toBe("Theirs");
    expect(await second.metric("pinion_sessions_in_memory")).toBe(1);
    held.open();
    expect((await running).text).toBe("Mine");
    expect(await stopped).toMatchObject({ code: 143, stderr: "" });
  });

  test("in a rolling upgrade, a run that outlasts the drain goes on on the new node", async () => {
    const c = await cluster([{ text: "Half", hang: true }, "Whole"], ["--drain-time", "0"]);
    const old = await c.node();
    const id = await old.create();
    const watch = await old.watch(id);
    await old.command(id, prompt("go"));
    await watch.until(({ assistantMessageEvent: update }) => update?.delta);
    expect((await old.stop("SIGTERM")).stderr).toBe("");
    // DBOS would otherwise take its version from here, or from the workflow's code.
    c.env.DBOS__APPVERSION = "another-release";
    const next = await c.node();
    const rest = await next.watch(id, { after: watch.events.at(-1).eventId });
    expect((await rest.until(settled)).result).toMatchObject({ status: "completed", text: "Whole" });
    expect(rest.events.filter(ofType("message_withdrawn"))).toHaveLength(1);
    expect(await conversation(next, id)).toEqual(["user: go", "assistant: Whole"]);
  });

  test("an idle session leaves its node, and keeps its queue and its state", async () => {
    const c = await cluster([], ["--idle-time", "1s"]);
    const node = await c.node();
    const id = await node.create();
    await node.command(id, { type: "set_steering_mode", mode: "all" });
    await node.command(id, { type: "steer", message: "waiting" });
    await eventually(async () => (await node.metric("pinion_queue_held")) === 0);
    expect((await node.command(id, { type: "get_state" })).data).toMatchObject({
      steeringMode: "all",
      pendingMessageCount: 1,
    });
  });

  test("a running job keeps a session on its node, until another session waits for the slot", async () => {
    const job = toolCall("bash", { command: "sleep 600 &" });
    const c = await cluster([job, "Started", "Other"], ["--idle-time", "1ms", "--max-runs", "1"]);
    const node = await c.node();
    const id = await node.create();
    await node.run(id, "go");
    // Long enough for several rounds of eviction.
    await sleep(1600);
    expect((await node.command(id, { type: "list_jobs" })).data.jobs).toMatchObject([{ status: "running" }]);
    expect((await node.run(await node.create(), "go")).text).toBe("Other");
  });

  test("an extension's new session can be worked in at once", async () => {
    const extension = `export default (pi) => pi.registerCommand("next", {
      handler: (_, ctx) => ctx.newSession({ withSession: (next) => next.sendUserMessage("carry on") }),
    });`;
    const c = await cluster(["Carried"], (w) => ["-e", w.agentFile("next.js", extension)]);
    const node = await c.node();
    await node.command(await node.create(), prompt("/next"));
    const [{ id }] = (await node.json("/v1/sessions")).sessions;
    await eventually(async () => (await conversation(node, id)).length === 2);
    expect(await conversation(node, id)).toEqual(["user: carry on", "assistant: Carried"]);
  });

  test("when no node has the workspace, runs fail or are refused with the cause, and reads are answered", async () => {
    const c = await cluster([{ hang: true }, "Fixed"], (w) => ["--workspaces", join(w.home, "volume")]);
    const { first, second, id } = await heldByFirst(c);
    const [workspace, away] = [join(c.home, "volume", id), join(c.home, "away")];
    const running = second.run(id, "go");
    await c.received();
    renameSync(workspace, away);
    await first.stop();
    expect(await running).toMatchObject({ status: "failed", error: expect.stringContaining(workspace) });
    const refused = await second.request(`/v1/sessions/${id}/runs`, { body: { message: "again" } });
    expect([refused.status, (await refused.json()).error]).toEqual([409, expect.stringContaining(workspace)]);
    expect((await conversation(second, id))[0]).toBe("user: go");
    const { state, lastRun } = await (await second.watch(id, { snapshot: true })).until(ofType("snapshot"));
    expect([state.sessionId, lastRun.result.status, existsSync(workspace)]).toEqual([id, "failed", false]);

    renameSync(away, workspace);
    const watch = await second.watch(id);
    await second.command(id, { type: "continue" });
    expect((await watch.until(settled)).result.text).toBe("Fixed");
  });

  test("a run that a later release has written is left for a node that can read it", async () => {
    const c = await cluster([{ hang: true }, "Finished"]);
    const first = await c.node();
    const id = await first.create();
    await first.command(id, prompt("go"));
    await c.received();
    await first.stop();
    const setVersion = (version) =>
      c.sql("UPDATE pinion.sessions SET checkpoint = jsonb_set(checkpoint::jsonb, '{version}', $1)::text", [version]);
    await setVersion(99);
    const old = await c.node();
    const watch = await old.watch(id);
    const refused = await old.request(`/v1/sessions/${id}/commands`, { body: { type: "get_state" } });
    expect([refused.status, (await refused.json()).error]).toEqual([503, expect.stringMatching("later Pinion")]);
    await setVersion(1);
    expect((await watch.until(settled)).result.text).toBe("Finished");
  });

  test("a run that cannot be opened where it lands fails, and keeps its accepted prompt in the conversation", async () => {
    const extension = `import { existsSync } from "node:fs";
      export default (pi) => {
        if (existsSync("broken")) throw new Error("Broken here");
        pi.on("before_agent_start", ({ prompt }) => (prompt === "two" ? new Promise(() => {}) : undefined));
      };`;
    const c = await cluster(["One"], (w) => ["-e", w.agentFile("fragile.js", extension)]);
    const { first, second, id, watch } = await heldByFirst(c);
    await first.run(id, "one");
    await first.command(id, prompt("two"));
    const marker = c.write("broken", "");
    await first.stop();
    const { result } = await eventually(() => watch.events.filter(settled)[1]);
    expect(result).toMatchObject({ status: "failed", error: expect.stringMatching("Broken here") });
    renameSync(marker, `${marker}.fixed`);
    expect(await conversation(second, id)).toEqual(["user: one", "assistant: One", "user: two"]);
  });

  test("a schema from a later release is refused", async () => {
    const c = await cluster();
    await (await c.node()).stop("SIGINT");
    await c.sql("INSERT INTO pinion.migrations VALUES (99)");
    const { code, stderr } = await c.run(...SERVE, "--database", c.url);
    expect([code, stderr]).toEqual([2, expect.stringMatching("schema version 99.*Update Pinion")]);
  });

  test.each(["--database", "PINION_DATABASE", "PGPASSWORD"])("a password in %s is shown to nobody", async (place) => {
    const c = await cluster();
    const flags = { "--database": [place, c.url], PGPASSWORD: ["--database", c.url.replace(`:${PASSWORD}`, "")] };
    Object.assign(c.env, { PINION_DATABASE: { [place]: c.url }, PGPASSWORD: { [place]: PASSWORD } }[place]);
    const node = await serve(c, "--no-sandbox", ...(flags[place] ?? []));
    const { output } = (await node.command(await node.create(), { type: "bash", command: "env" })).data;
    const title = readFileSync(`/proc/${node.child.pid}/cmdline`, "utf8");
    expect([output, title, await node.metric("pinion_database_up")]).toEqual([
      expect.stringMatching("PATH="),
      expect.stringMatching("serve"),
      1,
    ]);
    expect(JSON.stringify([output, title, await node.stop("SIGTERM")])).not.toContain(PASSWORD);
  });

  test("an address that does not work is refused with the cause, and without its password", async () => {
    const c = await cluster();
    const causes = {
      [c.url.replace(PASSWORD, "secret")]: "password authentication failed",
      [`${c.url}_none`]: "does not exist",
      [c.url.replace(PASSWORD, "secret#/1")]: "must look like",
      "user:secret": "must look like",
      "": "must look like",
    };
    for (const [url, cause] of Object.entries(causes)) {
      const { code, stderr } = await c.run(...SERVE, `--database=${url}`);
      expect([code > 0, stderr]).toEqual([true, expect.stringContaining(cause)]);
      expect(stderr).not.toMatch(new RegExp(`secret|${PASSWORD}`));
    }
  });
});

test("without a database, a server loads nothing of the cluster", async () => {
  const w = await world(["Hi"]);
  const log = join(w.home, "loaded");
  const hooks = w.write(
    "hooks.mjs",
    `import { appendFileSync } from "node:fs";
     export const load = (url, context, next) => (appendFileSync(${JSON.stringify(log)}, url + "\\n"), next(url, context));`,
  );
  const preload = w.write(
    "preload.mjs",
    `(await import("node:module")).register(${JSON.stringify(`file://${hooks}`)});`,
  );
  w.env.NODE_OPTIONS = `--import ${preload}`;
  const server = await serve(w, "--model", "mock/wren-1");
  await server.run(await server.create(), "go");
  const files = readFileSync(log, "utf8").match(/^file:.*/gm);
  expect(files).toContain(`file://${BIN}`);
  expect(files.filter((url) => /DBOS|pg_advisory|pg-native/.test(readFileSync(new URL(url), "utf8")))).toEqual([]);
});
