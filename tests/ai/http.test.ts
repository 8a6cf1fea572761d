import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { completeSimple, streamSimple } from "../../src/ai.ts";
import { chatServer, frame, gate } from "../support/chat-server.ts";
import { answerTo, connect, hello, modelAt } from "./fixtures.ts";

afterEach(() => void vi.unstubAllEnvs());

test.each([
  [401, "bad key", "auth"],
  [402, "pay", "quota"],
  [429, { type: "insufficient_quota", message: "spent" }, "quota"],
  [429, { details: [{ violations: [{ quotaId: "RequestsPerDay" }] }] }, "quota"],
  [429, "You exceeded your current quota", "transient"],
  [400, "at most 500 items; rate limit; overloaded", "request"],
  [400, { code: "context_length_exceeded" }, "overflow"],
  [400, "This model's maximum context length is 8192 tokens", "overflow"],
  [500, "Context size has been exceeded", "overflow"],
  [413, { code: "rate_limit_exceeded", message: "Request too large" }, "request"],
  [408, "slow", "transient"],
  [529, "busy", "transient"],
])("%i %j is a failure of kind %s", async (status, error, kind) => {
  expect((await answerTo({ status, error })).failure).toEqual({ kind, status });
});

test("the server's wait is reported in each of its forms", async () => {
  const wait = async (headers: Record<string, string>, error?: object) =>
    (await answerTo({ status: 429, headers, error })).failure?.retryAfterMs;
  expect(await wait({ "retry-after": "2" })).toBe(2000);
  expect(await wait({ "retry-after": "2", "retry-after-ms": "150" })).toBe(150);
  expect(await wait({ "retry-after": new Date(Date.now() + 600_000).toUTCString() })).toBeGreaterThan(500_000);
  expect(await wait({}, { details: [{ retryDelay: "38s" }] })).toBe(38_000);
  expect(await wait({ "retry-after": "soon" })).toBeUndefined();
});

test("an error is one short line without the key", async () => {
  const { errorMessage } = await answerTo(
    { status: 401, error: `Wrong key\n\x1b[31msk-secret ${"x".repeat(9000)}` },
    { apiKey: "sk-secret\n" },
  );
  expect(errorMessage).toMatch(/^mock answered 401: Wrong key \[hidden\] x+…\. Check the API key/);
  expect(errorMessage?.length).toBeLessThan(800);
});

test("an endless error body is read only in part", async () => {
  expect((await answerTo({ status: 500, raw: "x".repeat(200_000), hang: true })).failure?.status).toBe(500);
});

test("a header with a line break is refused unsent and unshown", async () => {
  const { ask, requests } = await connect([]);
  const { errorMessage } = await ask(hello, { apiKey: "sk-a\r\nb" });
  expect(errorMessage).toMatch(/authorization header/);
  expect(errorMessage).not.toContain("sk-a");
  expect(requests).toEqual([]);
});

test("a web page is named as one", async () => {
  const message = await answerTo({ raw: "<html>\n<title>Sign in</title>\n</html>" });
  expect(message.errorMessage).toMatch(/a web page \(Sign in\).*baseUrl/);
  expect(message.failure?.kind).toBe("request");
});

test("a redirect is not followed", async () => {
  const elsewhere = await chatServer(["ok"]);
  expect((await answerTo({ status: 307, headers: { location: elsewhere.url } })).errorMessage).toMatch(
    /redirect.*baseUrl/,
  );
  expect(elsewhere.requests).toEqual([]);
});

test("an unknown api and a bad address fail the reply", async () => {
  expect((await completeSimple(modelAt("", { api: "nope" }), hello)).errorMessage).toMatch(
    /"nope".*openai-completions/,
  );
  expect((await completeSimple(modelAt("nowhere"), hello)).errorMessage).toMatch(/baseUrl/);
});

test("keep-alives are no progress", async () => {
  const message = await answerTo(
    {
      handle(response) {
        const timer = setInterval(() => response.write(`: alive\n\n${frame({ content: "" })}`), 10);
        response.on("close", () => clearInterval(timer));
      },
    },
    { timeoutMs: 100 },
  );
  expect(message).toMatchObject({ errorMessage: expect.stringContaining("stalled"), failure: { kind: "transient" } });
});

