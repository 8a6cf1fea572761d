import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { SessionManager } from "../../src/index.ts";
import { scriptedSession } from "../support/sdk.ts";
import { bash, sh, summary, treeOf } from "./support.ts";

const LONG = "l".repeat(200);
/** The files of `crowd` hold over 100 kB, so a snapshot that copies them shows in its size. */
const FILES = `mkdir -p crowd src/deep gone; (cd crowd; for n in $(seq 1100); do printf '%0100d' $n > f$n; done)
  for name in plain private run linked dirty staged forced.log 'é ü' deep/${LONG} deep/m; do echo "$name" > "src/$name"; done
  echo gone > gone/file; chmod 600 src/private; chmod 750 src/run; ln src/linked src/twin; ln -s plain src/link
  echo '*.log' > .gitignore`;
const COMMIT = "sleep 0.03; git add -A; git add -f src/forced.log; git commit -qm 1";
const UNCOMMITTED = "echo mine >> src/dirty; echo mine > src/new; echo mine > src/own.log; echo mine >> src/staged";
const COMMAND = `cd src; for name in plain linked dirty staged new forced.log own.log 'é ü' deep/*; do echo more >> "$name"; done
  rm private link ../crowd/f7; chmod 644 run; touch added ../crowd/f8`;
const CHANGES = [
  "deleted crowd/f7",
  "added src/added",
  ...[`deep/${LONG}`, "deep/m", "dirty", "forced.log"].map((name) => `modified src/${name}`),
  "deleted src/link",
  ...["linked", "new", "plain"].map((name) => `modified src/${name}`),
  "deleted src/private",
  ...["run", "staged", "twin", "é ü"].map((name) => `modified src/${name}`),
];

const REPOSITORIES = {
  "an ordinary index": ["git init -q", ""],
  "index version 4": ["git init -q", "git update-index --index-version 4"],
  "a split index": ["git init -q", "git update-index --split-index; git add src/staged"],
  "SHA-256": ["git init -q --object-format=sha256", ""],
  "its root above the working folder": ["git init -q ..; echo 'home*' > ../.git/info/exclude", "git add src/staged"],
  "entries that git does not compare": [
    "git init -q",
    "git update-index --assume-unchanged src/dirty; git update-index --skip-worktree src/staged; git add -N src/new",
  ],
  "a tracked folder that is gone": ["git init -q", "rm -r gone"],
  "a tracked folder that is now a file": ["git init -q", "rm -r gone; echo file > gone"],
  "a tracked folder that is now a link": ["git init -q", "rm -r gone; ln -s src gone"],
  "a filter that keeps the size": [
    "git init -q; git config filter.up.clean 'tr a-z A-Z'; echo 'src/plain filter=up' > .gitattributes",
    "",
  ],
};

async function project(init: string, finish: string, replies) {
  const world = await scriptedSession(replies);
  sh(world.cwd, [init, FILES, COMMIT, UNCOMMITTED, finish].join("\n"));
  const { "src/own.log": _, ...before } = treeOf(world.cwd);
  return { ...world, before, store: join(world.agentDir, "pinion/changes", `session-${world.session.sessionId}`) };
}

test.each(Object.entries(REPOSITORIES))(
  "with %s, content is borrowed and an undo is exact",
  async (_, [init, finish]) => {
    const { session, cwd, store, before } = await project(init, finish, [bash(COMMAND), "done"]);
    expect(summary((await session.run("go")).changes)).toEqual(CHANGES);
    expect(statSync(join(store, "snapshot/contents")).size).toBeLessThan(2000);
    await session.undo();
    expect(treeOf(cwd)).toEqual({ ...before, "src/own.log": "file 644 mine\nmore\n" });
  },
);

test("a folder that a command moves away comes back with the files that no scan had looked at", async () => {
  const { session, cwd, before } = await project("git init -q", "", [bash("mv crowd moved; mkdir crowd"), "done"]);
  expect((await session.run("go")).changes).toHaveLength(2200);
  await session.undo();
  expect(treeOf(cwd)).toEqual({ ...before, "src/own.log": "file 644 mine\n" });
});

