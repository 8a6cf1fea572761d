import { expect, test, vi } from "vitest";
import { ModelRuntime } from "../../src/index.ts";
import { findModelByName } from "../../src/models/model-name.ts";
import { chatServer } from "../support/chat-server.ts";
import { scratch } from "../support/scratch.ts";

const base = { api: "openai-completions", baseUrl: "http://127.0.0.1:1/v1" };
const load = (providers: object) => ModelRuntime.create({ modelsPath: scratch().write("models.json", { providers }) });
const hello = { messages: [{ role: "user" as const, content: "hi", timestamp: 0 }] };

test("a model takes the defaults, its provider's values, its own, then its override", async () => {
  const own = { id: "m", cost: { input: 1, output: 2 }, compat: { supportsStore: true }, headers: { secret: "x" } };
  const runtime = await load({
    p: {
      ...base,
      compat: { supportsDeveloperRole: false },
      models: [own, { id: "art", type: "image" }],
      modelOverrides: { m: { cost: { output: 9 } } },
    },
  });
  expect(runtime.getModels("p")).toEqual([
    {
      ...base,
      id: "m",
      name: "m",
      provider: "p",
      input: ["text"],
      reasoning: false,
      contextWindow: 128_000,
      maxTokens: 16_384,
      cost: { input: 1, output: 9, cacheRead: 1, cacheWrite: 1 },
      compat: { supportsDeveloperRole: false, supportsStore: true },
    },
  ]);
});

test.each([
  [
    { ...base, models: [{ id: "m", contextWindow: "8k" }] },
    '"providers.p.models.0.contextWindow" must be a whole number',
  ],
  [{ ...base, compat: { supportsStore: "false" } }, '"providers.p.compat.supportsStore" must be true or false'],
  [{ ...base, compat: { max_tokens_field: "max_tokens" } }, 'must be spelt "maxTokensField"'],
  [{ ...base, models: ["m"] }, '"providers.p.models" must be a list of objects'],
  [{ ...base, models: [{ name: "m" }] }, 'needs an "id"'],
  [{ ...base, baseUrl: "localhost:8080" }, "http://"],
  [{ api: base.api, baseURL: base.baseUrl }, 'must be spelt "baseUrl"'],
  [{ baseUrl: base.baseUrl, models: [{ id: "m" }] }, 'needs "api"'],
])("%j is refused by its cause", async (provider, cause) => {
  await expect(load({ p: provider })).rejects.toThrow(cause);
});

test("keys and headers come from variables and commands", async () => {
  const { url, requests } = await chatServer(["ok"]);
  const runtime = await load({
    p: { ...base, baseUrl: url, apiKey: "!echo from-command", headers: { "x-team": "$TEAM" }, models: [{ id: "m" }] },
  });
  const [model] = runtime.getModels("p");
  expect((await runtime.completeSimple(model, hello)).errorMessage).toContain("set TEAM");
  vi.stubEnv("TEAM", "blue");
  await runtime.completeSimple(model, hello);
  vi.unstubAllEnvs();
  expect(requests[0].headers).toMatchObject({ authorization: "Bearer from-command", "x-team": "blue" });
});

const named = (...ids: string[]) => ids.map((id) => ({ id }));
const shop = {
  a: { ...base, models: named("lark-4.9", "lark-4.10", "tern:low", "org/kite", "owl-small", "owl-large", "shared") },
  b: { ...base, apiKey: "$UNSET_KEY", models: named("shared") },
};

test.each([
  ["LARK-4.9", "a/lark-4.9", undefined],
  ["lark:high", "a/lark-4.10", "high"],
  ["tern:low", "a/tern:low", undefined],
  ["A/tern:low", "a/tern:low", undefined],
  ["tern:low:max", "a/tern:low", "max"],
  ["org/kite", "a/org/kite", undefined],
  ["shared", "a/shared", undefined],
  ["b/shared", "b/shared", undefined],
  ["a/brand-new-model", "a/brand-new-model", undefined],
])("%s means %s", async (name, meant, level) => {
  const { model, thinkingLevel } = findModelByName(await load(shop), name);
  expect([`${model.provider}/${model.id}`, thinkingLevel]).toEqual([meant, level]);
});

test("an ambiguous name lists the candidates", async () => {
  const runtime = await load(shop);
  expect(() => findModelByName(runtime, "owl")).toThrow("a/owl-small, a/owl-large");
});

test("a key that has no effect draws a warning, unless it turns something off", async () => {
  const compat = { supportsStrictTools: true, supportsToolSearch: false, supportsStor: true };
  const { diagnostics } = await load({ p: { ...base, compat, models: [{ id: "m", inputLimits: {} }] } });
  expect(diagnostics.map(({ message }) => /\.(\w+)" has no effect/.exec(message)?.[1])).toEqual([
    "supportsStrictTools",
    "supportsStor",
    "inputLimits",
  ]);
});

test("a provider whose id has slashes is found from its model's full name", async () => {
  const serving = (...ids: string[]) => ({ ...base, apiKey: "key", models: ids.map((id) => ({ id })) });
  const id = "server=http://127.0.0.1:1";
  const runtime = await load({ [id]: serving("m", "maker/m"), [`${id}/b`]: serving("m") });
  const find = (name: string, provider?: string) => findModelByName(runtime, name, provider);
  expect(find(`${id}/m`).model).toMatchObject({ provider: id, id: "m" });
  expect(find(`${id}/m`, id).model).toMatchObject({ provider: id, id: "m" });
  expect(find(`${id}/b/m`).model).toMatchObject({ provider: `${id}/b`, id: "m" });
  expect(find(`${id.toUpperCase()}/maker/m:high`)).toMatchObject({
    model: { provider: id, id: "maker/m" },
    thinkingLevel: "high",
  });
});
