import { execFileSync } from "node:child_process";
import { linkSync, statSync, symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { markdownToHtml } from "../../src/base/text/markdown-html.ts";
import { exportHtml } from "../../src/export/html.ts";
import { exportJsonl } from "../../src/export/jsonl.ts";
import { SessionManager } from "../../src/index.ts";
import { call, reply, result, user } from "../compaction/support.ts";
import { scratch } from "../support/scratch.ts";

function stored() {
  const files = scratch();
  const history = SessionManager.create(files.cwd, files.root);
  const page = async () => files.read(await exportHtml(history, undefined, files.cwd));
  return { ...files, history, page };
}

test("the page shows every branch, compacted messages, diffs and images", async () => {
  const { history, page } = stored();
  const fork = history.appendMessage(user("FIRST", [{ type: "image", mimeType: "image/png", data: "AAAA" }]));
  history.appendMessage(reply("LEFT"));
  history.branch(fork);
  history.appendMessage(reply([{ type: "thinking", thinking: "PONDER" }, call("a", "edit")], 1234));
  history.appendMessage(result("a", "\x1b[31mEDITED\x1b[0m", { details: { diff: "-1 old\n+1 new" } }));
  history.appendCompaction("SHORT", null, 9);
  history.appendMessage(reply("**done**"));
  const text = await page();
  expect(text).toMatch(/FIRST.*Other branch.*LEFT.*PONDER.*<del>-1 old<\/del><ins>\+1 new.*\nEDITED<.*SHORT/s);
  for (const part of ["<strong>done</strong>", "data:image/png;base64,AAAA", "1,234", "default-src"]) {
    expect(text).toContain(part);
  }
});

test("text stays text in every field", async () => {
  const { history, page } = stored();
  const bad = '"><marquee x="';
  history.appendSessionInfo(bad);
  const images = [bad, "image/png"].map((mimeType) => ({ type: "image" as const, mimeType, data: bad }));
  history.appendLabelChange(history.appendMessage(user(bad, images)), bad);
  const content = [{ type: "text" as const, text: bad }, call("a", bad, { [bad]: bad })];
  history.appendMessage({ ...reply(content), model: { html: bad } as never, stopReason: "error", errorMessage: bad });
  history.appendMessage(result("a", bad, { details: { diff: bad } }));
  history.appendCustomMessageEntry(bad, bad, true);
  history.appendCompaction(bad, null, 1);
  expect(await page()).not.toContain("<marquee");
});

test("Markdown yields only harmless tags and addresses", () => {
  const pieces = fc.constantFrom(
    ...["<script>", "<pre>", "<img src=x onerror=y ", "<!--", ">", "[a](", "![a](", ")", "javascript:x", '"', "<"],
    ...["&#106;avascript:x", "https://a.test/", "\n", "\n\n", "```", "`", "[a]: ", "[a]", " ", "\\", "*", "- [x] "],
  );
  const harmless =
    /<\/?(?:p|br|hr|pre|code|em|strong|ul|li|blockquote|a)>|<code class="[^"<>]*">|<input [a-z=" ]*>|<a href="https:[^"<>]*" target="_blank" rel="noopener noreferrer">/g;
  fc.assert(
    fc.property(fc.array(pieces, { maxLength: 14 }), (parts) => {
      expect(markdownToHtml(parts.join("")).replace(harmless, "")).not.toMatch(/[<>]/);
    }),
    { seed: 6, numRuns: 3000 },
  );
  expect(markdownToHtml("a Vec<T> b")).toBe("<p>a Vec&lt;T&gt; b</p>\n");
  expect(markdownToHtml(`${">".repeat(20_000)} deep`)).toContain("deep");
});

test("an export is private, and replaces no session under any name", async () => {
  const { history, cwd, path, read } = stored();
  history.appendMessage(user("hi"));
  await history.flush();
  const file = history.getSessionFile() ?? "";
  const before = read(file);
  symlinkSync(file, path("soft"));
  linkSync(file, path("hard"));
  for (const name of [file, "soft", "hard"]) {
    await expect(exportHtml(history, name, cwd)).rejects.toThrow("is a session file");
    expect(() => exportJsonl(history, name, cwd)).toThrow("is a session file");
  }
  expect(read(file)).toBe(before);
  expect(statSync(await exportHtml(history, "new/page.html", cwd)).mode & 0o777).toBe(0o600);
});

test("JSONL holds the current branch, and opens as a session", () => {
  const { history, cwd } = stored();
  const fork = history.appendMessage(user("hi"));
  history.appendMessage(reply("LEFT"));
  history.branch(fork);
  history.appendMessage(reply("KEPT"));
  expect(SessionManager.open(exportJsonl(history, undefined, cwd)).getEntries()).toEqual(history.getBranch());
});

test("JSONL has the name and the labels that were given on another branch", () => {
  const { history, cwd } = stored();
  const first = history.appendMessage(user("hi"));
  history.appendLabelChange(first, "cleared");
  const fork = history.appendSessionInfo("Old");
  history.appendSessionInfo("New");
  history.appendLabelChange(first, undefined);
  history.appendLabelChange(fork, "set");
  history.branch(fork);
  const copy = SessionManager.open(exportJsonl(history, undefined, cwd));
  expect([copy.getSessionName(), copy.getLabel(first), copy.getLabel(fork)]).toEqual(["New", undefined, "set"]);
});

test.skipIf(process.platform === "win32")("a folder or a pipe is refused as such", async () => {
  const { history, cwd, path } = stored();
  execFileSync("mkfifo", [path("pipe")]);
  await expect(exportHtml(history, cwd, cwd)).rejects.toThrow("is a folder");
  await expect(exportHtml(history, "pipe", cwd)).rejects.toThrow("is a device or a pipe");
});
