import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { loadInstructions } from "../../src/resources/instructions.ts";
import { scratch } from "../support/scratch.ts";

const load = ({ cwd, agentDir }, options = {}) =>
  loadInstructions({ cwd, agentDir, projectTrusted: false, ...options });
const contents = (w, options = {}) => load(w, options).agentsFiles.map(({ content }) => content);

describe("context files", () => {
  test("one a folder: the user's, then from the root down", () => {
    const w = scratch();
    w.write(`${w.agentDir}/CLAUDE.md`, "user");
    w.write("../agents.md", "above");
    w.write("AGENTS.md", "project");
    w.write("CLAUDE.md", "second choice");
    w.write("sub/AGENTS.override.md", "override");
    w.write("sub/AGENTS.md", "overridden");
    expect(contents(w, { cwd: w.path("sub") })).toEqual(["user", "above", "project", "override"]);
    expect(contents(w, { noContextFiles: true })).toEqual([]);
  });

  test("an empty override turns a folder's file off", () => {
    const w = scratch();
    w.write("AGENTS.override.md", "\n");
    w.write("AGENTS.md", "off");
    expect(contents(w)).toEqual([]);
  });

  test("a file reached twice counts once", () => {
    const w = scratch();
    symlinkSync(w.write("AGENTS.md", "once"), `${w.agentDir}/AGENTS.md`);
    expect(contents(w)).toEqual(["once"]);
  });

  test.each(["../.aws/credentials", ".env", ".git/config"])("a project's link to %s is not followed", (target) => {
    const w = scratch();
    symlinkSync(w.write(target, "SECRET"), w.path("AGENTS.md"));
    const message = expect.stringMatching(/AGENTS.md is not used: it is a link/);
    expect(load(w)).toMatchObject({ agentsFiles: [], diagnostics: [{ type: "warning", message }] });
  });

  test.each(["../dotfiles/project.md", ".cursorrules"])("a project's link to %s is followed", (target) => {
    const w = scratch();
    symlinkSync(w.write("../dotfiles/agents", "user"), `${w.agentDir}/AGENTS.md`);
    symlinkSync(w.write(target, "project"), w.path("AGENTS.md"));
    expect(contents(w)).toEqual(["user", "project"]);
  });

  test("a worktree inside its repository uses its own copy", () => {
    const w = scratch();
    w.write("AGENTS.md", "main");
    w.write("tree/AGENTS.md", "branch");
    expect(contents(w, { cwd: w.path("tree") })).toEqual(["main", "branch"]);
    w.write("tree/.git", `gitdir: ${w.cwd}/.git/worktrees/tree\n`);
    expect(contents(w, { cwd: w.path("tree") })).toEqual(["branch"]);
  });

  test.each(["utf8", "utf16le"])("%s with a BOM and CRLF reads as the clean file", (encoding) => {
    const w = scratch();
    w.write("AGENTS.md", Buffer.from("\ufeff规则\r\ntwo\r\n", encoding));
    expect(contents(w)).toEqual(["规则\ntwo\n"]);
  });

  test.each([
    ["not UTF-8", (w) => w.write("AGENTS.md", Buffer.from("café", "latin1"))],
    ["no byte order mark", (w) => w.write("AGENTS.md", Buffer.from("rule", "utf16le"))],
    ["limit of 1 MB", (w) => w.write("AGENTS.md", "x".repeat(2 ** 20 + 1))],
    ["a folder", (w) => mkdirSync(w.path("AGENTS.md"))],
    ["a pipe", (w) => execFileSync("mkfifo", [w.path("AGENTS.md")])],
    ["a link to nothing", (w) => symlinkSync("moved.md", w.path("AGENTS.md"))],
  ])("a warning names the cause: %s", (cause, make) => {
    const w = scratch();
    make(w);
    const message = expect.stringMatching(new RegExp(`AGENTS.md.*${cause}`));
    expect(load(w)).toMatchObject({ agentsFiles: [], diagnostics: [{ type: "warning", message }] });
  });
});

describe("system prompt files", () => {
  test("the project's replace the user's only when it is trusted", () => {
    const w = scratch();
    w.write(`${w.agentDir}/SYSTEM.md`, "user");
    const path = w.write(".pi/SYSTEM.md", "project");
    w.write(".pi/APPEND_SYSTEM.md", "more");
    expect(load(w)).toMatchObject({ systemPrompt: "user", appendSystemPrompt: [] });
    expect(load(w, { projectTrusted: true })).toMatchObject({
      systemPrompt: "project",
      systemPromptSource: { path },
      appendSystemPrompt: ["more"],
    });
  });

  test("an option is a file's path or else text, and replaces the file found", () => {
    const w = scratch();
    w.write(`${w.agentDir}/APPEND_SYSTEM.md`, "replaced");
    const path = w.write("docs/p.md", "from file");
    const texts = ["docs", "long ".repeat(5000), "nul\0"];
    expect(load(w, { systemPrompt: "Be terse.", appendSystemPrompt: ["docs/p.md", ...texts] })).toMatchObject({
      systemPrompt: "Be terse.",
      systemPromptSource: undefined,
      appendSystemPrompt: ["from file", ...texts],
      appendSystemPromptSources: [{ path }],
      diagnostics: [],
    });
  });

  test("one that cannot be read is an error", () => {
    const w = scratch();
    const systemPrompt = w.write("p.md", Buffer.from("café", "latin1"));
    expect(load(w, { systemPrompt })).toMatchObject({ systemPrompt: undefined, diagnostics: [{ type: "error" }] });
  });
});

test("a prompt file that is missing is an error, not the text of the prompt", () => {
  const w = scratch();
  for (const systemPrompt of ["./prompt", "prompts/reviw.md", "/nowhere/p.TXT"]) {
    expect(load(w, { systemPrompt })).toMatchObject({ systemPrompt: undefined, diagnostics: [{ type: "error" }] });
  }
  for (const systemPrompt of ["/no_think", "Follow STYLE.md", "请遵守STYLE.md"]) {
    expect(load(w, { systemPrompt })).toMatchObject({ systemPrompt, diagnostics: [] });
  }
});
