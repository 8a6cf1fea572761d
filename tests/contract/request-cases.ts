import { describe, expect, test } from "vitest";
import { eventually } from "../support/cli.ts";
import { type Deploy, deployed } from "./transport.ts";

export function requestCases(deploy: Deploy) {
  const served = (replies?) => deployed(deploy, replies);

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
}
