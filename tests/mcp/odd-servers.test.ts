import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Loose } from "../../src/base/loose.ts";
import { type ChatReply, chatServer, event, toolCall } from "../support/chat-server.ts";
import { jsonLines, world } from "../support/cli.ts";

/** Lists `tools` as given, and answers a call with `answer` or, without one, with its arguments. */
const SERVER = `
  const { tools, answer, failure, progress } = JSON.parse(process.env.SCRIPT);
  require("fs").writeFileSync("started.json", JSON.stringify([...process.argv.slice(1), process.env.MODE]));
  require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    const result = {
      initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {}, prompts: null }, serverInfo: { name: "s", version: "1" }, instructions: null },
      "tools/list": { tools, nextCursor: null },
      "tools/call": answer ?? { content: [{ type: "text", text: JSON.stringify(params?.arguments), annotations: null }], isError: null },
    }[method];
    const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
    const isCall = method === "tools/call";
    if (isCall && progress) send({ method: "notifications/progress", params: { ...params._meta, ...progress } });
    const reply = isCall && failure ? { error: failure } : { result, error: null };
    if (id !== undefined) setTimeout(() => send({ id, ...reply }), progress ? 200 : 0);
  });`;

async function withServer(script: object, replies: ChatReply[], entry: Loose = {}) {
  const w = await world([...replies, "done"]);
  w.env.SCRIPT = JSON.stringify(script);
  const args = ["-e", SERVER, ...(entry.args ?? [])];
  w.agentFile("mcp.json", { mcpServers: { s: { command: process.execPath, exposure: "direct", ...entry, args } } });
  async function prompt() {
    const { stdout, stderr } = await w.run("--mode", "json", "-p", "go");
    const ends = jsonLines(stdout).filter(({ type }) => type === "tool_execution_end");
    return { stderr, texts: ends.map(({ result }) => result.content.map(({ text }: Loose) => text)) };
  }
  return { ...w, prompt };
}

const TEXT = { type: "string" };
const object = (properties: object) => ({ type: "object", properties });

test("odd tools stay usable, and one that cannot be is left out by name", async () => {
  const tools = [
    { name: "union", description: null, inputSchema: { anyOf: [object({ id: TEXT }), object({ slug: TEXT })] } },
    { name: "bare" },
    { name: "odata", inputSchema: { ...object({ $top: { type: "int" }, top: TEXT }), required: ["$top"] } },
    { name: "python", inputSchema: object({ v: { ...TEXT, pattern: "^\\w+$" }, lost: { $ref: "#/$defs/gone" } }) },
    { name: "list", inputSchema: { type: "array" } },
  ];
  const w = await withServer({ tools }, [
    toolCall("mcp__s__union", { slug: "a" }),
    toolCall("mcp__s__bare"),
    toolCall("mcp__s__odata", { top_2: 5, top: "x" }),
    toolCall("mcp__s__python", { v: "café", lost: 1 }),
  ]);
  const { stderr, texts } = await w.prompt();
  expect(texts.flat()).toEqual(['{"slug":"a"}', "{}", '{"$top":5,"top":"x"}', '{"v":"café","lost":1}']);
  expect(stderr).toContain('The tool "list" is left out');
});

test.each([
  ["application/json", "2025-06-18"],
  ["text/event-stream", "2025-06-18"],
  ["application/json", "2026-07-28"],
])("in %s under %s, pages, null fields and one bad tool cost no other tool", async (type, protocol) => {
  const isStateless = protocol === "2026-07-28";
  const pages = {
    first: { tools: [{ name: "bad", inputSchema: 7 }, { name: "one" }], nextCursor: "second" },
    second: { tools: [{ name: "two", description: null, inputSchema: { properties: {} } }], nextCursor: null },
  };
  const serve: ChatReply = ({ body }) => ({
    handle(response) {
      const { id, method, params } = body ?? {};
      if (id === undefined) return response.writeHead(method ? 202 : 405).end();
      const about = { capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } };
      const answer = {
        initialize: { ...about, protocolVersion: protocol },
        "server/discover": { ...about, supportedVersions: [protocol] },
        "tools/list": pages[params?.cursor ?? "first"],
        "tools/call": { content: [{ type: "text", text: "ran" }], structuredContent: { next: null } },
      }[method];
      const envelope = isStateless ? { resultType: "complete", ttlMs: 0, cacheScope: "private" } : { _meta: null };
      const message = { jsonrpc: "2.0", id, result: { ...answer, ...envelope }, error: null };
      response.writeHead(200, { "content-type": type });
      return response.end(type === "application/json" ? JSON.stringify(message, null, 1) : event(message));
    },
  });
  const { url } = await chatServer(Array(20).fill(serve));
  const w = await world([toolCall("mcp__s__two"), "done"]);
  w.agentFile("mcp.json", { mcpServers: { s: { url, exposure: "direct", ...(isStateless && { protocol }) } } });
  const { stderr } = await w.run("-p", "go");
  expect(stderr).toContain('The tool "bad" is left out');
  expect(w.requests[0].text).toContain("mcp__s__one");
  expect(w.requests[1].body.messages.at(-1).content).toMatch(/ran\s+{"next":null}/);
});

