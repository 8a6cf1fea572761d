import { expect, onTestFinished, test } from "vitest";
import { createAgentSessionFromServices, createAgentSessionServices } from "../../src/index.ts";
import { createAgentServer } from "../../src/server.ts";
import { eventually, world } from "../support/cli.ts";
import { api, settled, streamedText } from "../support/server.ts";

test("a host mounts the handler under its own path, with its own authentication and sessions", async () => {
  const w = await world(["hello"]);
  const server = await createAgentServer({
    cwd: w.cwd,
    agentDir: w.agentDir,
    basePath: "/agent/",
    authenticate: (request) => request.headers.get("authorization") === "Bearer ann",
    session: { sandbox: false },
    async createRuntime({ cwd, agentDir, sessionManager }) {
      const services = await createAgentSessionServices({ cwd, agentDir });
      const model = services.modelRuntime.getModel("mock", "heron-2");
      const created = await createAgentSessionFromServices({ services, sessionManager, model, tools: ["ls"] });
      return { ...created, services, diagnostics: [] };
    },
  });
  onTestFinished(() => server.close());
  const as = (user) => api("http://localhost/agent", user, server.fetch);
  expect((await as("bob").request("/v1/sessions")).status).toBe(401);

  const ann = as("ann");
  const id = await ann.create();
  const [stream, leaving] = [await ann.watch(id), await ann.watch(id)];
  leaving.leave();
  await eventually(async () => (await ann.metric("pinion_watchers")) === 1);
  await ann.run(id, "go");
  await stream.until(settled);
  expect(streamedText(stream.events)).toBe("hello");
  expect(w.requests[0].body).toMatchObject({ model: "heron-2", tools: [{ function: { name: "ls" } }] });
  expect((await ann.json("/openapi.json")).servers).toEqual([{ url: "/agent" }]);
  expect((await ann.request("")).headers.get("location")).toBe("/agent/");

  await server.close();
  await stream.ended;
  expect((await ann.request(`/v1/sessions/${id}/events`)).status).toBe(503);
});

test("there is no server without a token or an authenticate function", async () => {
  const { cwd, agentDir } = await world();
  await expect(createAgentServer({ cwd, agentDir, token: "", session: { sandbox: false } })).rejects.toThrow(/token/);
});
