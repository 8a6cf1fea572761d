import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { expect, onTestFinished, test } from "vitest";
import { gate, toolCall } from "../support/chat-server.ts";
import { eventually } from "../support/cli.ts";
import { settled, streamedText } from "../support/server.ts";
import { approval } from "./job-cases.ts";
import { idsOf, statusOf, withOwners } from "./owned.ts";
import type { Deploy } from "./transport.ts";

/** Of one reply of the mock model. */
const COST = 0.0003;
const runs = (id: string) => `/v1/sessions/${id}/runs`;
const GO = { body: { message: "go" } };

export function ownerCases(deploy: Deploy) {
  test("an owner's token is checked, outlives a restart, and ends its streams when it expires", async () => {
    const { servers, operator, withToken, mint, as } = await withOwners(deploy);
    const token = await mint("ann");
    const id = await withToken(token).create();
    const wrong = [
      {},
      { owner: "" },
      { owner: "a\0" },
      { owner: "\ud800" },
      { owner: "a", ttlSeconds: 0 },
      { owner: "a", scope: "read" },
    ];
    for (const body of wrong) expect(await statusOf(operator.request("/v1/tokens", { body }))).toBe(400);
    const [header, , signature] = token.split(".");
    const mixed = [header, (await mint("bob")).split(".")[1], signature].join(".");
    for (const bad of [mixed, "a.b.c"]) expect(await statusOf(withToken(bad).request("/v1/sessions"))).toBe(401);

    const brief = await as("ann", { ttlSeconds: 2 });
    const { response, ended } = await brief.watch(id);
    expect(response.status).toBe(200);
    await ended;
    await expect.poll(() => statusOf(brief.request("/v1/sessions"))).toBe(401);
    await servers.crash();
    expect(idsOf(await withToken(token).json("/v1/sessions"))).toEqual([id]);
  });

  test("a chat's reply that outlasts its token ends with an error, and the run goes on", async () => {
    const { as, operator } = await withOwners(deploy, [{ text: "Half", hang: true }]);
    const id = await (await as("ann")).create();
    const body = { messages: [{ role: "user", parts: [{ type: "text", text: "Go" }] }] };
    const response = await (await as("ann", { ttlSeconds: 2 })).request(`/v1/sessions/${id}/chat`, { body });
    expect(await response.text()).toContain('"type":"error","errorText":"The token expired');
    expect((await operator.command(id, { type: "get_state" })).data.isStreaming).toBe(true);
  });

  test("forks belong to the owner, and a token for one session reaches no other", async () => {
    const { operator, as } = await withOwners(deploy, ["ok"]);
    const ann = await as("ann");
    const id = await ann.create();
    const one = await as("ann", { sessionId: id });
    expect((await one.run(id, "go")).text).toBe("ok");
    const copy = (await ann.command(id, { type: "clone" })).data.sessionId;
    const child = (await ann.command(id, { type: "new_session", parentSession: id })).data.sessionId;
    expect(idsOf(await ann.json("/v1/sessions"))).toEqual([child, copy, id]);
    expect((await ann.command(id, { type: "switch_session", sessionPath: copy })).data.sessionId).toBe(copy);

    expect(idsOf(await one.json("/v1/sessions"))).toEqual([id]);
    expect(await statusOf(one.request(runs(copy), GO))).toBe(404);
    expect(await statusOf(one.request("/v1/sessions", { body: {} }))).toBe(403);
    expect(await statusOf(one.request("/v1/usage"))).toBe(403);
    for (const type of ["new_session", "switch_session", "fork", "clone", "list_sessions"])
      expect(await statusOf(one.request(`/v1/sessions/${id}/commands`, { body: { type } })), type).toBe(403);
    expect(await statusOf(operator.request("/v1/tokens", { body: { owner: "bob", sessionId: id } }))).toBe(404);
  });

  test("--jwks accepts the provider's tokens for this issuer and audience, and no others", async () => {
    const [keys, otherKeys] = [await generateKeyPair("ES256"), await generateKeyPair("ES256")];
    const retired = await generateKeyPair("ES256");
    const jwks = JSON.stringify({ keys: [await exportJWK(retired.publicKey), await exportJWK(keys.publicKey)] });
    let isUp = false;
    const provider = createServer((_, response) => response.writeHead(isUp ? 200 : 500).end(jwks));
    await once(provider.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void provider.close());
    const url = `http://127.0.0.1:${provider.address().port}/keys`;
    const flags = ["--jwks", url, "--jwt-issuer", "login", "--jwt-audience", "agent"];
    const { withToken, as } = await withOwners(deploy, [], flags);
    const signed = async (claims = {}, key = keys.privateKey) => {
      const jwt = new SignJWT({ sub: "ann", iss: "login", aud: "agent", exp: Date.now() / 1000 + 600, ...claims });
      return withToken(await jwt.setProtectedHeader({ alg: "ES256" }).sign(key));
    };
    const ann = await signed();
    expect(await statusOf(ann.request("/v1/sessions"))).toBe(503);
    isUp = true;
    const id = await ann.create();
    expect(idsOf(await (await as("ann")).json("/v1/sessions"))).toEqual([id]);
    const wrong = [{ iss: "other" }, { aud: "other" }, { exp: 1 }, { exp: undefined }, { sub: undefined }, { sub: "" }];
    for (const sender of [...wrong.map((claims) => signed(claims)), signed({}, otherKeys.privateKey)])
      expect(await statusOf((await sender).request("/v1/sessions"))).toBe(401);
  });

  test("the server's limits, checks and rules are ceilings for an owner, and defaults for the operator", async () => {
    const working = toolCall("bash", { command: "echo more" });
    const flags = ["--max-turns", "1", "--verify", "test -e done", "--verify-rounds", "0", "--deny", "bash(touch *)"];
    const { workspaces, operator, as } = await withOwners(deploy, [working, working, working, "ok", "ok"], flags);
    const ann = await as("ann");
    const id = await ann.create();
    expect(await ann.run(id, "go", { maxTurns: 5 })).toMatchObject({ status: "limit", turns: 1 });
    expect(await operator.run(await operator.create(), "go", { maxTurns: 2 })).toMatchObject({ turns: 2 });
    for (const verify of [[], "true"])
      expect((await ann.run(id, "go", { verify, verifyRounds: 3 })).verification).toMatchObject({
        command: "test -e done",
        passed: false,
        rounds: 1,
      });

    expect((await ann.command(id, { type: "bash", command: "echo hi" })).data.output).toContain("hi");
    const denied = "echo && touch done";
    for (const command of [
      { type: "bash", command: denied },
      { type: "prompt", message: "go", verify: denied },
      { type: "continue", verify: ["true", denied] },
    ])
      expect((await ann.command(id, command)).error).toContain("is refused");
    expect(existsSync(join(workspaces, id, "done"))).toBe(false);
  });

  test("an owner has no shell on a server without the bash tool", async () => {
    const { w, as } = await withOwners(deploy, [], ["--tools", "read"]);
    const ann = await as("ann");
    const id = await ann.create();
    expect((await ann.command(id, { type: "set_active_tools", toolNames: ["bash"] })).success).toBe(false);
    expect((await ann.command(id, { type: "bash", command: "true" })).error).toContain("no bash tool");
    expect((await ann.run(id, "go", { verify: "true" })).error).toContain("no bash tool");
    expect(w.requests).toEqual([]);
  });

  test("an owner's sessions and runs are capped, also when they come at once", async () => {
    const held = gate();
    const waiting = { text: "ok", until: held.opened };
    const flags = ["--max-owner-sessions", "3", "--max-owner-runs", "1"];
    const { w, servers, as } = await withOwners(deploy, [waiting, "ok", "ok", "ok"], flags);
    const [ann, bob] = [await as("ann"), await as("bob")];
    const ids = (await Promise.all(Array.from({ length: 6 }, () => ann.create()))).filter(Boolean);
    expect(ids).toHaveLength(3);
    expect((await ann.command(ids[0], { type: "clone" })).error).toContain("limit of 3 sessions");

    const statuses = [];
    const running = ids.map(async (id) => statuses.push(await statusOf(ann.request(runs(id), GO))));
    await eventually(() => statuses.length === 2 && w.requests.length === 1);
    expect(await ann.json("/v1/usage")).toMatchObject({ sessions: 3, runs: 1, limits: { sessions: 3, runs: 1 } });
    expect((await bob.run(await bob.create(), "go")).text).toBe("ok");
    held.open();
    await Promise.all(running);
    expect(statuses).toEqual([429, 429, 200]);
    for (const id of ids.slice(1)) expect((await ann.run(id, "go")).text).toBe("ok");

    await servers.crash();
    expect(await statusOf(ann.request("/v1/sessions", { body: {} }))).toBe(429);
    await ann.request(`/v1/sessions/${ids[0]}`, { method: "DELETE" });
    expect(await statusOf(ann.request("/v1/sessions", { body: {} }))).toBe(201);
  });

  test("an owner's run gives up its slot while it waits for a person, and waits for one to go on", async () => {
    const held = gate();
    const replies = [toolCall("bash", { command: "true" }), { text: "other", until: held.opened }, "approved"];
    const { w, servers, as } = await withOwners(deploy, replies, ["--max-owner-runs", "1", "--ask", "bash"]);
    const ann = await as("ann");
    const [asking, other] = [await ann.create(), await ann.create()];
    await ann.run(asking, "go", { wait: false });
    await (await ann.watch(asking)).until(({ type }) => type === "extension_ui_request");
    await servers.crash();
    const stream = await ann.watch(asking);
    const dialog = await stream.until(({ type }) => type === "extension_ui_request");
    await ann.command(asking, { type: "get_state" });
    await eventually(async () => (await ann.run(other, "go", { wait: false })).runId);
    await w.received(2);

    await ann.command(asking, approval(dialog));
    await stream.until(({ type }) => type === "tool_execution_end");
    expect(await ann.json("/v1/usage")).toMatchObject({ runs: 2 });
    expect(await statusOf(ann.request(runs(await ann.create()), GO))).toBe(429);
    expect(w.requests).toHaveLength(2);
    held.open();
    expect((await stream.until(settled)).result.text).toBe("approved");
  });

  test("an owner's run that has just asked for an approval leaves room for another", async () => {
    const replies = [toolCall("bash", { command: "true" }), "other"];
    const { as } = await withOwners(deploy, replies, ["--max-owner-runs", "1", "--ask", "bash"]);
    const ann = await as("ann");
    const [asking, other] = [await ann.create(), await ann.create()];
    await ann.run(asking, "go", { wait: false });
    await (await ann.watch(asking)).until(({ type }) => type === "extension_ui_request");
    expect(await eventually(async () => (await ann.run(other, "go")).text)).toBe("other");
  });

  test("the server's deny rules bind an owner's files and exports, and its MCP sign-ins are not theirs", async () => {
    const flags = ["--deny", "read(.env)", "--deny", "edit(tests/**)", "-e", "builtin:mcp"];
    const { workspaces, operator, as } = await withOwners(deploy, [], flags);
    const ann = await as("ann");
    const id = await ann.create();
    const files = `/v1/sessions/${id}/files`;
    writeFileSync(join(workspaces, id, ".env"), "HIDDEN");
    expect(await statusOf(operator.request(`${files}/tests/a`, { method: "PUT", body: "kept" }))).toBe(200);
    expect(await (await operator.request(`${files}/.env`)).text()).toBe("HIDDEN");

    expect(await statusOf(ann.request(`${files}/.env`))).toBe(403);
    expect((await ann.json(files)).entries.map(({ name }) => name)).toEqual(["tests"]);
    expect(await (await ann.request(`${files}?format=tar`)).text()).not.toContain("HIDDEN");
    expect(await statusOf(ann.request(`${files}/tests/a`, { method: "PUT", body: "x" }))).toBe(403);
    expect(await statusOf(ann.request(`${files}/tests?recursive=true`, { method: "DELETE" }))).toBe(403);
    expect((await ann.command(id, { type: "export_html", outputPath: "tests/b" })).error).toContain("denies");
    expect(await (await ann.request(`${files}/tests/a`)).text()).toBe("kept");
    expect(await statusOf(ann.request(`${files}/src/a`, { method: "PUT", body: "x" }))).toBe(200);
    for (const verb of ["login", "logout"])
      expect((await ann.run(id, `/mcp ${verb} any`)).error).toContain("Sign-ins cannot be changed");
  });

  test("a session's own deny rules bind its owner's files, and not the operator's", async () => {
    const { operator, as } = await withOwners(deploy);
    const ann = await as("ann");
    const id = await ann.create({ permissions: { deny: ["read(.env)", "edit(tests/**)"] } });
    const files = `/v1/sessions/${id}/files`;
    const put = (client, path: string) =>
      statusOf(client.request(`${files}/${path}`, { method: "PUT", body: "HIDDEN" }));
    expect([await put(operator, ".env"), await put(operator, "tests/a")]).toEqual([200, 200]);
    expect(await statusOf(ann.request(`${files}/.env`))).toBe(403);
    expect((await ann.json(files)).entries.map(({ name }) => name)).toEqual(["tests"]);
    expect([await put(ann, "tests/a"), await put(ann, "src/a")]).toEqual([403, 200]);
  });

  test("an owner's spending is capped across sessions, deletions and restarts, until the operator resets it", async () => {
    const replies = ["ok", toolCall("bash", { command: "true" }), "ok", "ok"];
    const { w, servers, operator, as } = await withOwners(deploy, replies, ["--owner-budget", String(2 * COST)]);
    const [ann, bob] = [await as("ann"), await as("bob")];
    const first = await ann.create();
    await ann.run(first, "go");
    await ann.request(`/v1/sessions/${first}`, { method: "DELETE" });
    const id = await ann.create();
    expect(await ann.run(id, "go")).toMatchObject({ status: "limit", limit: "budget", turns: 1 });

    await servers.crash();
    expect(await statusOf(ann.request(runs(id), GO))).toBe(402);
    expect(await statusOf(ann.request(`/v1/sessions/${id}/commands`, { body: { type: "continue" } }))).toBe(402);
    expect(w.requests).toHaveLength(2);
    const usage = { owner: "ann", sessions: 1, runs: 0, requests: 2, tokens: 220, cost: expect.closeTo(2 * COST, 9) };
    expect(await ann.json("/v1/usage")).toEqual({ ...usage, limits: { cost: 2 * COST } });
    expect(await operator.json("/v1/usage?owner=ann")).toMatchObject(usage);
    expect((await bob.run(await bob.create(), "go")).text).toBe("ok");

    expect(await statusOf(operator.request("/v1/usage?owner=ann", { method: "DELETE" }))).toBe(204);
    expect((await ann.run(id, "go")).text).toBe("ok");
  });

  test("a subtask's requests count once towards the owner's spending, and stop at its cap", async () => {
    const replies = [toolCall("task", { prompt: "CHILD" }), ...Array(3).fill(toolCall("bash", { command: "true" }))];
    const { as } = await withOwners(deploy, replies, ["--tools", "+task", "--owner-budget", String(2.5 * COST)]);
    const ann = await as("ann");
    expect(await ann.run(await ann.create(), "go")).toMatchObject({ status: "limit", limit: "budget", turns: 3 });
    expect(await ann.json("/v1/usage")).toMatchObject({ requests: 3, cost: expect.closeTo(3 * COST, 9) });
  });

  test("a reply that is aborted before its usage is reported still counts", async () => {
    const { as } = await withOwners(deploy, [{ text: "word ".repeat(4000), hang: true }]);
    const ann = await as("ann");
    const id = await ann.create();
    const stream = await ann.watch(id);
    const running = ann.run(id, "go");
    await eventually(() => streamedText(stream.events).length === 20_000);
    await ann.command(id, { type: "abort" });
    await running;
    const { requests, tokens, cost } = await ann.json("/v1/usage");
    expect(requests).toBe(1);
    expect(tokens).toBeGreaterThan(4000);
    expect(cost).toBeGreaterThan(0.04);
  });
}