test("a pattern that a provider might refuse goes into the description, and still judges the call", async () => {
  const properties = { odd: { ...TEXT, description: "SQL.", pattern: "(?i)^select" }, plain: { pattern: "^a+$" } };
  const w = await withServer({ tools: [{ name: "t", inputSchema: object(properties) }] }, [
    toolCall("mcp__s__t", { odd: "SELECT 1" }),
    toolCall("mcp__s__t", { odd: "drop" }),
  ]);
  expect((await w.prompt()).texts.flat()).toEqual(['{"odd":"SELECT 1"}', expect.stringContaining("must match")]);
  expect(w.requests[0].body.tools.at(-1).function.parameters.properties).toEqual({
    odd: { ...TEXT, description: "SQL.\nMust match the pattern (?i)^select" },
    plain: properties.plain,
  });
});

test.each([
  [["Found 2."], { boards: ["A", "B"] }, ["Found 2.", '{"boards":["A","B"]}']],
  [['{ "rows": 2 }'], { rows: 2 }, ['{ "rows": 2 }']],
  [["hello"], { result: "hello" }, ["hello"]],
  [["a", "2"], { result: ["a", 2] }, ["a", "2"]],
  [[], { result: [] }, ['{"result":[]}']],
])("beside the texts %j, the model gets the data %j once", async (said, structuredContent, expected) => {
  const answer = { content: said.map((text) => ({ type: "text", text })), structuredContent };
  const w = await withServer({ tools: [{ name: "t" }], answer }, [toolCall("mcp__s__t")]);
  expect((await w.prompt()).texts).toEqual([expected]);
});

// biome-ignore-start lint/suspicious/noTemplateCurlyInString: these are the variables of mcp.json
test.each([
  [{ content: [{ type: "text", text: "made", annotations: { lastModified: "2025-01-01T10:00:00" } }] }, ["made"]],
  [{ content: [{ type: "json", json: 1 }, "made"] }, ['{"type":"json","json":1}', "made"]],
  [{ content: [{ type: "image", mimeType: "image/svg+xml", data: "data:image/svg+xml;base64,PHN2Zy8+" }] }, ["<svg/>"]],
  [{ content: "made" }, ["made"]],
  [{ content: [], structuredContent: [1, 2] }, ['{"result":[1,2]}']],
  [{ content: "made", structuredContent: null }, ["made"]],
])("the flawed result %j reaches the model", async (answer, expected) => {
  const w = await withServer({ tools: [{ name: "t" }], answer }, [toolCall("mcp__s__t")]);
  expect((await w.prompt()).texts).toEqual([expected]);
});

test("an error's data reaches the model", async () => {
  const failure = { code: -32602, message: "Invalid params", data: { missing: "owner" } };
  const w = await withServer({ tools: [{ name: "t" }], failure }, [toolCall("mcp__s__t")]);
  expect((await w.prompt()).texts).toEqual([['MCP server "s": Invalid params ({"missing":"owner"})']]);
});

test("progress with null fields counts", async () => {
  const progress = { progress: 1, total: null, message: "indexing" };
  const w = await withServer({ tools: [{ name: "t" }], progress }, [toolCall("mcp__s__t")]);
  const { stdout } = await w.run("--mode", "json", "-p", "go");
  const update = jsonLines(stdout).find(({ type }) => type === "tool_execution_update");
  expect(JSON.stringify(update)).toContain("indexing");
});

test("variables expand in every field, and a list does not show their values", async () => {
  const w = await withServer({ tools: [] }, [], {
    command: "${NODE_PROGRAM}",
    args: ["${KEY}/x", "${UNSET:-lazy}", "${UNSET:-}", "$KEY", "$${KEY}", "${UNSET:-${KEY}}"],
    env: { MODE: "${UNSET:-quick}" },
    cwd: "${UNSET:-.}",
    timeout: "${UNSET:-30}",
    enabled: "${UNSET:-true}",
  });
  Object.assign(w.env, { NODE_PROGRAM: process.execPath, KEY: "s3cret" });
  const { code, stdout } = await w.run("mcp", "list", "--json");
  expect(code).toBe(0);
  expect(stdout).not.toContain("s3cret");
  const started = JSON.parse(readFileSync(join(w.cwd, "started.json"), "utf8"));
  expect(started).toEqual(["s3cret/x", "lazy", "", "$KEY", "${KEY}", "s3cret", "quick"]);
});

test("an unset variable is named, unless its server is turned off", async () => {
  const w = await world([]);
  w.agentFile("mcp.json", { mcpServers: { on: { url: "${BASE}/mcp" }, off: { url: "${OTHER}", enabled: false } } });
  const { code, stdout, stderr } = await w.run("mcp", "list");
  expect(code).toBe(1);
  expect(stdout + stderr).toContain('"url" needs the environment variable BASE');
  expect(stdout + stderr).not.toContain("OTHER");
});
// biome-ignore-end lint/suspicious/noTemplateCurlyInString: see above
