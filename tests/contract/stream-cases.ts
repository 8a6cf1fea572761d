import { describe, expect, test } from "vitest";
import { COUNT } from "../rpc/support.ts";
import { ending, frame, gate, inTwoHalves, toolCall } from "../support/chat-server.ts";
import { eventually } from "../support/cli.ts";
import { type Deploy, deployed, GUARDED, lastSent } from "./transport.ts";

export function streamCases(deploy: Deploy) {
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
      const held = inTwoHalves("Half", " and the rest");
      const { client, network, seen, streamed } = await (await served([held.reply])).connect();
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
}