test("a server that never answers stalls", async () => {
  expect((await answerTo({ until: gate().opened }, { timeoutMs: 50 })).errorMessage).toContain("stalled");
});

test("an event past the limit is refused", async () => {
  const message = await answerTo({ raw: ["data: ", ...Array(65).fill(Buffer.alloc(2 ** 20, "x"))], hang: true });
  expect(message).toMatchObject({ errorMessage: expect.stringContaining("64 MB"), failure: { kind: "request" } });
});

test("an abort keeps the text so far and closes the connection", async () => {
  const closed = gate();
  const { model } = await connect([
    { handle: (response) => response.on("close", closed.open).write(frame({ content: "so far" })) },
  ]);
  const controller = new AbortController();
  const stream = streamSimple(model, hello, { signal: controller.signal });
  for await (const { type } of stream) if (type === "text_delta") controller.abort();
  expect(await stream.result()).toMatchObject({ stopReason: "aborted", content: [{ text: "so far" }] });
  await closed.opened;
});

test("a connection is reused, and replaced when the server has dropped it", async () => {
  const drop = { handle: (response) => response.destroy() };
  const { ask, requests } = await connect(["a", drop, "b", drop, drop]);
  await ask();
  expect((await ask()).content).toEqual([{ type: "text", text: "b" }]);
  expect(requests.map(({ port }) => port === requests[0]?.port)).toEqual([true, true, false]);
  expect(await ask()).toMatchObject({
    errorMessage: expect.stringMatching(/Cannot reach.*ECONNRESET/),
    failure: { kind: "transient" },
  });
});

test("a proxy carries the request, unless NO_PROXY lists the host", async () => {
  const proxy = await chatServer(["proxied", "proxied"]);
  const { ask, url } = await connect(["direct"]);
  const address = `http://me:p%40ss@${new URL(proxy.url).host}`;
  for (const name of ["no_proxy", "NO_PROXY"]) vi.stubEnv(name, "");
  expect((await ask(hello, { proxy: address })).content).toMatchObject([{ text: "proxied" }]);
  expect(proxy.requests[0]).toMatchObject({
    path: `${url}/chat/completions`,
    headers: { "proxy-authorization": `Basic ${btoa("me:p@ss")}` },
  });
  vi.stubEnv("http_proxy", address);
  expect((await ask()).content).toMatchObject([{ text: "proxied" }]);
  vi.stubEnv("no_proxy", "other, 127.0.0.1");
  expect((await ask(hello, { proxy: address })).content).toMatchObject([{ text: "direct" }]);
});

test("a password may hold a bare %, in a proxy's address and in a baseUrl", async () => {
  const { ask, url, requests } = await connect(["proxied", "direct"]);
  for (const name of ["no_proxy", "NO_PROXY"]) vi.stubEnv(name, "");
  const address = url.replace("//", "//me:100%sure%40@");
  await ask(hello, { proxy: address });
  await completeSimple(modelAt(address), hello);
  const login = `Basic ${btoa("me:100%sure@")}`;
  expect(requests.map(({ headers }) => headers)).toMatchObject([
    { "proxy-authorization": login },
    { authorization: login },
  ]);
});

test("https is tunnelled, so that the proxy never sees the key", async () => {
  let seen = "";
  const proxy = createServer().on("connect", (request, socket) => {
    seen = JSON.stringify([request.url, request.headers]);
    socket.end("HTTP/1.1 407 Login\r\ncontent-length: 0\r\n\r\n");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  for (const name of ["no_proxy", "NO_PROXY"]) vi.stubEnv(name, "");
  const host = `127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const message = await completeSimple(modelAt(`https://${host}/v1`), hello, { proxy: host, apiKey: "sk-secret" });
  expect(message.errorMessage).toMatch(/407.*proxy's user name/);
  expect(seen).toContain(host);
  expect(seen).not.toContain("sk-secret");
});

test("an error hides the password of the baseUrl, in each form that the server saw", async () => {
  const login = Buffer.from("me:open@sesame").toString("base64");
  const { url } = await chatServer([{ status: 401, error: `No: ${login}, open@sesame, open%40sesame` }]);
  const { errorMessage } = await completeSimple(modelAt(url.replace("//", "//me:open%40sesame@")), hello);
  expect(errorMessage).toContain("No: [hidden], [hidden], [hidden].");
});
