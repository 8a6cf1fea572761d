import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { toolCall } from "../support/chat-server.ts";
import { jsonLines, world } from "../support/cli.ts";

const KEY = "gsk-not-a-real-key-01";

/** A world whose only provider is the built-in `groq`, moved to the test's server. */
async function groq(replies = []) {
  const w = await world(replies);
  w.agentFile("models.json", { providers: { groq: { baseUrl: w.url } } });
  return { ...w, authPath: join(w.agentDir, "auth.json") };
}

test("a key in the environment is all that a run needs, and without one the variable is named", async () => {
  const w = await groq(["hello"]);
  expect(await w.run("-p", "hi")).toMatchObject({ code: 2, stderr: expect.stringMatching(/_API_KEY.*--model local/) });
  expect(await w.run("--model", "groq/gpt-oss-20b", "-p", "hi")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("GROQ_API_KEY"),
  });
  w.env.GROQ_API_KEY = KEY;
  expect(await w.run("-p", "hi")).toEqual({ code: 0, stdout: "hello\n", stderr: "" });
  expect(await w.run("--model", "groq/brand-new", "--max-cost", "1", "-p", "hi")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("needs a price"),
  });
  expect(await w.run("--models", "*nothing*", "-p", "hi")).toMatchObject({ code: 2 });
  expect(w.requests).toMatchObject([
    { headers: { authorization: `Bearer ${KEY}` }, body: { model: "openai/gpt-oss-120b" } },
  ]);
});

test.each([
  ["anthropic", "ANTHROPIC_API_KEY", "sonnet:high", "x-api-key", { output_config: { effort: "high" } }],
  ["openai", "OPENAI_API_KEY", "gpt:high", "authorization", { reasoning: { effort: "high" } }],
  [
    "google",
    "GEMINI_API_KEY",
    "flash:high",
    "x-goog-api-key",
    { generationConfig: { thinkingConfig: { thinkingLevel: "HIGH" } } },
  ],
])("%s is asked in its own wire API, with nothing but %s", async (provider, variable, name, header, body) => {
  const w = await world([{ status: 400 }]);
  w.agentFile("models.json", { providers: { [provider]: { baseUrl: w.url } } });
  w.env[variable] = KEY;
  await w.run("--model", name, "-p", "hi");
  expect(w.requests).toMatchObject([{ headers: { [header]: expect.stringContaining(KEY) }, body }]);
});

test("login stores a piped key privately, and leaves a subscription alone", async () => {
  const w = await groq();
  const anthropic = { type: "oauth", access: "a", refresh: "r", expires: 1 };
  w.agentFile("auth.json", { anthropic });
  expect(await w.run("auth", "check", "groq")).toMatchObject({ code: 1, stdout: "not_ready\n" });
  const login = await w.pipe(`\ufeff${KEY}\r\n`, "auth", "login", "groq");
  expect([login.code, statSync(w.authPath).mode & 0o777]).toEqual([0, 0o600]);
  expect(JSON.parse(readFileSync(w.authPath, "utf8"))).toEqual({ anthropic, groq: { type: "api_key", key: KEY } });
  const { stdout } = await w.run("auth", "check", "--provider", "groq", "--json");
  expect(JSON.parse(stdout)).toEqual({ status: "ready", provider: "groq", authType: "api_key" });

  for (const action of ["login", "logout", "check"])
    expect((await w.pipe(KEY, "auth", action, "anthropic")).stderr).toContain("subscription");
  await w.run("auth", "logout", "groq");
  expect(JSON.parse(readFileSync(w.authPath, "utf8"))).toEqual({ anthropic });
  expect((await w.run("-p", "hi")).stderr).toContain("subscription sign-in for anthropic");
});

test("--agent-dir goes before or after a subcommand, and a key as an argument is refused unquoted", async () => {
  const w = await groq();
  await w.pipe(KEY, "--agent-dir", "other", "auth", "login", "xai");
  expect((await w.run("auth", "print-api-key", "xai", "--agent-dir=other")).stdout).toBe(`${KEY}\n`);
  const refused = await w.run("auth", "login", "xai", KEY);
  expect([refused.code, refused.stderr.includes(KEY)]).toEqual([2, false]);
  expect((await w.run("auth", "-h")).stdout).toMatch(/auth login <provider>[\s\S]*doctor/);
});

test("--base-url gets no provider's key unless --provider names it", async () => {
  const w = await world(["one", "two"]);
  w.env.OPENAI_API_KEY = w.env.GROQ_API_KEY = KEY;
  await w.run("--base-url", w.url, "--model", "openai/gpt-oss-20b", "-p", "hi");
  await w.run("--base-url", w.url, "--provider", "groq", "-p", "hi");
  expect(w.requests.map(({ headers, body }) => [body.model, headers.authorization])).toEqual([
    ["openai/gpt-oss-20b", undefined],
    ["openai/gpt-oss-120b", `Bearer ${KEY}`],
  ]);
});

test("--base-url alone asks the server for its model", async () => {
  const w = await world();
  const data = [{ id: "nomic-embed" }, { id: "served", max_model_len: 4096 }];
  const server = createServer((request, response) =>
    response.end(request.url === "/v1/models" ? JSON.stringify({ data }) : "<html>"),
  );
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  expect((await w.run("doctor", "--base-url", url)).stdout).toMatch(/base-url\/served[\s\S]*4096 of context/);
  expect(await w.run("--base-url", `${url}/x`, "-p", "hi")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--model"),
  });
});

test("doctor says where keys come from and why the model is chosen, and goes on past a broken file", async () => {
  const w = await groq();
  w.env.GROQ_API_KEY = KEY;
  const { code, stdout } = await w.run("doctor");
  expect(stdout).toMatch(/groq +key from GROQ_API_KEY[\s\S]*groq\/openai\/gpt-oss-120b\n.*default of groq/);
  expect([code, stdout.includes(KEY)]).toEqual([0, false]);
  w.write(w.authPath, `{"groq": ${KEY}}`);
  const broken = await w.run("doctor");
  expect(broken.stdout).toMatch(/Versions[\s\S]*error .*auth\.json/);
  expect([broken.code, broken.stdout.includes("not-a-real")]).toEqual([2, false]);
});

test("--trace records requests, events and error bodies, without any key", async () => {
  const denied = { status: 401, error: `Bad key ${KEY}` };
  const w = await groq([toolCall("read", { path: ".env" }), denied]);
  Object.assign(w.env, { GROQ_API_KEY: KEY, XAI_API_KEY: "xai-another-key" });
  w.write(".env", "XAI_API_KEY=xai-another-key");
  await w.run("--model", "groq/gpt-oss-20b", "--trace", "trace.jsonl", "-p", "hi");
  const path = join(w.cwd, "trace.jsonl");
  const text = readFileSync(path, "utf8");
  const records = jsonLines(text);
  expect(records.map(({ type }) => type).join(" ")).toMatch(
    /^request response (event )+end request response error end$/,
  );
  expect(records.at(-2).body.error.message).toBe("Bad key [hidden]");
  expect(text).toContain("XAI_API_KEY=[hidden]");
  expect([text.includes(KEY), statSync(path).mode & 0o777]).toEqual([false, 0o600]);
});
