// What every transport must do. Add a new transport to TRANSPORTS.
import { describe, expect, onTestFinished, test } from "vitest";
import {
  completeSimple,
  contentText,
  createAgentSessionFromServices,
  createAgentSessionRuntime,
  createAgentSessionServices,
  httpTransport,
  ModelRuntime,
  ReplyError,
  SessionManager,
  SettingsManager,
  streamSimple,
  type Transport,
} from "../../src/index.ts";
import { ending, frame, gate, never } from "../support/chat-server.ts";
import { scratch } from "../support/scratch.ts";
import { answerTo, connect, hello, modelAt } from "./fixtures.ts";

const TRANSPORTS: Record<string, Transport> = { httpTransport, fetch };
const APIS = ["openai-completions", "openai-responses", "anthropic-messages", "google-generative-ai"];

describe.each(Object.entries(TRANSPORTS))("%s", (_, transport) => {
  test.each(APIS)("sends the URL, headers and bytes that a wrapper sees, for %s", async (api) => {
    const { ask, requests } = await connect([{ status: 429, headers: { "retry-after": "2" } }], { api });
    let seen = { path: "", headers: {}, text: "" };
    const wrapper: Transport = (url, request) => {
      const { pathname, search } = new URL(url);
      seen = { path: pathname + search, headers: request.headers, text: new TextDecoder().decode(request.body) };
      return transport(url, { ...request, headers: { ...request.headers, "x-signature": "signed" } });
    };
    const { failure } = await ask(hello, { transport: wrapper, apiKey: "sk-secret" });
    expect(JSON.stringify(seen.headers)).toContain("sk-secret");
    expect(requests).toMatchObject([{ ...seen, headers: { ...seen.headers, "x-signature": "signed" } }]);
    expect(failure).toEqual({ kind: "transient", status: 429, retryAfterMs: 2000 });
  });

  test("streams the body as it arrives, and an abort closes the connection", async () => {
    const closed = gate();
    const { model } = await connect([{ handle: (to) => to.on("close", closed.open).write(frame({ content: "a" })) }]);
    const controller = new AbortController();
    const stream = streamSimple(model, hello, { transport, signal: controller.signal });
    for await (const event of stream) if (event.type === "text_delta") controller.abort();
    expect(await stream.result()).toMatchObject({ stopReason: "aborted", content: [{ text: "a" }] });
    await closed.opened;
  });

  test.each([{ until: never() }, { text: "a", hang: true }])("a silent server times out", async (reply) => {
    expect((await answerTo(reply, { transport, timeoutMs: 100 })).errorMessage).toContain("stalled");
  });

  test("follows no redirect", async () => {
    const other = await connect(["ok"]);
    const { errorMessage } = await answerTo({ status: 307, headers: { location: other.url } }, { transport });
    expect(errorMessage).toContain("Redirects are not followed");
    expect(other.requests).toEqual([]);
  });

  test.each([
    [(to) => to.destroy(), "Cannot reach"],
    [(to) => to.write(frame({ content: "a" }), () => to.destroy()), "ended before"],
  ])("a lost connection is transient", async (handle, message) => {
    const { failure, errorMessage } = await answerTo({ handle }, { transport });
    expect([failure?.kind, errorMessage]).toEqual(["transient", expect.stringContaining(message)]);
  });
});

test("a transport's own error fails the reply with its message", async () => {
  const transport = () => Promise.reject(new ReplyError("No credentials.", { kind: "auth" }));
  expect(await answerTo("ok", { transport })).toMatchObject({
    errorMessage: "No credentials.",
    failure: { kind: "auth" },
  });
});

test("Pi's names for a transport have no effect", async () => {
  const { model } = await connect(["ok"]);
  expect(contentText((await completeSimple(model, hello, { transport: "websocket" })).content)).toBe("ok");
});

test("a replacement session sends turns and summaries through its transport", async () => {
  const { model, requests } = await connect([]);
  const modelRuntime = new ModelRuntime({ modelsPath: null });
  modelRuntime.registerProvider("mock", { apiKey: "key", baseUrl: model.baseUrl, models: [modelAt(model.baseUrl)] });
  let count = 0;
  const transport = async () => new Response(frame({ content: `reply ${++count}` }) + ending());
  const settingsManager = SettingsManager.inMemory({ compaction: { keepRecentTokens: 1 } });
  const { cwd, agentDir } = scratch();
  const runtime = await createAgentSessionRuntime(
    async ({ sessionManager }) => {
      const services = await createAgentSessionServices({ cwd, agentDir, modelRuntime, settingsManager });
      const created = await createAgentSessionFromServices({ services, sessionManager, model, transport });
      return { ...created, services, diagnostics: [] };
    },
    { cwd, agentDir, sessionManager: SessionManager.inMemory(cwd) },
  );
  onTestFinished(() => runtime.dispose());
  await runtime.newSession();
  const { session } = runtime;
  session.agent.transport = "sse";
  await session.run("one");
  expect((await session.run("two")).text).toBe("reply 2");
  expect((await session.compact()).summary).toContain("reply 3");
  expect(requests).toEqual([]);
});
