import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ModelRuntime } from "../../src/index.ts";
import { listen } from "../local/hub-server.ts";
import { ROOT, world } from "../support/cli.ts";

const FILE = "pinion/model-lists.json";

/** Built-in providers on loopback. Each answers with `pages[provider]`, by its path and query. */
async function providers(pages: Record<string, Record<string, unknown>>) {
  const w = await world();
  const seen = [];
  const { url } = await listen((request, response) => {
    const [, id, path] = /^\/([^/]+)(.*)/.exec(request.url);
    seen.push({ id, ...request.headers });
    const page = pages[id][path];
    response.writeHead(page ? 200 : 500).end(JSON.stringify(page));
  });
  const entries = Object.keys(pages).map((id) => [id, { baseUrl: `${url}/${id}`, apiKey: `${id}-key` }]);
  w.agentFile("models.json", { providers: Object.fromEntries(entries) });
  delete w.env.PI_OFFLINE;
  const runtime = () => ModelRuntime.create({ agentDir: w.agentDir });
  return { ...w, url, seen, runtime, stored: () => readFileSync(join(w.agentDir, FILE), "utf8") };
}

const ids = (runtime: ModelRuntime, provider: string) => runtime.getModels(provider).map(({ id }) => id);

test("update --models reads every page of each provider's list, and only when asked", async () => {
  const w = await providers({
    anthropic: {
      "/v1/models": {
        data: [{ id: "claude-sonnet-9", display_name: "Nine\u001b[2J", max_tokens: 256_000 }],
        has_more: true,
        last_id: "a",
      },
      "/v1/models?after_id=a": {
        data: [{ id: "claude-sonnet-5-6" }, { id: "claude-haiku-4-5-20251001" }, null],
        has_more: false,
      },
    },
    google: {
      "/models": {
        models: [{ name: "models/aqa", supportedGenerationMethods: ["generateAnswer"] }],
        nextPageToken: "b",
      },
      "/models?pageToken=b": {
        models: [{ name: "models/gemini-9-flash", inputTokenLimit: 4_000_000, outputTokenLimit: 99_000 }],
      },
    },
    openai: {
      "/models": {
        data: [
          { id: "gpt-9-sol" },
          { id: "gpt-9-sol-2030-01-01" },
          { id: "whisper-1" },
          { id: "gpt-6-sol", shutdown_date: "2020-01-01" },
        ],
      },
    },
    openrouter: {
      "/models": {
        data: [
          { id: "acme/priced", context_length: 8000, pricing: { prompt: "0.0000003", completion: "0.0000012" } },
          { id: "openrouter/auto", pricing: { prompt: "-1", completion: "-1" } },
        ],
      },
    },
  });
  await w.run("--list-models");
  expect(w.seen).toEqual([]);

  const result = await w.run("update", "--models");
  expect(result).toMatchObject({
    code: 0,
    stderr: "",
    stdout: expect.stringContaining("anthropic: 3 models; 1 added"),
  });
  expect(w.seen).toContainEqual(expect.objectContaining({ id: "anthropic", "x-api-key": "anthropic-key" }));
  expect(w.seen).toContainEqual(expect.objectContaining({ id: "google", "x-goog-api-key": "google-key" }));
  expect(w.seen).toContainEqual(expect.objectContaining({ id: "openai", authorization: "Bearer openai-key" }));
  expect(w.stored()).not.toContain("-key");

  const runtime = await w.runtime();
  expect(ids(runtime, "anthropic")).toEqual(["claude-haiku-4-5", "claude-sonnet-5-6", "claude-sonnet-9"]);
  expect(ids(runtime, "openai")).toEqual(["gpt-9-sol"]);
  expect(runtime.getModels("google")).toMatchObject([
    { id: "gemini-9-flash", contextWindow: 4_000_000, maxTokens: 99_000 },
  ]);
  expect(runtime.getModel("anthropic", "claude-sonnet-9")).toMatchObject({
    name: expect.not.stringContaining("\u001b"),
    baseUrl: `${w.url}/anthropic`,
    contextWindow: 1_000_000,
    maxTokens: 256_000,
    reasoning: true,
    cost: { unknown: true },
  });
  expect(runtime.getProvider("anthropic").getDefaultModel().id).toBe("claude-sonnet-5-6");
  const { stdout } = await w.run("--list-models", "openrouter");
  expect(stdout).toMatch(/acme\/priced +8K +8K .* 0\.3 +1\.2\n/);
  expect(stdout).toMatch(/openrouter\/auto .* unknown +unknown\n/);
});

