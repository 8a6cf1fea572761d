import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createAgentSession, ModelRuntime } from "../../src/index.ts";
import { toolCall } from "../support/chat-server.ts";
import { jsonLines, world } from "../support/cli.ts";
import { sandboxProblem } from "../support/sandbox.ts";
import { sh, summary } from "./support.ts";

const FLAGS = ["--model", "mock/wren-1", "--worktree", "--mode", "json"];
const bash = (command: string) => toolCall("bash", { command });
const resultOf = ({ stdout }) => jsonLines(stdout).at(-1).result;
const worktreesOf = ({ cwd }) => sh(cwd, "git worktree list").trim().split("\n").length - 1;

async function repository(replies) {
  const w = await world(replies);
  w.write("sub/a", "0\n");
  w.write(".gitignore", "secret\n");
  w.write(".pi/APPEND_SYSTEM.md", "PROJECT-RULE");
  sh(w.cwd, "git init -q; git config user.name A; git config user.email a@example.test; git add .; git commit -qm 1");
  return w;
}

test.each([[[]], ...(sandboxProblem ? [] : [[["--sandbox"]]])])(
  "from a subfolder %j, the work is in the worktree, and the checkout and its hooks are left alone",
  async (more) => {
    const w = await repository([bash("echo 1 >> a"), "Done"]);
    sh(w.cwd, `echo mine >> sub/a; cd .git/hooks; echo 'touch ${w.home}/ran' > post-checkout; chmod +x post-checkout`);
    const state = () => sh(w.cwd, "git status -s; git for-each-ref; cat sub/a");
    const before = state();
    const run = await w.run(...FLAGS, ...more, "--cwd", "sub", "@a", "go");
    const { worktree, changes } = resultOf(run);
    expect(run.stderr).toMatch(new RegExp(`without the uncommitted work.*in the worktree ${worktree}\n$`, "s"));
    expect([summary(changes), sh(worktree, "cat sub/a")]).toEqual([["modified a"], "0\n1\n"]);
    expect([state(), existsSync(join(w.home, "ran"))]).toEqual([before, false]);
    expect(w.requests[0].text).toContain(`${worktree}/sub/a`);
    expect((await w.run("undo", "--cwd", join(worktree, "sub"))).stdout).toBe("revert  a\n");
  },
);

test.each([
  ["nothing", bash("true"), [], 0],
  ["an ignored cache", bash("mkdir secret; touch secret/CACHEDIR.TAG secret/object"), [], 0],
  ["a cache that ignores itself", bash("mkdir c; touch c/CACHEDIR.TAG; echo '*' > c/.gitignore"), [], 0],
  ["an ignored file that a command wrote", bash("mkdir secret; touch secret/report"), [], 1],
  ["a reverted change", bash("touch new"), ["--verify", "false", "--verify-rounds", "0", "--revert-on-failure"], 0],
  ["a commit", bash("git commit -q --allow-empty -m 2"), [], 1],
  ["an ignored file that a tool wrote", toolCall("write", { path: "secret", content: "x" }), [], 1],
  ["an untracked change", bash("touch new"), ["--no-undo"], 1],
])("a worktree with %s is kept only if that is work", async (_, call, flags, kept) => {
  const w = await repository([call, "Done"]);
  const { worktree } = resultOf(await w.run(...FLAGS, ...flags, "go"));
  expect([worktreesOf(w), existsSync(worktree)]).toEqual([kept, kept === 1]);
});

test("a worktree is trusted just as far as its checkout", async () => {
  const w = await repository(["One", "Two"]);
  w.agentFile("trust.json", { [w.home]: true, [w.cwd]: false });
  await w.run(...FLAGS, "go");
  await w.run(...FLAGS, "--approve", "go");
  expect(w.requests.map(({ text }) => text.includes("PROJECT-RULE"))).toEqual([false, true]);
});

test("a repository with no commit is refused", async () => {
  const w = await world();
  sh(w.cwd, "git init -q");
  expect(await w.run(...FLAGS, "go")).toMatchObject({ code: 2, stderr: expect.stringContaining("has none yet") });
});

test("the SDK makes many at once, writes a patch, and removes those that are unchanged", async () => {
  const w = await repository([bash("echo 1 >> sub/a"), "Done"]);
  const { cwd, agentDir } = w;
  const modelRuntime = await ModelRuntime.create({ agentDir });
  const options = { cwd, agentDir, modelRuntime, model: modelRuntime.getModel("mock", "wren-1"), worktree: true };
  const sessions = await Promise.all(
    Array.from({ length: 8 }, async () => (await createAgentSession(options)).session),
  );
  const patch = join(w.home, "out.patch");
  await expect(sessions[0].run("go", { patch: join(patch, "no") })).rejects.toThrow("Cannot write the patch");
  const { worktree } = await sessions[0].run("go", { patch });
  await Promise.all(sessions.map((session) => session[Symbol.asyncDispose]()));
  expect([worktreesOf(w), sh(worktree, "git status -s")]).toEqual([1, " M sub/a\n"]);
  sh(cwd, `git apply ${patch}`);
  expect(readFileSync(join(cwd, "sub/a"), "utf8")).toBe("0\n1\n");
});

test.each([
  ["echo 1 >> ../.gitignore; touch ../new", /outside the working folder.*\.gitignore.*new/],
  ["touch ../new; git add ..; git commit -qm 2", /outside the working folder.*new/],
  ["true", /^none$/],
])("from a subfolder, the changes are partial if %j reached above it", async (command, partial) => {
  const w = await repository([bash(`echo 1 >> a; ${command}`), "Done"]);
  const run = await w.run(...FLAGS, "--cwd", "sub", "--patch", join(w.home, "fix.patch"), "go");
  const { changesPartial } = resultOf(run);
  expect(changesPartial ?? "none").toMatch(partial);
  expect(run.stderr.includes("The patch may lack")).toBe(changesPartial !== undefined);
});
