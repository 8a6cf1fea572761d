import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { SettingsManager } from "../../src/index.ts";
import { describeSandbox, place, SECRET } from "./support.ts";

const COMMIT = "echo $RANDOM > file && git add file && git commit -qm inside";
const INIT = "git init -q . && git commit -q --allow-empty -m first";

describeSandbox("git in a sandbox", () => {
  test("commits under the user's name, but cannot change hooks or configuration", async () => {
    const { open, outside, path } = place();
    outside(`${INIT} && rm -r .git/hooks`);
    const { sh, expectUnchangeable, session } = await open();
    expect(await sh(`${COMMIT} && git switch -qc topic && git status --short`)).toMatchObject({
      output: "",
      exitCode: 0,
    });
    expect(outside("git log -1 --format='%an: %s'")).toBe("A. User: inside\n");
    for (const each of [".git/config", ".git/hooks/pre-commit", ".git/commondir"]) await expectUnchangeable(each);
    expect((await sh("mv .git moved || git config core.pager evil")).exitCode).not.toBe(0);
    await session[Symbol.asyncDispose]();
    expect(readdirSync(path(".git")).filter((name) => /commondir|pinion/.test(name))).toEqual([]);
  });

  test("core.hooksPath, included files and a hook's link are protected, present or not", async () => {
    const { open, outside, write, path } = place();
    outside(`${INIT} && git config include.path ../team.cfg && git config includeIf.onbranch:x.path ../later.cfg`);
    write("team.cfg", '[Core] ; ours\r\n  HooksPath = ".husky/_" # note\r\n');
    write(".husky/pre-commit", "lint");
    write("scripts/hook", "lint");
    symlinkSync("../../scripts/hook", path(".git/hooks/pre-push"));
    const { sh, expectUnchangeable } = await open();
    for (const each of ["team.cfg", ".husky/_/pre-commit", ".husky/pre-commit", "scripts/hook"])
      await expectUnchangeable(each);
    expect((await sh("echo > later.cfg")).output).toContain("renamed to later.cfg.untrusted");
    expect(existsSync(path("later.cfg"))).toBe(false);
    expect((await sh(COMMIT)).exitCode).toBe(0);
  });

  test("a linked worktree commits, and sees nothing of the main checkout", async () => {
    const { open, outside, root, write, path } = place();
    outside(`${INIT} && git worktree add -q ../linked`);
    const { sh, expectUnchangeable, lookAt } = await open({ cwd: join(root, "linked") });
    expect(await sh(COMMIT)).toMatchObject({ output: "", exitCode: 0 });
    const inMain = ["config", "hooks/pre-commit", "worktrees/linked/commondir"].map((name) => path(`.git/${name}`));
    for (const each of [".git", ...inMain]) await expectUnchangeable(each);
    expect((await lookAt(write("untracked", SECRET))).text).not.toContain(SECRET);
  });

  test("the user's ignore file and conditional identity apply, and no token or program of theirs", async () => {
    const { open, outside, write, home, cwd } = place();
    write(join(home, "ignored"), ".env\r\n");
    write(join(home, "work.cfg"), `[user]\nemail = work@example.com\n[github]\ntoken = ${SECRET}\n`);
    outside(`${INIT} && git config --global core.excludesFile '~/ignored'`);
    outside(`git config --global 'includeIf.gitdir:${cwd}/.path' work.cfg && git config --global commit.gpgsign true`);
    write(".env", "");
    const { sh } = await open();
    expect((await sh("touch a; git add -A; git commit -qm a; git ls-files; git log -1 --format=%ae")).output).toBe(
      "a\nwork@example.com\n",
    );
    expect((await sh("git init -q /tmp/other; git -C /tmp/other config user.email")).output).toBe("a@example.com\n");
    expect((await sh("git config -l; grep -rs -D skip . /run/sandbox")).output).not.toContain(SECRET);
  });

  test("stash -u, clean and a switch that changes .pi and .agents work, and nothing else shows", async () => {
    const { open, outside, write, read } = place();
    const files = [".pi/prompts/a.md", ".agents/skills/x/SKILL.md"];
    for (const file of files) write(file, "one");
    outside(`${INIT} && git add . && git commit -qm 1 && git switch -qc other`);
    for (const file of files) write(file, "two");
    outside("git commit -qam 2 && git switch -q -");
    const { sh } = await open({ settingsManager: SettingsManager.inMemory({}, { projectTrusted: true }) });
    const work = "touch new && git stash -qu && git stash pop >/dev/null && git clean -fdq && git switch -q other";
    expect(await sh(`${work} && git status -s && ls -A`)).toMatchObject({
      output: ".agents\n.git\n.pi\n",
      exitCode: 0,
    });
    expect(files.map(read)).toEqual(["two", "two"]);
  });

  test("a subfolder of a repository commits its own changes, and cannot change the rest", async () => {
    const { open, outside, write, path } = place();
    for (const file of ["top", "sub/a"]) write(file, "one");
    outside(`${INIT} && git add . && git commit -qm 1`);
    const { sh, expectUnchangeable } = await open({ cwd: path("sub") });
    expect((await sh("echo two > a && git commit -qam 2 && git show --name-only --format=")).output).toBe("sub/a\n");
    for (const each of ["top", ".git/config", ".git/hooks/pre-commit"]) await expectUnchangeable(path(each));
  });

  test("neither a repository in the home folder nor one above a hidden folder is shown", async () => {
    const { open, outside, write, home, path } = place();
    for (const folder of [home, path(".")]) outside(INIT, folder);
    const [inHome, served] = [dirname(write(join(home, "app/a"), "")), dirname(write("all/one/a", ""))];
    for (const options of [{ cwd: inHome }, { cwd: served, sandbox: { hidden: [path("all")] } }])
      expect((await (await open(options)).sh("git log")).output).toContain("not a git repository");
  });

  test("a clone into the empty workspace keeps its remote, and tracks branches", async () => {
    const { open, outside } = place();
    const origin = `git init -q /tmp/origin && (cd /tmp/origin && ${COMMIT} && git branch topic)`;
    const { sh } = await open();
    expect(await sh(`${origin} && git clone -q /tmp/origin .`)).toMatchObject({ output: "", exitCode: 0 });
    expect(await sh("git switch -q topic && git pull -q")).toMatchObject({ output: "", exitCode: 0 });
    expect(outside("git config remote.origin.url; git config branch.topic.remote")).toBe("/tmp/origin\norigin\n");
  });

  test("a .git file opens no repository that does not name the folder in return", async () => {
    const { open, outside, home, write } = place();
    outside(INIT, home);
    write(".git", `gitdir: ${home}/.git`);
    const { lookAt } = await open();
    expect((await lookAt(write(join(home, ".git/description"), SECRET))).text).not.toContain(SECRET);
  });

  test("submodules and repositories further down are protected too", async () => {
    const { open, outside, root, path } = place();
    outside(`mkdir origin && cd origin && ${INIT}`, root);
    outside(`${INIT} && git -c protocol.file.allow=always submodule -q add ../origin libs/sub && git init -q a/clone`);
    const { sh, expectUnchangeable } = await open();
    const inModule = ["config", "hooks/pre-commit"].map((name) => `.git/modules/libs/sub/${name}`);
    for (const each of ["libs/sub/.git", ...inModule, "a/clone/.git/config"]) await expectUnchangeable(each);
    expect(await sh(`cd libs/sub && ${COMMIT}`)).toMatchObject({ output: "", exitCode: 0 });
    expect((await (await open({ cwd: path("libs/sub") })).sh(COMMIT)).exitCode).toBe(0);
    expect(existsSync(path("libs/sub/.pi"))).toBe(false);
  });
});
