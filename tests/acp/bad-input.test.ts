import { expect, test } from "vitest";
import { eventually, jsonLines, world } from "../support/cli.ts";
import { editor, MODEL } from "./support.ts";

const refusal = (code: number, words: string) => ({ code, message: expect.stringContaining(words) });
const line = (message: object) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;

test("a bad request is refused with its cause, and the connection goes on", async () => {
  const w = await world(["Fine."]);
  const e = await editor(w);
  await expect(e.thread("nope").prompt("Hi")).rejects.toMatchObject(refusal(-32002, '"nope"'));
  await e.thread("nope").cancel();
  await expect(e.request("session/load", { sessionId: "../nope", cwd: w.cwd, mcpServers: [] })).rejects.toMatchObject(
    refusal(-32002, "no stored session"),
  );
  await expect(e.open({ cwd: "project" })).rejects.toMatchObject(refusal(-32602, "absolute"));
  await expect(e.open({ cwd: w.write("file", "") })).rejects.toMatchObject(refusal(-32602, "folder"));
  const sse = { type: "sse", name: "old", url: w.url, headers: [] };
  await expect(e.open({ mcpServers: [sse] })).rejects.toMatchObject(refusal(-32602, '"old" uses sse'));
  const s = await e.open();
  await expect(s.prompt(" ")).rejects.toMatchObject(refusal(-32602, "empty"));
  await expect(s.prompt({ type: "audio", data: "", mimeType: "audio/wav" })).rejects.toThrow("audio");
  await expect(s.prompt({ type: "image", data: "AAAA", mimeType: "image/png" })).rejects.toThrow("not a PNG");
  expect(await s.prompt("Hi")).toEqual({ stopReason: "end_turn" });
});

test("a broken line affects nothing else, and requests are answered though stdin has closed", async () => {
  const w = await world();
  const input = `{"jsonrpc":\nnull\n[]\n\n${line({ id: 1, method: "initialize", params: { protocolVersion: 1 } })}${line({ id: 2, method: "session/new", params: { cwd: w.cwd, mcpServers: [] } })}${line({ id: 3, method: "nope" })}`;
  const { code, stdout } = await w.pipe(input, "--mode", "acp", ...MODEL);
  const answer = (wanted: unknown) => jsonLines(stdout).find(({ id }) => id === wanted);
  expect(code).toBe(0);
  expect(answer(null).error.code).toBe(-32700);
  expect(answer(1).result.agentInfo.name).toBe("pinion");
  expect(answer(2).result.sessionId).toBeTypeOf("string");
  expect(answer(3).error.code).toBe(-32601);
});

test("a cancel that arrives with its prompt is not lost", async () => {
  const w = await world([{ hang: true }]);
  const e = await editor(w);
  const { sessionId } = await e.open();
  const prompt = { id: "p", method: "session/prompt", params: { sessionId, prompt: [{ type: "text", text: "Hi" }] } };
  e.child.stdin.write(line(prompt) + line({ method: "session/cancel", params: { sessionId } }));
  const { result } = await eventually(() => jsonLines(e.output.stdout).find(({ id }) => id === "p"));
  expect(result).toEqual({ stopReason: "cancelled" });
});

test("a missing key asks for authentication, and one added later is found", async () => {
  const w = await world(["Hello."]);
  w.agentFile("models.json", { providers: {} });
  const named = await (await editor(w, ["--model", "anthropic/claude-sonnet-4-5"])).open();
  await expect(named.prompt("Hi")).rejects.toMatchObject(refusal(-32000, "ANTHROPIC_API_KEY"));
  const e = await editor(w, []);
  await expect(e.open()).rejects.toMatchObject(refusal(-32000, "No model is set up"));
  w.agentFile("models.json", { providers: { mock: w.provider } });
  expect(await (await e.open()).prompt("Hi")).toEqual({ stopReason: "end_turn" });
});

test.each([["Hello"], ["--continue"]])("%s on the command line is refused", async (argument) => {
  const { code, stdout, stderr } = await (await world()).run("--mode", "acp", argument);
  expect([code, stdout]).toEqual([2, ""]);
  expect(stderr).toContain("--mode acp");
});
