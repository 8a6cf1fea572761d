import { once } from "node:events";
import { get } from "node:http";
import { expect, test } from "vitest";
import { world } from "../support/cli.ts";
import { serve, TOKEN } from "../support/server.ts";

/** `fetch` lets no caller choose the Host. */
async function statusOf(url, headers) {
  const [response] = await once(get(url, { headers: { authorization: `Bearer ${TOKEN}`, ...headers } }), "response");
  response.destroy();
  return response.statusCode;
}

test("all but the probes and the page need the token, which is printed only when it was generated", async () => {
  const w = await world();
  const server = await serve(w);
  for (const path of ["/v1/sessions", "/v1/sessions/x/events", "/v1/unknown", "/metrics", "/openapi.json"]) {
    for (const authorization of ["", "Bearer ", `Bearer ${TOKEN}x`, TOKEN]) {
      expect([path, await statusOf(`${server.url}${path}?token=${TOKEN}`, { authorization })]).toEqual([path, 401]);
    }
  }
  for (const path of ["/healthz", "/readyz"]) expect((await fetch(server.url + path)).status).toBe(200);
  expect(server.output.stdout + server.output.stderr).not.toContain(TOKEN);

  w.env.PINION_TOKEN = "";
  const generated = await serve(w);
  expect(generated.link).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/#token=[\w-]{32}$/);
  expect((await generated.request("/v1/sessions")).status).toBe(200);
  expect((await fetch(`${generated.url}/v1/sessions`)).status).toBe(401);
});

test("another Host or Origin is refused, unless it was allowed", async () => {
  const server = await serve(await world(), "--allow-host", "Agent.test", "--cors", "https://app.test/");
  const cases = [
    [{ host: "other.test" }, 403],
    [{ host: "127.0.0.1.other.test" }, 403],
    [{ origin: "https://other.test" }, 403],
    [{ origin: "http://127.0.0.1:1" }, 403],
    [{ origin: "null" }, 403],
    [{ host: `localhost:${server.port}` }, 200],
    [{ host: "agent.test" }, 200],
    [{ origin: server.url }, 200],
    [{ origin: "https://agent.test" }, 200],
  ];
  for (const [headers, status] of cases) {
    expect([headers, await statusOf(`${server.url}/v1/sessions`, headers)]).toEqual([headers, status]);
  }

  const headers = { origin: "https://app.test" };
  const shared = (response) => [response.status, response.headers.get("access-control-allow-origin")];
  const preflight = await fetch(`${server.url}/v1/sessions`, { method: "OPTIONS", headers });
  const stream = await server.request(`/v1/sessions/${await server.create()}/events`, { headers });
  expect([shared(preflight), shared(stream)]).toEqual([204, 200].map((status) => [status, headers.origin]));
  expect(stream.headers.get("access-control-expose-headers")).toContain("Pinion-Event-Id");
  await stream.body.cancel();
  expect(shared(await server.request("/v1/sessions", { headers: { origin: server.url } }))).toEqual([200, null]);
});
