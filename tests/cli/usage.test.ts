import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FLAGS } from "../../src/cli/flags.ts";
import { world } from "../support/cli.ts";

test.each([
  [["--modle", "x"], 'Did you mean "--model"'],
  [["--model"], "--model needs a value"],
  [["--name", "--deny=bash"], "--name needs a value"],
  [["--model", "wern-1"], 'Did you mean "wren-1"'],
  [["--model", "mock/wren1"], 'Did you mean "wren-1"'],
  [["--model", "wren:hihg"], 'Did you mean "high"'],
  [["--provider", "mokc", "--model", "wren"], 'Did you mean "mock"'],
  [["--provider", "mock"], "needs --model"],
  [["--thinking", "hard"], "--thinking takes"],
  [["--tools", "raed"], 'Did you mean "read"'],
  [["--exclude-tools", "bsh"], 'Did you mean "bash"'],
  [["--tools", "read,+ls"], "not both"],
  [["--session", "nope"], 'No session matches "nope"'],
  [["--fork", "gone.jsonl"], "no session file"],
  [["--fork", "a", "-c"], "cannot be used with"],
  [["--session-id", "../up"], "../up"],
  [["@nots.md"], 'Did you mean "notes.md"'],
  [["--agent-dir", ""], "is empty"],
  [["--session-dir", "notes.md"], "is a file"],
  [["--max-turns", "0"], "--max-turns takes"],
  [["--max-cost", "lots"], "--max-cost takes"],
  [["--max-time", "5 fortnights"], "--max-time takes"],
  [["--output-schema", "notes.md"], "notes.md"],
  [["@."], "is a folder"],
  [["--model", "local"], "offline"],
])("%j is a usage error that says %j", async (flags, words) => {
  const w = await world();
  w.write("notes.md", "x");
  const { code, stdout, stderr } = await w.run("-p", "go", ...flags);
  expect(stderr).toContain(words);
  expect(stderr).not.toMatch(/\n\s+at /);
  expect([code, stdout, w.requests, w.sessionFiles()]).toEqual([2, "", [], []]);
});

test.each([
  ["settings.json", '{\n"retry": oops }', /settings\.json.*line 2/],
  ["settings.json", { defaultModel: "gone" }, /default model.*"gone"/],
  ["settings.json", { defaultTools: ["-bsh"] }, /"bsh" in the defaultTools/],
  ["models.json", "[", /models\.json/],
])("a bad %s starts no run", async (name, content, cause) => {
  const w = await world();
  w.agentFile(name, content);
  expect(await w.run("-p", "go")).toMatchObject({ code: 2, stderr: expect.stringMatching(cause) });
});

test("with no model, the message names both ways to get one", async () => {
  const w = await world();
  rmSync(join(w.agentDir, "models.json"));
  expect(await w.run("-p", "go")).toMatchObject({ code: 2, stderr: expect.stringMatching(/key.*--model local/) });
});

test("no prompt is a usage error", async () => {
  expect(await (await world()).run("-p", " ")).toMatchObject({ code: 2, stderr: expect.stringContaining("no prompt") });
});

test("the help names every flag", async () => {
  const { stdout } = await (await world()).run("-h");
  for (const name of Object.keys(FLAGS)) expect(stdout).toContain(`--${name}`);
});

test("--list-models prints a table, narrowed by a search", async () => {
  expect((await (await world()).run("--list-models", "HERON")).stdout).toBe(
    "provider  model    context  max-out  thinking  images  $/M-in  $/M-out\nmock      heron-2  128K     16.4K    yes       yes     2       10\n",
  );
});

test("--offline before a subcommand holds for it, and does not make it a prompt", async () => {
  const w = await world();
  const { code, stderr } = await w.run("--offline", "update", "--models");
  expect([code, w.requests]).toEqual([2, []]);
  expect(stderr).toContain("cannot be updated offline");
});