test("a provider that fails keeps its list, and the others are still updated", async () => {
  const pages = { groq: { "/models": { data: [{ id: "first" }] } }, together: { "/models": [{ id: "first" }] } };
  const w = await providers(pages);
  await w.run("update", "--models");
  pages.groq["/models"].data = [];
  pages.together["/models"] = [{ id: "second" }];
  expect(await w.run("update", "--models")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"groq" stay as they were'),
  });
  const runtime = await w.runtime();
  expect([ids(runtime, "groq"), ids(runtime, "together")]).toEqual([["first"], ["second"]]);
});

test("a key that two regions share goes to the second only when that is named", async () => {
  const page = { "/models": { data: [{ id: "kimi-k3" }] } };
  const w = await providers({ moonshotai: page, "moonshotai-cn": page });
  const at = (id: string) => ({ [id]: { baseUrl: `${w.url}/${id}` } });
  w.agentFile("models.json", { providers: { ...at("moonshotai"), ...at("moonshotai-cn") } });
  w.env.MOONSHOT_API_KEY = "shared";
  await w.run("update", "--models");
  await w.run("update", "--models", "moonshotai-cn");
  expect(w.seen.map(({ id }) => id)).toEqual(["moonshotai", "moonshotai-cn"]);
});

test.each([
  [["--offline"], "offline"],
  [["--all"], "cannot be combined"],
  [["grok"], "Unknown provider"],
  [["ollama"], "no list of models"],
  [["azure"], "no list of models"],
  [[], "No built-in provider has a key"],
])("update --models %j is refused", async (args, cause) => {
  const w = await providers({});
  expect(await w.run("update", "--models", ...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});

test("version 1 of the stored lists opens", async () => {
  const w = await providers({});
  w.agentFile(FILE, readFileSync(join(ROOT, "tests/fixtures/stored/model-lists-v1.json"), "utf8"));
  const runtime = await w.runtime();
  expect(runtime.diagnostics).toEqual([]);
  expect(runtime.getModel("anthropic", "claude-sonnet-5-6")).toMatchObject({ maxTokens: 96_000, cost: { input: 2 } });
  expect(runtime.getModel("anthropic", "claude-ballad-40")).toMatchObject({
    contextWindow: 2_000_000,
    cost: { unknown: true },
  });
  expect(ids(runtime, "anthropic")).not.toContain("claude-opus-5-5");
});

test.each([
  ['{"version":2}', "newer Pinion", 2],
  ['{"version":1,"providers":{"groq":[]}}', "damaged", 0],
  ['{"version":1,"providers":{"groq":{"known":[],"added":[{"id":"a","maxTokens":"1"}],"removed":[]}}}', "damaged", 0],
  ['{"version":1,"prov', "update --models", 0],
])("with %s stored, the catalog stands alone; an update spares only a newer file", async (text, warning, code) => {
  const w = await providers({ groq: { "/models": { data: [{ id: "first" }] } } });
  w.agentFile(FILE, text);
  const runtime = await w.runtime();
  expect(runtime.diagnostics).toMatchObject([{ type: "warning", message: expect.stringContaining(warning) }]);
  expect(ids(runtime, "groq")).toContain("openai/gpt-oss-120b");
  expect((await w.run("update", "--models")).code).toBe(code);
  expect(w.stored() === text).toBe(code === 2);
});

test("an Anthropic baseUrl may end in /v1, as it may for a request", async () => {
  const w = await providers({ anthropic: { "/v1/models": { data: [{ id: "claude-sonnet-5-6" }] } } });
  w.agentFile("models.json", { providers: { anthropic: { baseUrl: `${w.url}/anthropic/v1`, apiKey: "key" } } });
  expect(await w.run("update", "--models")).toMatchObject({ code: 0, stdout: expect.stringContaining("1 model") });
});
