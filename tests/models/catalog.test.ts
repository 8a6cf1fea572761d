import { calcPrice } from "@pydantic/genai-prices";
import { expect, test } from "vitest";
import { familyOf } from "../../src/ai/catalog/ids.ts";
import { PROVIDERS } from "../../src/ai/providers/table.ts";
import { emptyUsage } from "../../src/ai/types/usage.ts";
import { calculateCost, getModel, getModels, resolveCliModel } from "../../src/index.ts";
import { expectGenerated, table } from "../support/generated.ts";
import { runtimeWith } from "./support.ts";

const keys = (...names: string[]) => Object.fromEntries(names.map((name) => [`${name}_API_KEY`, "a-key"]));

test("each provider's default is of the family that its row names", async () => {
  const runtime = await runtimeWith();
  for (const [id, { defaultFamily }] of PROVIDERS) {
    const model = runtime.getProvider(id).getDefaultModel();
    expect(model && familyOf(model.id), id).toBe(defaultFamily);
  }
});

test.each(["anthropic", "openai", "google"])("%s's costs agree with the price library's own sums", (provider) => {
  for (const model of getModels(provider)) {
    for (const input of [1000, Math.floor(model.contextWindow * 0.9)]) {
      const usage = { input_tokens: input + 500, cache_read_tokens: 500, output_tokens: 2000 };
      const expected = calcPrice(usage, model.id, { providerId: provider });
      const { total } = calculateCost(model, { ...emptyUsage(), input, cacheRead: 500, output: 2000 });
      expect(total, model.id).toBeCloseTo(expected.total_price, 6);
    }
  }
});

test.each([
  ["sonnet", ["ANTHROPIC", "OPENROUTER"], /^anthropic\/claude-sonnet-5-5$/],
  ["sonnet", ["OPENROUTER"], /^openrouter\/anthropic\/claude-sonnet-5\.5$/],
  ["sonnet", [], /^anthropic\//],
  ["sonnet-5", ["ANTHROPIC"], /claude-sonnet-5$/],
  ["Sonnet 4.5", ["ANTHROPIC"], /claude-sonnet-4-5$/],
  ["opus", ["ANTHROPIC"], /claude-opus-5-5$/],
  ["opus", ["OPENROUTER"], /claude-opus-5\.5$/],
  ["claude", ["ANTHROPIC"], /sonnet/],
  ["gpt", ["OPENAI", "GROQ", "AZURE_OPENAI"], /^openai\/gpt-6\.1-sol$/],
  ["gpt", ["OPENROUTER"], /gpt-6\.1-sol$/],
  ["gpt-5", ["OPENAI"], /^openai\/gpt-5$/],
  ["gemini", ["GEMINI"], /^google\/gemini-3\.8-flash$/],
  ["flash", ["GOOGLE", "DEEPSEEK"], /^google\/gemini-3\.8-flash$/],
  ["flash-lite", ["GEMINI"], /gemini-3\.5-flash-lite$/],
  ["glm", ["ZAI"], /^zai\/glm-5\.3$/],
  ["claude-sonnet-5", ["OPENROUTER"], /^openrouter\/anthropic\/claude-sonnet-5$/],
  ["anthropic/claude-sonnet-5", ["OPENROUTER"], /^openrouter\//],
  ["claude-haiku-4-5-20251001", ["ANTHROPIC"], /^anthropic\/claude-haiku-4-5-20251001$/],
  ["anthropic/claude-sonnet-5-9", ["ANTHROPIC"], /^anthropic\/claude-sonnet-5-9$/],
  ["openrouter/openai/gpt-5:free", ["OPENROUTER"], /^openrouter\/openai\/gpt-5:free$/],
  ["ollama/qwen3:8b", [], /^ollama\/qwen3:8b$/],
])("%s, with keys for %j", async (cliModel, names, meant) => {
  const { model, error } = resolveCliModel({ cliModel, modelRuntime: await runtimeWith(keys(...names)) });
  expect(error ?? `${model.provider}/${model.id}`).toMatch(meant);
});

test("a key given with the name is not sent to whichever reseller has a key too", async () => {
  const modelRuntime = await runtimeWith(keys("OPENROUTER"));
  for (const cliModel of ["sonnet", "anthropic/claude-sonnet-5"])
    expect(resolveCliModel({ cliModel, modelRuntime, inlineApiKey: true }).model.provider).toBe("anthropic");
});

test("an ambiguous name lists the newest of each family", async () => {
  const { error } = resolveCliModel({ cliModel: "mini", modelRuntime: await runtimeWith(keys("OPENAI", "GEMINI")) });
  expect(error).toMatch(/o4-mini.*gpt-5\.4-mini/);
  expect(error).not.toMatch(/gemini|o3-mini/);
});

test("an id newer than the catalog has its family's levels, and no price", () => {
  expect(getModel("anthropic", "claude-opus-7")).toMatchObject({
    api: "anthropic-messages",
    reasoning: true,
    thinkingLevelMap: { max: "max" },
    cost: { input: 0 },
  });
});

test("the manual lists the providers of the table", async () => {
  const rows = [...PROVIDERS].map(([id, { name, keyVariables, baseUrl }]) => [
    `\`${id}\``,
    name,
    keyVariables?.map((variable) => `\`${variable}\``).join(" or ") ?? `none; at \`${baseUrl}\``,
    getModels(id).length > 0 ? "yes" : "no",
  ]);
  await expectGenerated("docs/providers.md", "providers", table(["id", "provider", "key", "in the catalog"], rows));
});
