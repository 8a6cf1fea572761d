import { expect, onTestFinished, test } from "vitest";
import { createAgentSessionFromServices, createAgentSessionServices } from "../../src/index.ts";
import type { HostOptions, SessionHost } from "../../src/server/host/host.ts";
import { createApp } from "../../src/server/http/app.ts";
import { world } from "../support/cli.ts";
import { api } from "../support/server.ts";

const SENDERS = { ann: { id: "ann", plan: "pro" }, anyone: true, bob: false, blank: { id: "" }, odd: { ok: false } };

/** `authenticate` is a function, so these run a host in this process. */
export function principalCases(start: (options: HostOptions) => Promise<SessionHost>) {
  test("the principal from authenticate reaches the host on every route, and true or false still decide", async () => {
    const { cwd, agentDir } = await world(["Hello"]);
    const createRuntime = async ({ sessionManager }) => {
      const services = await createAgentSessionServices({ cwd, agentDir });
      const model = services.modelRuntime.getModel("mock", "wren-1");
      const created = await createAgentSessionFromServices({ services, sessionManager, model });
      return { ...created, services, diagnostics: [] };
    };
    const host = await start({ cwd, agentDir, createRuntime, onWarning() {} });
    onTestFinished(() => host.drain(0));
    const calls = [];
    const observed = new Proxy(host, {
      get:
        (_, method) =>
        (...args) => {
          calls.push([method, args.at(-1).principal]);
          return host[method](...args);
        },
    });
    const authenticate = async (request) => SENDERS[request.headers.get("authorization").replace("Bearer ", "")];
    const app = createApp(observed, { token: "secret", authenticate, onWarning() {} });
    const as = (name) => api("http://localhost", name, async (request) => app(request));

    const ann = as("ann");
    const id = await ann.create();
    await ann.json("/v1/sessions");
    (await ann.watch(id)).leave();
    expect((await ann.run(id, "go")).text).toBe("Hello");
    await ann.command(id, { type: "get_state" });
    await ann.metric("pinion_runs_active");
    expect((await ann.request(`/v1/sessions/${id}`, { method: "DELETE" })).status).toBe(204);
    const methods = ["create", "list", "watch", "run", "command", "metrics", "delete"];
    expect(calls.splice(0)).toEqual(methods.map((method) => [method, SENDERS.ann]));

    const statuses = [];
    for (const name of ["anyone", "secret", "bob", "blank", "odd", "unknown"])
      statuses.push((await as(name).request("/v1/sessions")).status);
    expect(statuses).toEqual([200, 200, 401, 401, 401, 401]);
    expect(calls).toEqual([
      ["list", undefined],
      ["list", undefined],
    ]);
  });
}
