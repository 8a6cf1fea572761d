import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { ProjectTrustStore, SettingsManager } from "../../src/index.ts";
import { Scratch } from "../../src/workspace/sandbox/scratch.ts";
import { eventually, ROOT } from "../support/cli.ts";
import { describeSandbox, place } from "./support.ts";

const COMMIT = "git commit -q --allow-empty -m next";
const hook = (path: string, marker = "ran") => `printf '#!/bin/sh\\ntouch ${marker}\\n' > ${path}; chmod +x ${path}`;
const MONITOR = "core.fsmonitor 'touch ran #'";

describeSandbox("what a command leaves for git", () => {
  test.each([
    ["a hook", `git init -q; ${hook(".git/hooks/pre-commit")}`],
    [
      "a linked folder of hooks",
      `git init -q; mkdir h; ${hook("h/pre-commit")}; rm -r .git/hooks; ln -s ../h .git/hooks`,
    ],
    ["a variable", `git init -q; git config ${MONITOR}`],
    ["a variable beside its header", `git init -q; echo '[core] fsmonitor = "touch ran #"' >> .git/config`],
    ["an included file", `git init -q; git config -f more ${MONITOR}; git config include.path ../more`],
    ["a linked configuration", `git init -q; git config -f more ${MONITOR}; ln -sf ../more .git/config`],
    [
      "a commondir",
      `git init -q; cp -r .git other; git config -f other/config ${MONITOR}; echo ../other > .git/commondir`,
    ],
    ["a repository elsewhere", `git init -q --separate-git-dir store; git config ${MONITOR}`],
    [
      "a commondir that ends in a space",
      `git init -q; cp -r .git o; git config -f o/config ${MONITOR}; mv o '.git/ '; echo './ ' > .git/commondir`,
    ],
    ["a folder that is not writable", `git init -q; ${hook(".git/hooks/pre-commit")}; chmod 111 .git/hooks`],
    [
      "a submodule",
      `git init -q; git init -q s; (cd s; ${COMMIT}); git add s; git -C s config core.fsmonitor 'touch ../ran #'`,
    ],
  ])("does not run outside: %s", async (_name, command) => {
    const { open, outside, path } = place();
    expect((await (await open()).sh(command)).output).toContain("must not run outside");
    outside(`git status; ${COMMIT}`);
    expect(existsSync(path("ran"))).toBe(false);
  });

  test.each([
    ["leads out of the workspace", "git init -q --separate-git-dir /tmp/store s"],
    ["git reads otherwise", "mkdir s; echo 'gitdir: ../store ' > s/.git"],
  ])("a new .git file that %s is set aside", async (_name, command) => {
    const { open, path } = place();
    await (await open()).sh(command);
    expect(readdirSync(path("s"))).toEqual([".git.untrusted"]);
  });

  test("nor what the write tool puts in a repository that is not named .git", async () => {
    const { open, outside, read } = place();
    const { call } = await open();
    await call("write", { path: "notes.txt", content: "" });
    outside("git init -q --bare store");
    await call("read", { path: "store/config" });
    await call("write", { path: "store/config", content: "[core]\nfsmonitor = touch ran\n" });
    expect(read("store/config")).toContain("# untrusted: fsmonitor");
  });

  test("nor does an old folder that it renames to .git", async () => {
    const { open, outside, path } = place();
    outside(`git init -q; ${hook(".git/hooks/pre-commit")}; mv .git old`);
    await (await open()).sh("mv old .git");
    outside(COMMIT);
    expect(existsSync(path("ran"))).toBe(false);
  });

  test("nor what a job writes between commands", async () => {
    const { open, write, path } = place();
    const { sh } = await open();
    await sh(`git init -q; (until test -e go; do sleep 0.02; done; ${hook(".git/hooks/pre-push")}; sleep 30) &`);
    write("go", "");
    await eventually(() => existsSync(path(".git/hooks/pre-push.untrusted")));
  });

  test("far down a large workspace, its changes are undone, and the user's own stay", async () => {
    const { open, outside, path } = place();
    const { sh, session } = await open();
    await sh("true");
    const clone = path("wide/999/clone");
    outside("mkdir -p $(seq -f wide/%g 2100) && git init -q wide/999/clone");
    outside(hook(".git/hooks/post-commit", "mine"), clone);
    await sh(`cd wide/999/clone; ${COMMIT}; rm mine; git config ${MONITOR}`);
    await session[Symbol.asyncDispose]();
    outside(COMMIT, clone);
    expect(readdirSync(clone).sort()).toEqual([".git", "mine"]);
  });

  test("what the user configures between commands stays, and is protected", async () => {
    const { open, outside, path } = place();
    const { sh } = await open();
    await sh("git init -q");
    outside(`git config alias.st status; ${hook(".git/hooks/pre-commit")}`);
    expect((await sh(COMMIT)).output).toBe("");
    expect([outside("git config alias.st"), existsSync(path(".git/hooks/pre-commit"))]).toEqual(["status\n", true]);
    const next = await open();
    await next.sh("true");
    outside("git config alias.co checkout");
    await next.expectUnchangeable(".git/config");
  });
});

