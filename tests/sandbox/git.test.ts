import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeSandbox, place, SECRET } from "./support.ts";

const COMMIT = "echo $RANDOM > file && git add file && git commit -qm inside";
const INIT = "git init -q . && git commit -q --allow-empty -m first";

describeSandbox("git in a sandbox", () => {
  test("commits under the user's name, but cannot change hooks or configuration", async () => {
    const { open, outside, path } = place();
    outside(`${INIT} && rm -r .git/hooks`);
    const { sh, expectUnchangeable } = await open();
    expect(await sh(`${COMMIT} && git switch -qc topic && git status --short`)).toMatchObject({
      output: "",
      exitCode: 0,
    });
    expect(outside("git log -1 --format='%an: %s'")).toBe("A. User: inside\n");
    for (const each of [".git/config", ".git/hooks/pre-commit", ".git/commondir"]) await expectUnchangeable(each);
    expect((await sh("mv .git moved || git config core.pager evil")).exitCode).not.toBe(0);
    expect(readdirSync(path(".git")).filter((name) => /hooks|commondir|pinion/.test(name))).toEqual([]);
  });

  test("core.hooksPath, included files and a hook's link are protected, present or not", async () => {
    const { open, outside, write, path } = place();
    outside(`${INIT} && git config include.path ../team.cfg && git config includeIf.onbranch:x.path ../later.cfg`);
    write("team.cfg", '[Core] ; ours\r\n  HooksPath = ".husky/_" # note\r\n');
    write(".husky/pre-commit", "lint");
    write("scripts/hook", "lint");
    symlinkSync("../../scripts/hook", path(".git/hooks/pre-push"));
    const { sh, expectUnchangeable } = await open();
    for (const each of ["team.cfg", "later.cfg", ".husky/_/pre-commit", ".husky/pre-commit", "scripts/hook"])
      await expectUnchangeable(each);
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
