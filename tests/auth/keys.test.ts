import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { InMemoryCredentialStore, ModelRuntime } from "../../src/index.ts";
import { hello, onlyKeys, runtimeWith } from "../models/support.ts";
import { chatServer } from "../support/chat-server.ts";
import { scratch } from "../support/scratch.ts";

const keyOf = async (runtime: ModelRuntime) => (await runtime.getAuth("groq"))?.auth.apiKey;
const stored = (key: string, more = {}) => ({ groq: { type: "api_key", key, ...more } });

test("the runtime's key wins, then auth.json, then models.json, then the variable", async () => {
  const runtime = await runtimeWith({ GROQ_API_KEY: "variable" }, { groq: { apiKey: "models" } }, stored("stored"));
  await runtime.setRuntimeApiKey("groq", "runtime");
  expect(await keyOf(runtime)).toBe("runtime");
  await runtime.removeRuntimeApiKey("groq");
  expect(await keyOf(runtime)).toBe("stored");
  await runtime.logout("groq");
  expect(await keyOf(runtime)).toBe("models");
  expect(await keyOf(await runtimeWith({ GROQ_API_KEY: "variable" }))).toBe("variable");
});

test("a proxy's unset key does not give way to the provider's own", async () => {
  const runtime = await runtimeWith({ GROQ_API_KEY: "real" }, { groq: { apiKey: "$PROXY_KEY" } });
  await expect(runtime.requireAuth("groq")).rejects.toThrow("set PROXY_KEY");
});

test("a stored key may read a variable, which its own env sets and the shell does not see", async () => {
  const runtime = await runtimeWith({}, {}, stored("$MINE", { env: { MINE: "own" } }));
  expect([await keyOf(runtime), runtime.getSecretVariables()]).toEqual(["own", ["MINE"]]);
});

test("a malformed entry is named, and not quoted", async () => {
  const runtime = await runtimeWith({ GROQ_API_KEY: "other" }, {}, { groq: "sk-bare" });
  await expect(runtime.requireAuth("groq")).rejects.toThrow(/^The entry "groq" in auth.json must look like [^-]*$/);
});

test("any key comes back as it was given", async () => {
  onlyKeys();
  const runtime = await ModelRuntime.create({ modelsPath: null, credentials: new InMemoryCredentialStore() });
  const keys = fc.string({ unit: fc.constantFrom(..."!{}$aB_&"), minLength: 1 });
  await fc.assert(
    fc.asyncProperty(keys, async (key) => {
      await runtime.login("groq", "api_key", { prompt: async () => key });
      expect(await keyOf(runtime)).toBe(key);
    }),
  );
});

test("a command runs once, and again when its key is rejected", async () => {
  const log = scratch().write("log", "");
  const denied = { status: 401 };
  const { url, requests } = await chatServer(["one", "two", denied, "three", denied, denied]);
  const runtime = await runtimeWith({}, { groq: { baseUrl: url } }, stored(`!printf x >> ${log}; cat ${log}`));
  const ask = async () => (await runtime.completeSimple(runtime.getModels("groq")[0], hello)).stopReason;
  expect([await ask(), await ask(), await ask(), await ask()]).toEqual(["stop", "stop", "stop", "error"]);
  expect(requests.map(({ headers }) => headers.authorization.slice(7))).toEqual(["x", "x", "x", "xx", "xx", "xxx"]);
  expect(readFileSync(log, "utf8")).toBe("xxx");
});

test("an Azure model's own address outranks the variable", async () => {
  const [own, other] = [await chatServer([{ status: 400 }]), await chatServer([])];
  const runtime = await runtimeWith({ AZURE_OPENAI_API_KEY: "az", AZURE_OPENAI_BASE_URL: other.url });
  await runtime.completeSimple({ ...runtime.getModel("azure", "gpt-5"), baseUrl: own.url }, hello);
  expect([own.requests.length, other.requests.length]).toEqual([1, 0]);
});

test("Azure has its account's address, header and deployment", async () => {
  const runtime = await runtimeWith({ AZURE_OPENAI_API_KEY: "az" });
  const model = runtime.getModel("azure", "gpt-5");
  expect(() => runtime.assertUsable(model)).toThrow("AZURE_OPENAI_BASE_URL");
  const { url, requests } = await chatServer([{ status: 400 }]);
  onlyKeys({
    AZURE_OPENAI_API_KEY: "az",
    AZURE_OPENAI_BASE_URL: url,
    AZURE_OPENAI_DEPLOYMENT_NAME_MAP: "a=b, gpt-5=mine",
  });
  expect((await runtime.completeSimple(model, hello)).model).toBe("gpt-5");
  expect(requests).toMatchObject([{ headers: { "api-key": "az" }, body: { model: "mine" } }]);
});