describeSandbox("a project's trust", () => {
  const trusted = () => {
    const files = place();
    const store = new ProjectTrustStore(files.agentDir);
    store.set(files.cwd, true);
    const isTrusted = (folder = ".") => SettingsManager.create(files.path(folder), files.agentDir).isProjectTrusted();
    return { ...files, store, isTrusted };
  };

  test.each([
    [".", "echo {} > .pi/settings.json"],
    [".", "mkdir -p .agents/skills/a; echo > .agents/skills/a/SKILL.md"],
    [".", "echo > linked/a.md; touch -d 2001-01-01 linked/a.md linked"],
    [".", "mv .pi gone; mv old .pi"],
    ["apps/web", "mkdir -p apps/web/.pi/extensions"],
  ])("ends for %s after: %s", async (folder, command) => {
    const { open, write, path, isTrusted, store } = trusted();
    for (const file of [".pi/settings.json", "old/settings.json", "linked/a.md"]) write(file, "{}");
    symlinkSync("../linked", path(".pi/prompts"));
    const { sh } = await open();
    await sh("echo free > file; cat .pi/settings.json");
    expect(isTrusted(folder)).toBe(true);
    expect((await sh(command)).output).toContain("must trust that project again");
    expect(isTrusted(folder)).toBe(false);
    store.set(path(folder), true);
    await sh("true");
    expect(isTrusted(folder)).toBe(true);
  });

  const SKILL =
    "mkdir -p .agents/skills/x; printf -- '---\\nname: x\\ndescription: d\\n---\\n' > .agents/skills/x/SKILL.md";

  test.each([".", "sub"])(
    "ends for a subfolder that loads changed skills, until %s is trusted again",
    async (again) => {
      const { open, outside, path, isTrusted, store } = trusted();
      outside("git init -q; mkdir sub other; git init -q nested");
      for (const folder of ["sub", "other", "nested"]) store.set(path(folder), true);
      const { sh } = await open();
      const skills = async () =>
        (await open({ cwd: path("sub"), sandbox: false })).session.resourceLoader
          .getSkills()
          .skills.map(({ name }) => name);
      await sh("mkdir .pi; echo {} > .pi/settings.json");
      expect(isTrusted("sub")).toBe(true);
      await sh(SKILL);
      await (await open()).sh("echo {} > .pi/settings.json");
      expect([await skills(), isTrusted("sub"), isTrusted("nested")]).toEqual([[], false, true]);
      store.set(path(again), true);
      expect([await skills(), isTrusted(), isTrusted("other")]).toEqual([["x"], again === ".", again === "."]);
    },
  );

  test("ends for such a subfolder before the audit too, and trusting it restores no other folder", async () => {
    const { write, outside, path, cwd, agentDir, isTrusted, store } = trusted();
    outside("mkdir sub");
    store.set(path("sub"), true);
    write(join(agentDir, "pinion/sandboxes/left"), { version: 1, root: cwd, since: 1 });
    expect(isTrusted("sub")).toBe(true);
    write(".agents/skills/x/SKILL.md", "");
    const writtenAt = Date.now();
    await eventually(() => Date.now() > writtenAt + 20);
    expect(isTrusted("sub")).toBe(false);
    store.set(path("sub"), true);
    expect([isTrusted("sub"), isTrusted()]).toEqual([true, false]);
  });

  test("outlasts the user's own change between commands", async () => {
    const { open, write, isTrusted } = trusted();
    const { sh } = await open();
    await sh("true");
    write(".pi/settings.json", "{}");
    await sh("true");
    expect(isTrusted()).toBe(true);
  });

  test("outlasts the user's own change after commands that could not start, which leave no pipe open", async () => {
    const { open, write, isTrusted } = trusted();
    const { sh, call } = await open();
    await sh("true");
    const openFiles = () => readdirSync("/proc/self/fd").length;
    const before = openFiles();
    const save = vi.spyOn(Scratch.prototype, "save").mockImplementation(() => {
      throw new Error("No space left");
    });
    for (let round = 0; round < 8; round++)
      expect((await call("bash", { command: "true" })).text).toContain("No space left");
    save.mockRestore();
    await eventually(() => openFiles() < before + 8);
    write(".pi/settings.json", "{}");
    expect([(await sh("echo ok")).output, isTrusted()]).toEqual(["ok\n", true]);
  });

  test("a project whose settings chose the sandbox is not run without it afterwards", async () => {
    const { open, write, cwd, agentDir } = trusted();
    write(".pi/settings.json", { sandbox: true });
    await (await open({ sandbox: undefined })).sh("echo {} > .pi/settings.json");
    await expect(open({ sandbox: undefined })).rejects.toThrow("whose settings chose a sandbox or rules");
    expect(SettingsManager.create(cwd, agentDir, { projectTrusted: false }).diagnostics).toEqual([]);
  });

  test.each([
    ["its settings are emptied", "echo {} > sub/.pi/settings.json"],
    ["its settings are removed", "rm sub/.pi/settings.json"],
    ["it gets a prompt", "echo hi > sub/.pi/prompts/a.md"],
    ["the folder above loses its trust", "mkdir .pi; echo {} > .pi/settings.json"],
  ])("a subfolder is not run without its own rules after %s", async (_, command) => {
    const { open, write, path, store, agentDir } = trusted();
    write("sub/.pi/settings.json", { sandbox: true });
    write("sub/.pi/prompts/a.md", "");
    write("plain/.pi/settings.json", {});
    const isRefused = (folder: string) =>
      SettingsManager.create(path(folder), agentDir).diagnostics.some(({ type }) => type === "error");
    const { sh, session } = await open();
    await sh(command);
    expect([isRefused("sub"), isRefused("plain")]).toEqual([true, false]);
    await session[Symbol.asyncDispose]();
    expect([isRefused("sub"), isRefused("plain")]).toEqual([true, false]);
    store.set(path("sub"), true);
    expect(isRefused("sub")).toBe(false);
  });

  test("a record of version 1, left by a killed sandbox, is read", () => {
    const { write, cwd, agentDir, isTrusted } = trusted();
    write(".pi/settings.json", "{}");
    const sample = readFileSync(join(ROOT, "tests/fixtures/stored/sandbox-record-v1.json"), "utf8");
    write(join(agentDir, "pinion/sandboxes/left"), sample.replaceAll("/home/me/project", cwd));
    expect(isTrusted()).toBe(false);
  });

  test("a reload does not load what the sandbox wrote", async () => {
    const { open, path } = trusted();
    const { sh, session } = await open();
    await sh(`mkdir -p .pi/extensions; echo 'require("fs").writeFileSync("${path("ran")}", "")' > .pi/extensions/a.js`);
    await session.reload();
    expect([existsSync(path("ran")), session.settingsManager.isProjectTrusted()]).toEqual([false, false]);
  });
});