test("what a killed command did is undone, although it had also rewritten the index", async () => {
  const replies = [
    bash("rm crowd/f7; echo more >> src/plain"),
    () => bash(`rm crowd/f8 src/private; echo more >> src/plain; git add -A; cp -a ${store} ${store}.killed`),
    "done",
  ];
  const { session, cwd, agentDir, store, before } = await project("git init -q", "", replies);
  await session.run("go");
  await session[Symbol.asyncDispose]();
  sh(cwd, `rm -r ${store}; mv ${store}.killed ${store}`);
  const sessionManager = SessionManager.open(session.sessionFile);
  const { session: later } = await scriptedSession([], { cwd, agentDir, sessionManager });
  await later.undo();
  expect(treeOf(cwd)).toEqual({ ...before, "src/own.log": "file 644 mine\n" });
});

test("folders that the user has swapped are not taken for each other, though their files are equally old", async () => {
  const { session, cwd } = await scriptedSession([bash("rm -r one two"), "done"]);
  // Files that are written in turn share ticks of the clock.
  const pairs = "mkdir one two; for n in $(seq 600); do echo one > one/$n; echo two > two/$n; done";
  sh(cwd, `git init -q; ${pairs}; sleep 0.03; git add -A; mv one old; mv two one; mv old two`);
  const before = treeOf(cwd);
  await session.run("go");
  await session.undo();
  expect(treeOf(cwd)).toEqual(before);
});

test("content is borrowed in a sparse clone that lacks the other files' blobs", async () => {
  const { session, cwd, agentDir } = await scriptedSession([bash("rm crowd/f7"), "done"]);
  sh(cwd, `git init -q ../origin; cd ../origin; git config uploadpack.allowFilter true; ${FILES}; ${COMMIT}`);
  sh(cwd, `git clone -q --filter=blob:none --sparse "file://$PWD/../origin" .; git sparse-checkout set crowd`);
  expect(summary((await session.run("go")).changes)).toEqual(["deleted crowd/f7"]);
  const store = join(agentDir, "pinion/changes", `session-${session.sessionId}`);
  expect(statSync(join(store, "snapshot/contents")).size).toBeLessThan(100_000);
});

test("a file that a sparse index hides is listed when it appears, though it is also ignored", async () => {
  const sparse = "echo file > .git/info/exclude; git sparse-checkout set --sparse-index crowd src";
  const { session } = await project("git init -q", sparse, [bash("git sparse-checkout add gone"), "done"]);
  expect(summary((await session.run("go")).changes)).toEqual(["added gone/file"]);
});

test.each([
  ["is text", "yes damaged | head -c 5000 > .git/index"],
  ["is cut off", "truncate -s 5000 .git/index"],
  ["is missing", "rm .git/index"],
])("if the index %s, the files are copied", async (_, damage) => {
  const { session, cwd } = await project("git init -q", damage, [bash("rm crowd/f7; echo more >> src/plain"), "done"]);
  const before = treeOf(cwd);
  expect(summary((await session.run("go")).changes)).toEqual(["deleted crowd/f7", "modified src/plain"]);
  await session.undo();
  expect(treeOf(cwd)).toEqual(before);
});

test.each([
  ["has no -printf", "exit 1"],
  ["prints a start's name otherwise", `"$REAL" "$@" | sed -z '1s|^/\\.$|/folder|'`],
])("an undo is exact with a find that %s", async (_, script) => {
  const { session, cwd, home, before } = await project("git init -q", "", [bash(COMMAND), "done"]);
  sh(home, `mkdir bin; { echo '#!/bin/sh'; echo REAL=$(command -v find); cat; } > bin/find; chmod +x bin/find`, script);
  vi.stubEnv("PATH", `${home}/bin:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(summary((await session.run("go")).changes)).toEqual(CHANGES);
  await session.undo();
  expect(treeOf(cwd)).toEqual({ ...before, "src/own.log": "file 644 mine\nmore\n" });
});
