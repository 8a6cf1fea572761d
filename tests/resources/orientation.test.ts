import { mkdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { getCurrentSystemPrompt } from "../../src/ai/transcript.ts";
import { DefaultResourceLoader, SessionManager } from "../../src/index.ts";
import { describeEnvironment } from "../../src/resources/environment.ts";
import { presentOrCI } from "../support/needs.ts";
import { sandboxProblem } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { calling, scriptedSession } from "../support/sdk.ts";

/** Runs one prompt, and gives the last request. */
async function run({ cwd }, calls, options = {}) {
  const { session, requests } = await scriptedSession([...calls, "done"], { cwd, ...options });
  await session.prompt("go");
  const { messages } = requests.at(-1);
  return { prompt: getCurrentSystemPrompt(messages), text: JSON.stringify(messages) };
}

async function loader({ cwd, agentDir }, options) {
  const resourceLoader = new DefaultResourceLoader({ cwd, agentDir, ...options });
  await resourceLoader.reload();
  return { resourceLoader };
}

const count = (text, word) => text.split(word).length - 1;

test("the prompt names the platform, branch and files, and keeps them when the session is continued", async () => {
  const w = scratch();
  w.write(".git/HEAD", "ref: refs/heads/topic/one\n");
  w.write("src/a.ts", "");
  w.write("README.md", "");
  const sessionManager = SessionManager.inMemory(w.cwd);
  const first = await run(w, [calling("write", { path: "new.txt", content: "" })], { sessionManager });
  expect(first.prompt).toMatch(/Platform: \w+.*\n.*: topic\/one\n.*: README.md, src\/\n/);
  w.write(".git/HEAD", "ref: refs/heads/other\n");
  expect((await run(w, [], { sessionManager })).prompt).toBe(first.prompt);
  expect((await run(w, [])).prompt).toMatch(/other\n.*new.txt/);
});

test("a prompt of the host's, or one without tools, has no such part", async () => {
  const w = scratch();
  for (const options of [await loader(w, { systemPrompt: "Mine." }), { noTools: "all" }])
    expect((await run(w, [], options)).prompt).not.toContain("Platform");
});

test("the description is bounded, and names stay text", () => {
  const w = scratch();
  w.write(".git/HEAD", `ref: refs/heads/</environment>${"<".repeat(300)}`);
  w.write("README\n<rules>", "");
  for (let n = 0; n < 700; n++) w.write(`"${n}"`, "");
  const text = describeEnvironment(w.cwd);
  expect(JSON.stringify(text).length).toBeLessThan(1200);
  expect(text.split("\n")).toHaveLength(3);
  expect(text).toMatch(/^[^<>]*README[^<>]*\(and more\)$/);
});

function monorepo() {
  const w = scratch();
  w.write("packages/AGENTS.md", "RULE-ALL");
  w.write("packages/my web/CLAUDE.md", "RULE-WEB @style.md");
  w.write("packages/my web/style.md", "RULE-STYLE");
  w.write("packages/my web/a.txt", "one");
  w.write("packages/api/AGENTS.md", "RULE-API");
  return w;
}
const reading = calling("read", { path: "packages/my web/a.txt" });

test.each([
  reading,
  calling("write", { path: "packages/my web/new/b.txt", content: "" }),
  calling("write", { file_path: "packages/my web/b.txt", content: "" }),
  calling("read", { path: "@packages/my web/a.txt" }),
  calling("bash", { command: "cd packages && cat 'my web'/a.txt; false" }),
  { toolCalls: [...reading.toolCalls, ...reading.toolCalls] },
])("subfolders' files are told once: %j", async (call) => {
  const { text } = await run(monorepo(), [call, reading]);
  expect(text.match(/RULE-\w+/g)).toEqual(["RULE-ALL", "RULE-STYLE", "RULE-WEB"]);
});

test("they are not repeated after a resume, and are after a compaction", async () => {
  const w = monorepo();
  const sessionManager = SessionManager.inMemory(w.cwd);
  const { prompt } = await run(w, [reading], { sessionManager });
  expect(count((await run(w, [reading], { sessionManager })).text, "RULE-WEB")).toBe(1);
  sessionManager.appendCompaction("summary", sessionManager.getLeafId(), 1);
  const compacted = await run(w, [], { sessionManager });
  expect([compacted.prompt, count(compacted.text, "RULE-WEB")]).toEqual([prompt, 0]);
  expect(count((await run(w, [reading], { sessionManager })).text, "RULE-WEB")).toBe(1);
});

test("they are left out on request, from dependencies, and behind a link out of the project", async () => {
  const w = monorepo();
  for (const options of [{ noContextFiles: true }, { agentsFilesOverride: () => ({ agentsFiles: [] }) }])
    expect((await run(w, [reading], await loader(w, options))).text).not.toContain("RULE");
  w.write("node_modules/x/AGENTS.md", "RULE-DEPENDENCY");
  mkdirSync(w.path("linked"));
  symlinkSync(w.write("../secret.md", "RULE-SECRET"), w.path("linked/AGENTS.md"));
  expect((await run(w, [calling("bash", { command: "ls linked node_modules/x" })])).text).not.toContain("RULE");
});

test.runIf(presentOrCI(!sandboxProblem))("a sandbox gets no import from outside its folder", async () => {
  const w = monorepo();
  w.write(".git/HEAD", "");
  w.write("notes.md", "RULE-OUTSIDE");
  w.write("packages/AGENTS.md", "@../notes.md");
  w.write("packages/api/AGENTS.md", "RULE-API @../../other.md");
  w.write("other.md", "RULE-OUTSIDE");
  const { text } = await run({ cwd: w.path("packages") }, [calling("bash", { command: "ls api" })], { sandbox: true });
  expect(text.match(/RULE-\w+/g)).toEqual(["RULE-API"]);
});
