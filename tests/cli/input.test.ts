import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { BIN, eventually, world } from "../support/cli.ts";
import { PIXEL } from "../support/samples.ts";

const PNG = Buffer.from(PIXEL, "base64");
const promptOf = (request) => request.body.messages.at(-1).content[0].text;

test("stdout holds the answer and nothing else", async () => {
  const w = await world(["答案"]);
  expect(await w.run("-p", "hi")).toEqual({ code: 0, stdout: "答案\n", stderr: "" });
  expect(w.requests[0].headers.authorization).toBe("Bearer mock-key");
  expect(w.requests[0].text.length).toBeLessThanOrEqual(5600);
});

test("the binary works through a link named pi", async () => {
  const w = await world();
  symlinkSync(BIN, w.path("pi"));
  expect((await w.shell("./pi -v")).stdout).toBe(`${manifest.version}\n`);
});

test("the first prompt is piped text, files and the first message; later messages follow", async () => {
  const w = await world(["one", "two"]);
  const path = w.write("a.md", "from file\n");
  w.write("dot.png", PNG);
  const { stdout } = await w.pipe("piped\n", "-p", "@a.md", "first", "second");
  expect(promptOf(w.requests[0])).toBe(`piped\n\n<file name="${path}">\nfrom file\n</file>\n\nfirst`);
  expect([promptOf(w.requests[1]), stdout]).toEqual(["second", "two\n"]);
});

test("an attached image reaches the model as an image", async () => {
  const w = await world(["ok"]);
  w.write("dot.png", PNG);
  await w.run("-p", "@dot.png", "look");
  expect(w.requests[0].body.messages.at(-1).content[1].image_url.url).toMatch(/^data:image\/png;base64,/);
});

test.each([
  ["a UTF-8 mark", Buffer.from("\ufeff总结\n这段")],
  ["UTF-16 and CRLF", Buffer.from("\ufeff总结\r\n这段\r\n", "utf16le")],
  ["big-endian UTF-16", Buffer.from("\ufeff总结\n这段", "utf16le").swap16()],
])("piped text with %s reads as the clean one", async (_, bytes) => {
  const w = await world(["ok"]);
  await w.pipe(bytes, "-p");
  expect(promptOf(w.requests[0])).toBe("总结\n这段");
});

test.each([
  ["another encoding", Buffer.from("c4e3bac3", "hex"), /not UTF-8/],
  ["binary data", Buffer.from("a\0b"), /binary/],
  ["more than the limit", Buffer.alloc(65 * 1024 * 1024, "a"), /64 MB/],
])("piped input in %s is refused", async (_, bytes, cause) => {
  const w = await world();
  expect(await w.pipe(bytes, "-p", "go")).toMatchObject({ code: 2, stderr: expect.stringMatching(cause) });
});

test("a silent pipe is waited for, with a word on stderr", async () => {
  const w = await world(["ok"]);
  const { child, output, done } = w.start("-p", "go");
  await eventually(() => output.stderr.includes("stdin"));
  child.stdin.end("late");
  await done;
  expect(promptOf(w.requests[0])).toBe("late\n\ngo");
});

test("a prompt may start with a dash", async () => {
  const w = await world(["ok", "ok"]);
  await w.run("-p", "- a list item");
  await w.run("-p", "--", "--help");
  expect(w.requests.map(promptOf)).toEqual(["- a list item", "--help"]);
});

test("the system prompt comes from text, a file or a pipe", async () => {
  const w = await world(["ok"]);
  w.write("more.md", "FROM-FILE");
  w.write("AGENTS.md", "FROM-CONTEXT");
  await w.shell(
    "pinion -p go -nc --system-prompt <(echo FROM-PIPE) --append-system-prompt more.md --append-system-prompt=FROM-TEXT",
  );
  expect(w.requests[0].body.messages[0].content).toMatch(/^FROM-PIPE.*FROM-FILE.*FROM-TEXT/s);
  expect(w.requests[0].text).not.toContain("FROM-CONTEXT");
});

test("a system prompt's file is found from the current folder, though the session runs in another", async () => {
  const w = await world(["ok", "ok"]);
  await w.run("-p", "go");
  w.write("role.md", "OF-THE-SESSION");
  w.write("here/role.md", "ROLE");
  w.write("here/more.md", "MORE");
  const prompts = ["--system-prompt", "role.md", "--append-system-prompt", "more.md"];
  await w.run("--cwd", "here", "--session", w.sessionFiles()[0], ...prompts, "-p", "again");
  expect(w.requests[1].body.messages[0].content).toMatch(/^ROLE.*MORE/s);
});

test("a project's settings count only when it is trusted", async () => {
  const w = await world(["ok", "ok"]);
  w.write(".pi/settings.json", { defaultModel: "heron-2", sessionDir: "kept-here" });
  expect((await w.run("-p", "go")).stderr).toContain("--approve");
  expect(w.sessionFiles(w.cwd)).toEqual([]);
  await w.run("-p", "go", "-a");
  expect(w.requests.map(({ body }) => body.model)).toEqual(["wren-1", "heron-2"]);
  expect(w.sessionFiles(w.path("kept-here"))).toHaveLength(1);
});

test.each([
  [["-t", "read,g*"], "read grep"],
  [["-t", "+ls,-bash"], "read edit write ls"],
  [["-xt", "write", "-xt", "e*"], "read bash"],
  [["-nt"], ""],
  [["-nbt"], ""],
])("%j offers the tools %j", async (flags, names) => {
  const w = await world(["ok"]);
  await w.run("-p", "go", ...flags);
  expect((w.requests[0].body.tools ?? []).map((tool) => tool.function.name).join(" ")).toBe(names);
});

test("a long piped prompt is the same in the request and in the session's file", async () => {
  const w = await world(["ok", "ok"], { contextWindow: 10_000_000 });
  const text = `${'a "quoted" \\ line\u2028 é 😀\n'.repeat(60_000)}end`;
  expect((await w.pipe(text, "--model", "wren-1", "-p")).code).toBe(0);
  expect((await w.run("-c", "-p", "again")).code).toBe(0);
  const isSent = ({ body }) => body.messages.some(({ content }) => (content[0]?.text ?? content) === text);
  expect(w.requests.map(isSent)).toEqual([true, true]);
  expect(w.read(w.sessionFiles()[0]).includes("\u2028")).toBe(false);
});
