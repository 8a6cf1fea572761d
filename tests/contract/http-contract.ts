import { describe, expect, test } from "vitest";
import { HttpSessions } from "../../src/client.ts";
import { COUNT } from "../rpc/support.ts";
import { ending, frame, gate, toolCall } from "../support/chat-server.ts";
import { eventually } from "../support/cli.ts";
import { lastSent } from "./agent-contract.ts";
import { type Deploy, deployed } from "./transport.ts";

const GUARDED = toolCall("bash", { command: "echo guarded" });

/** An answer that stops after "Half" until its gate opens. */
const inTwoHalves = ({ opened }) => ({
  async handle(response) {
    response.writeHead(200, { "content-type": "text/event-stream" }).write(frame({ content: "Half" }));
    await opened;
    response.end(frame({ content: " and the rest" }) + ending());
  },
});

/** What a program can count on when a network, and other clients, come between it and its session. */
export function httpContract(deploy: Deploy) {
  const served = (replies?) => deployed(deploy, replies);

  describe("a broken stream", () => {
    test("resumes with no gap and no repeat, wherever it is cut", async () => {
      const words = Array.from({ length: 40 }, (_, n) => `${n}🪶 `);
      const { connect } = await served([{ raw: [...words.map((content) => frame({ content })), ending()] }]);
      const { client, network, events, streamed } = await connect();
      const witness = await connect({ sessionId: client.sessionId });
      const states = [];
      client.onConnectionChange((state) => states.push(state));
      network.cut();
      await client.prompt("go");
      await eventually(() => witness.seen("agent_settled")[0]);
      const longest = Math.max(...witness.events.map((event) => Buffer.byteLength(JSON.stringify(event))));
      network.faults.cutAfterBytes = longest + 100;
      network.restore();
      await eventually(() => events.at(-1)?.type === "agent_settled");
      expect(events).toEqual(witness.events);
      expect(streamed()).toBe(words.join(""));
      expect(states.slice(0, 4)).toEqual(["reconnecting", "connected", "reconnecting", "connected"]);
    });

    test.each([false, true])("in mid-answer leaves the run whole (its id expired: %s)", async (expireIds) => {
      const held = gate();
      const { client, network, seen, streamed } = await (await served([inTwoHalves(held)])).connect();
      const run = client.run("go");
      await eventually(streamed);
      network.cut();
      network.restore({ expireIds });
      if (expireIds) await eventually(() => seen("snapshot")[0]);
      held.open();
      expect([(await run).text, streamed()]).toEqual(["Half and the rest", "Half and the rest"]);
      expect(seen("snapshot")).toMatchObject(
        expireIds ? [{ reason: "expired", partial: { content: [{ text: "Half" }] } }] : [],
      );
    });

    test.each([
      ["Second", { status: "completed", text: "Second" }],
      [{ status: 400 }, { status: "failed", text: "" }],
    ])("whose id expired gives the result of the run that ended meanwhile: %j", async (reply, result) => {
      const { connect } = await served(["First", reply]);
      const { client, network } = await connect();
      await client.run("one");
      const witness = await connect({ sessionId: client.sessionId });
      network.cut();
      const run = client.run("two");
      await eventually(() => witness.seen("agent_settled")[0]);
      network.restore({ expireIds: true });
      expect(await run).toMatchObject(result);
    });

    test.each(["Theirs", { hang: true }])("never gives a later run's result for a failed one: %j", async (later) => {
      const { connect, received } = await served([{ status: 400 }, "Between", later]);
      const { client, network } = await connect();
      const other = await connect({ sessionId: client.sessionId });
      network.cut();
      const run = client.run("mine");
      await eventually(() => other.seen("agent_settled")[0]);
      await other.client.run("between");
      await other.client.prompt("theirs");
      await received(3);
      network.restore({ expireIds: true });
      await expect(run).rejects.toThrow("no longer knows how the run ended");
    });

    test("has a tool call and a dialog that it sees twice handled once", async () => {
      const asked = [];
      const answers = [gate(), gate()];
      const ask = (value) => () => answers[asked.push(value) - 1].opened.then(() => value);
      const { connect, requests } = await served([toolCall("count"), GUARDED, "Done"]);
      const { client, network, seen } = await connect({
        tools: [{ ...COUNT, execute: ask("7") }],
        onDialog: ask(true),
      });
      const run = client.run("go");
      for (const [nth, answer] of answers.entries()) {
        await eventually(() => asked[nth]);
        network.cut();
        network.restore({ expireIds: true });
        await eventually(() => seen("snapshot")[nth]);
        answer.open();
      }
      expect([(await run).text, ...asked]).toEqual(["Done", "7", true]);
      expect(requests.slice(1).map(lastSent)).toEqual(['"7"', expect.stringMatching("guarded")]);
      expect([seen("tool_request").length, seen("extension_ui_request").length]).toEqual([1, 1]);
    });

    test.each([toolCall("count"), GUARDED])("ends a request that closed while it was away: %j", async (call) => {
      const signals = [];
      const wait = (_, signal) => new Promise(() => signals.push(signal));
      const { client, network } = await (await served([call])).connect({
        tools: [{ ...COUNT, execute: wait }],
        onDialog: wait,
      });
      const run = client.run("go");
      await eventually(() => signals[0]);
      network.cut();
      await client.abort();
      network.restore({ expireIds: true });
      expect((await run).status).toBe("aborted");
      await eventually(() => signals[0].aborted);
    });
  });

  describe("a slow or lost request", () => {
    test("a prompt whose response is lost is sent again under one key, and runs once", async () => {
      const { connect, requests } = await served(["Once", "Twice"]);
      const { client, network } = await connect();
      network.faults.loseResponseTo = "prompt";
      expect((await client.run("go")).text).toBe("Once");
      const keys = network.passed.filter(({ type }) => type === "prompt").map((p) => p.headers["idempotency-key"]);
      expect([...keys, requests.length]).toEqual([expect.any(String), keys[0], 1]);
      expect((await client.run("go")).text).toBe("Twice");
    });

    test("a read is sent again, but not a command that would act twice", async () => {
      const { client, network } = await (await served()).connect();
      network.faults.loseResponseTo = "bash";
      await expect(client.bash("echo once")).rejects.toThrow("may have taken effect");
      network.faults.loseResponseTo = "get_messages";
      expect((await client.getMessages()).filter(({ role }) => role === "bashExecution")).toHaveLength(1);
    });

    test("a run that ends before its response comes is not missed", async () => {
      const { client, network } = await (await served(["Quick"])).connect();
      network.faults.holdResponses.prompt = client.collectEvents();
      expect((await client.run("go")).text).toBe("Quick");
    });

    test("an earlier run's end that comes late is not taken for this one's", async () => {
      const { connect, received } = await served(["Earlier", { status: 400 }]);
      const { client, network } = await connect();
      network.cut();
      await (await connect({ sessionId: client.sessionId })).client.run("theirs");
      const run = client.run("mine");
      await received(2);
      network.restore();
      expect(await run).toMatchObject({ status: "failed", text: "" });
    });

    test("an abort that overtakes its prompt still ends the run", async () => {
      const { client, network } = await (await served([{ hang: true }])).connect();
      network.faults.holdRequests.prompt = eventually(() => network.passed.filter(({ type }) => type === "abort")[1]);
      const [result] = await Promise.all([client.run("go"), client.abort()]);
      expect(result.status).toBe("aborted");
    });
  });

  describe("servers and sessions", () => {
    test("a crash in mid-run ends the waiting run with no false answer, and the session goes on", async () => {
      const { connect, servers } = await served(["Before", { text: "Half", hang: true }, "After", "After"]);
      const { client, streamed } = await connect();
      await client.run("one");
      const outcome = client.run("two").then(({ status, text }) => `${status}:${text}`, String);
      await eventually(() => streamed().includes("Half"));
      await servers.crash();
      // A host may take the run up again, report it as failed, or have forgotten it.
      expect(await outcome).toMatch(/^completed:After$|^failed:$|no longer knows how the run ended/);
      expect((await client.run("three")).text).toBe("After");
    });

    test("a wrong token and an unknown session are final", async () => {
      const { connect } = await served();
      await expect(connect({ token: "wrong" })).rejects.toMatchObject({ name: "HttpError", status: 401 });
      await expect(connect({ sessionId: "../none" })).rejects.toMatchObject({ name: "HttpError", status: 404 });

      const headers = {};
      const { client, network } = await connect({
        fetch: (url, init) => fetch(url, { ...init, headers: { ...init.headers, ...headers } }),
      });
      const waiting = client.collectEvents();
      headers.authorization = "Bearer revoked";
      network.cut();
      network.restore();
      await expect(waiting).rejects.toMatchObject({ status: 401 });
    });

    test("sessions are created, listed in pages, opened and deleted", async () => {
      const { connect, servers } = await served();
      const sessions = new HttpSessions({ url: `${servers.urls[0]}/#token=${servers.token}` });
      const id = await sessions.create({ name: "Old", model: "mock/heron-2" });
      await connect({ name: "New" });
      const first = await sessions.list({ limit: 1 });
      const second = await sessions.list({ limit: 1, cursor: first.nextCursor });
      expect([...first.sessions, ...second.sessions]).toMatchObject([{ name: "New" }, { id, name: "Old" }]);

      const { client } = await connect({ sessionId: id });
      expect((await client.getState()).model.id).toBe("heron-2");
      const ended = expect(client.collectEvents()).rejects.toMatchObject({ status: 404 });
      await sessions.delete(id);
      await ended;
      expect((await client.sessions.list()).sessions).toHaveLength(1);
    });

    test("a second client sees the run, and leaves the first one's tools and dialogs alone", async () => {
      const { connect, requests } = await served([toolCall("count"), GUARDED, "Done"]);
      const onceWatched = (type, value) => () =>
        eventually(() => watcher.seen(type)[0])
          .then(() => watcher.client.getState())
          .then(() => value);
      const tools = [{ ...COUNT, execute: onceWatched("tool_request", "7") }];
      const owner = await connect({ tools, onDialog: onceWatched("extension_ui_request", true) });
      const watcher = await connect({ sessionId: owner.client.sessionId });
      await Promise.all([watcher.client.collectEvents(), owner.client.run("go")]);
      expect(watcher.events).toEqual(owner.events);
      expect(requests.slice(1).map(lastSent)).toEqual(['"7"', expect.stringMatching("guarded")]);
    });

    test("a run outlives its client, and a late one gets a snapshot and the open dialog", async () => {
      const { connect } = await served([GUARDED, "Done"]);
      const first = await connect({ onDialog: () => new Promise(() => {}) });
      await first.client.prompt("go");
      await eventually(() => first.seen("extension_ui_request")[0]);
      await first.client.stop();
      const late = await connect({ sessionId: first.client.sessionId, snapshot: true, onDialog: () => true });
      expect((await eventually(() => late.seen("agent_settled")[0])).result.text).toBe("Done");
      expect(late.events[0]).toMatchObject({ type: "snapshot", reason: "requested", state: { isStreaming: true } });
    });

    test("a run that the client leaves for a new session is not mixed up with that one's", async () => {
      const { connect, received } = await served([{ hang: true }, "New"]);
      const { client } = await connect();
      const left = expect(client.run("old")).rejects.toThrow(`goes on in ${client.sessionId}`);
      await received();
      await client.newSession();
      expect((await client.run("new")).text).toBe("New");
      await left;
    });
  });
}
