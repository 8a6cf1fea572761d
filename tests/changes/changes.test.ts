import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { createAgentSession, SessionManager, SettingsManager } from "../../src/index.ts";
import { gate } from "../support/chat-server.ts";
import { calling, scriptedRuntime, scriptedSession } from "../support/sdk.ts";
import { bash, sh, summary, treeOf, write } from "./support.ts";

const REPOSITORY = "git init -q; echo 1 > a; echo 1 > b; echo 'ignored*' > .gitignore; git add .; git commit -qm 1";

afterEach(() => void vi.unstubAllEnvs());

async function project(setUp: string, replies, options = {}) {
  const world = await scriptedSession(replies, options);
  sh(world.cwd, setUp);
  const store = join(world.agentDir, "pinion/changes", `session-${world.session.sessionId}`);
  return { ...world, store, sh: (script: string) => sh(world.cwd, script) };
}

describe("the list of changes", () => {
  test("has what tools and commands did, with line counts, and not the user's earlier work", async () => {
    const replies = [write("new/c", "1\n2\n"), bash("echo 2 > a; rm b; printf '\\0' > bin; touch mine"), "done"];
    const { session } = await project(`${REPOSITORY}; echo mine > mine`, replies);
    expect((await session.run("go")).changes).toEqual([
      { path: "a", kind: "modified", additions: 1, deletions: 1 },
      { path: "b", kind: "deleted", additions: 0, deletions: 1 },
      { path: "bin", kind: "added", additions: 0, deletions: 0 },
      { path: "new/c", kind: "added", additions: 2, deletions: 0 },
    ]);
  });

  test("counts only the lines that changed, also among thousands", async () => {
    const moveEveryTenth = "awk 'NR % 10 { print; next } { last = last $0 ORS } END { printf last }' ../lines > moved";
    const replies = [bash(`sed 's/5$/five/' ../lines > changed; ${moveEveryTenth}`), "done"];
    const { session } = await project("seq 20001 > ../lines; cp ../lines changed; cp ../lines moved", replies);
    expect((await session.run("go")).changes).toEqual([
      { path: "changed", kind: "modified", additions: 2000, deletions: 2000 },
      { path: "moved", kind: "modified", additions: 2000, deletions: 2000 },
    ]);
  });

  test("counts the changed lines of a file in which every line is repeated", async () => {
    const replies = [bash("awk '{ print NR % 10 ? $0 : ($0 + 7) % 50 }' ../lines > data"), "done"];
    const { session } = await project("seq 20000 | awk '{ print $0 % 50 }' | tee ../lines > data", replies);
    expect((await session.run("go")).changes).toMatchObject([{ additions: 2000, deletions: 2000 }]);
  });

  test("of a run that continues another has the work of both, and so have its patch and its undo", async () => {
    const replies = [bash("echo 2 > a; echo 2 > b; touch junk"), bash("echo 1 > b; touch c"), write("d", ""), "done"];
    const { session, sh } = await project(REPOSITORY, replies);
    const first = await session.run("go", { maxTurns: 1 });
    sh("rm junk");
    await session.continue({ maxTurns: 1 });
    const { runId, changes } = await session.continue();
    expect(summary(changes)).toEqual(["modified a", "added c", "added d"]);
    for (const options of [{}, { runIds: [runId] }, { since: first.runId }])
      expect((await session.getDiff(options)).changes).toEqual(changes);
    expect((await session.getDiff({ runIds: [first.runId] })).changes).toEqual(first.changes);
    await session.undo();
    expect(sh("git status --porcelain")).toBe("");
  });

  test("of a run that continues another has what a command did to an ignored file of the earlier part", async () => {
    const { session, sh } = await project(REPOSITORY, [write("ignored", "1\n"), bash("echo 2 >> ignored"), "done"]);
    await session.run("go", { maxTurns: 1 });
    expect((await session.continue()).changes).toMatchObject([{ path: "ignored", additions: 2 }]);
    await session.undo();
    expect(sh("ls")).toBe("a\nb\n");
  });

  test("has an ignored file only if a file tool changed it, or git tracks it", async () => {
    const setUp = `${REPOSITORY}; touch ignored-1 ignored-2 ignored-3; git add -f ignored-3`;
    const replies = [
      write("ignored-2", "tool"),
      bash("for f in ignored*; do echo x >> $f; done; mkdir ignored-dir; touch ignored-dir/x"),
      "done",
    ];
    const { session, sh } = await project(setUp, replies);
    expect(summary((await session.run("go")).changes)).toEqual(["modified ignored-2", "modified ignored-3"]);
    await session.undo();
    expect(sh("cat ignored-?")).toBe("x\n");
  });

  test.each([".", "[id]/out/deep"])("from %s, has a folder that a nearer ignore rule brings back", async (folder) => {
    const { cwd } = await project(
      `git init -q; printf 'out/\\n*.log\\n' > .gitignore; mkdir -p '[id]/out/deep'; echo '!out/' > '[id]/.gitignore'`,
      [],
    );
    const command = `cd '${cwd}/[id]/out/deep'; touch new new.log`;
    const { session } = await scriptedSession([bash(command), "done"], { cwd: join(cwd, folder) });
    expect((await session.run("go")).changes.map(({ path }) => join(folder, path))).toEqual(["[id]/out/deep/new"]);
  });

  test("has a file that a submodule both ignores and tracks", async () => {
    const library = `mkdir ../lib; (cd ../lib; ${REPOSITORY}; touch ignored; git add -f ignored; git commit -qm 2)`;
    const setUp = `${library}; git init -q; git -c protocol.file.allow=always submodule add ../lib lib`;
    const { session } = await project(setUp, [bash("echo 1 | tee lib/ignored lib/ignored-too"), "done"]);
    expect(summary((await session.run("go")).changes)).toEqual(["modified lib/ignored"]);
  });

  test("an ignored file that is renamed or no longer ignored is not new, so an undo does not delete it", async () => {
    const replies = [bash("mv ignored-1 moved; : > .gitignore; echo 2 >> ignored-2"), "done"];
    const { session, sh } = await project(`${REPOSITORY}; echo 1 | tee ignored-1 ignored-2`, replies);
    expect(summary((await session.run("go")).changes)).toEqual(["modified .gitignore"]);
    await session.undo();
    expect(sh("cat moved ignored-2")).toBe("1\n1\n2\n");
  });

  test.each([
    ["a command", bash("echo 1 > ignored")],
    ["a file tool", write("ignored", "1\n")],
  ])("has a file that %s made under an ignored name, and the run then renamed", async (_, makeFile) => {
    const { session } = await project(REPOSITORY, [makeFile, bash("mv ignored result"), "done"]);
    expect(summary((await session.run("go")).changes)).toEqual(["added result"]);
  });

  test("an ignored file of an earlier run's is the user's, so an undo does not delete it once it is renamed", async () => {
    const { session, sh } = await project(REPOSITORY, [bash("touch ignored"), "ok", bash("mv ignored moved"), "ok"]);
    await session.run("go");
    sh("echo mine >> ignored");
    await session.run("go");
    await session.undo();
    expect(sh("cat moved")).toBe("mine\n");
  });

  test.each([
    ["no longer ignores", ": > .gitignore", "ignored"],
    ["has renamed", "mv ignored mine", "mine"],
  ])("has a file that the user %s since the last run", async (_, between, name) => {
    const replies = [bash("true"), "ok", bash(`echo 2 > ${name}`), "ok"];
    const { session, sh } = await project(`${REPOSITORY}; echo 1 > ignored`, replies);
    await session.run("go");
    sh(between);
    expect(summary((await session.run("go")).changes)).toEqual([`modified ${name}`]);
  });

  test("goes by the ignore rules of the first command, also if the snapshot is older", async () => {
    const changeRules = async () => {
      await vi.waitFor(() => statSync(join(store, "snapshot/entries.jsonl")), 10_000);
      return write(".gitignore", "");
    };
    const replies = [changeRules, bash("echo 2 > ignored; echo ignored > .gitignore"), bash("echo 3 > ignored"), "ok"];
    const { session, store, sh } = await project(`${REPOSITORY}; echo 1 > ignored`, replies);
    await session.run("go", { verify: "true" });
    await session.undo();
    expect(sh("cat ignored")).toBe("1\n");
  });

  test("leaves out what somebody saves between calls, also in a file that the run changes", async () => {
    const userSaves = () => {
      world.sh("echo mine > b; sed -i s/^5$/mine/ a");
      return bash("sed -i s/^9$/nine/ a");
    };
    const world = await project("seq 9 > a; echo 1 > b", [bash("sed -i s/^1$/one/ a"), userSaves, "done"]);
    expect((await world.session.run("go")).changes).toEqual([
      { path: "a", kind: "modified", additions: 2, deletions: 2 },
    ]);
    await world.session.undo();
    expect(world.sh("cat a b | xargs")).toBe("1 2 3 4 mine 6 7 8 9 mine\n");
  });

  test("has what a tool of the host's did, and nothing for a change that was taken back", async () => {
    const execute = async () => ({ content: [{ type: "text", text: world.sh("touch made") }], details: {} });
    const customTools = [{ name: "make", label: "", description: "", parameters: { type: "object" }, execute }];
    const world = await project("echo 1 > a", [calling("make"), write("a", "2\n"), bash("echo 1 > a"), "done"], {
      customTools,
    });
    expect(summary((await world.session.run("go")).changes)).toEqual(["added made"]);
  });

  test("counts the lines of a large file, unless its differences lie too far apart to compare", async () => {
    const command = "seq 900000 > added; sed -i 5d near; sed -i '1d; $d' far";
    const { session } = await project("seq 900000 | tee near > far", [bash(command), "done"]);
    const { changes } = await session.run("go");
    expect(changes.map(({ path, additions, deletions }) => `${path} ${additions} ${deletions}`)).toEqual([
      "added 900000 0",
      "far 0 0",
      "near 0 1",
    ]);
  });

  test("has what a file tool wrote in .git, which the patch leaves out so that git takes it", async () => {
    const { session, cwd } = await project(REPOSITORY, [write(".git/info/new", "1\n"), write("c", "1\n"), "done"]);
    expect(summary((await session.run("go")).changes)).toEqual(["added .git/info/new", "added c"]);
    await session.undo();
    expect(sh(cwd, "git apply; git status --porcelain", (await session.getDiff()).patch)).toBe("?? c\n");
  });

  test("a run that only reads stores nothing", async () => {
    const { session, agentDir } = await project("touch a", [calling("read", { path: "a" }), "done"]);
    expect((await session.run("go")).changes).toEqual([]);
    expect(existsSync(join(agentDir, "pinion/changes"))).toBe(false);
  });

  test("is partial in a home folder, where an undo must be forced", async () => {
    const { session, cwd, sh } = await project("", [write("a", ""), bash("touch b"), "done"]);
    vi.stubEnv("HOME", cwd);
    const result = await session.run("go");
    expect([result.status, summary(result.changes), result.changesPartial]).toEqual([
      "completed",
      ["added a"],
      expect.stringContaining("home folder"),
    ]);
    await expect(session.undo()).rejects.toThrow("Not all changes are known");
    await session.undo({ force: true });
    expect(sh("ls")).toBe("b\n");
  });

  test("is empty and partial with undo off, and a store that cannot be written fails no run", async () => {
    for (const undo of [false, { folder: "/dev/null/none" }]) {
      const { session, sh } = await project("", [write("a", ""), bash("touch b"), "done"], { undo });
      expect(await session.run("go")).toMatchObject({ status: "completed", changesPartial: expect.any(String) });
      expect(sh("ls")).toBe("a\nb\n");
    }
  });
});

describe("undo", () => {
  test("leaves the index, refs and stash alone, says that commits stay, and tells the model", async () => {
    const commit = "git -c user.name=A -c user.email=a@example.test commit -qam run";
    const world = await project(`${REPOSITORY}; echo 2 > b; git stash -q; echo 3 > b; git add b`, [
      bash(`echo 2 > a; ${commit}`),
      "done",
      "ok",
    ]);
    await world.session.run("go");
    const git = () => world.sh("cksum .git/index .git/config; git for-each-ref");
    const before = git();
    expect((await world.session.undo()).warnings).toEqual([expect.stringContaining("Commits were made")]);
    expect([git(), world.sh("cat a b")]).toEqual([before, "1\n3\n"]);
    await world.session.run("next");
    expect(JSON.stringify(world.requests.at(-1))).toContain("were undone");
  });

  test("touches nothing if a file has changed since, or in a dry run; forced, it can itself be undone", async () => {
    const { session, cwd, sh } = await project("echo 1 | tee a b", [bash("echo 2 | tee a b"), "done"]);
    await session.run("go");
    expect(summary((await session.undo({ dryRun: true })).changes)).toEqual(["modified a", "modified b"]);
    sh("echo mine > b");
    const before = treeOf(cwd);
    await expect(session.undo()).rejects.toThrow(/somebody else: b\./);
    expect(treeOf(cwd)).toEqual(before);
    await session.undo({ force: true });
    expect(sh("cat a b")).toBe("1\n1\n");
    await session.undo();
    expect(treeOf(cwd)).toEqual(before);
  });

  test("takes back the latest run, even one that changed nothing, or every run since a named one", async () => {
    const { session, sh } = await project("", [
      write("a", "1"),
      "ok",
      write("a", "2"),
      "ok",
      write("d/b", ""),
      "ok",
      "nothing",
    ]);
    const runs = [];
    for (const prompt of "1234") runs.push((await session.run(prompt)).runId);
    expect((await session.undo()).changes).toEqual([]);
    await expect(session.undo({ since: "typo" })).rejects.toThrow(runs[3]);
    expect((await session.undo({ since: runs[1] })).runIds).toEqual(runs.slice(1));
    expect(sh("ls; cat a")).toBe("a\n1");
  });

  test("removes a new folder in which a killed write has left its temporary file", async () => {
    const { session, sh } = await project("", [write("d/new", ""), "done"]);
    await session.run("go");
    sh("touch d/.pinion-1-a.tmp");
    await session.undo();
    expect(sh("ls -A")).toBe("");
  });

  test("works in a read-only folder, which stays so", async () => {
    const replies = [bash("chmod u+w d; echo 2 > d/a; touch d/new; chmod u-w d"), "done"];
    const { session, cwd, sh } = await project("mkdir d; echo 1 > d/a; chmod 555 d", replies);
    onTestFinished(() => void sh("chmod u+w d"));
    const before = treeOf(cwd);
    await session.run("go");
    await session.undo();
    expect(treeOf(cwd)).toEqual(before);
  });

  test("keeps a hard link, and a new folder in which the user has put a file", async () => {
    const { session, sh } = await project("echo 1 > a; ln a ../twin", [
      bash("echo 2 > a; mkdir d; touch d/new"),
      "done",
    ]);
    await session.run("go");
    sh("touch d/mine");
    await session.undo();
    expect(sh("cat ../twin; stat -c %h a; ls d")).toBe("1\n2\nmine\n");
  });

  test("names a folder that cannot go, and touches nothing if it is in a file's place", async () => {
    const { session, sh } = await project(REPOSITORY, [
      bash("rm a b; mkdir -p a d/e; touch {a,d/e}/{new,ignored}"),
      "done",
    ]);
    await session.run("go");
    await expect(session.undo()).rejects.toThrow(/somebody else: a\./);
    expect(sh("ls a")).toBe("ignored\nnew\n");
    expect((await session.undo({ force: true })).warnings.at(-1)).toMatch(/folders stay.*: a, d\./);
    expect(sh("find a b d -type f")).toBe("a/ignored\nb\nd/e/ignored\n");
  });

  test("never deletes the one copy of a file that was too large to keep, and was renamed", async () => {
    const { session, sh } = await project("truncate -s 65M huge", [bash("mv huge moved; touch new"), "done"]);
    await session.run("go");
    await session.undo({ force: true });
    expect(sh("ls")).toBe("moved\n");
  });

  test("is refused, unasked or unforced, after two runs worked in one folder at the same time", async () => {
    const otherIsDone = gate();
    const one = await project("mkdir sub", [bash("touch one"), () => otherIsDone.opened.then(() => "done")]);
    const other = await scriptedSession([write("two", ""), "done"], {
      cwd: join(one.cwd, "sub"),
      agentDir: one.agentDir,
    });
    const running = one.session.run("go", { verify: "false", verifyRounds: 0, revertOnFailure: true });
    await vi.waitUntil(() => one.requests.length === 2);
    await other.session.run("go");
    otherIsDone.open();
    expect((await running).revert).toEqual({ done: false, message: expect.stringContaining("at the same time") });
    await expect(other.session.undo()).rejects.toThrow("at the same time");
    await one.session.undo({ force: true });
    expect(one.sh("find . -type f")).toBe("./sub/two\n");
  });

  test("follows by itself a run that does not complete, if that was asked for", async () => {
    const { session, sh } = await project("", [write("a", ""), "ok", write("b", ""), write("c", "")]);
    expect((await session.run("1", { revertOnFailure: true })).revert).toBeUndefined();
    const result = await session.run("2", { revertOnFailure: true, maxTurns: 1 });
    expect([result.revert, summary(result.changes), sh("ls")]).toEqual([{ done: true }, ["added b"], "a\n"]);
    expect((await session.getDiff()).changes).toEqual(result.changes);
  });
});

describe("the store", () => {
  test("is private, and keeps no more of a run than its first and last version of a file", async () => {
    const { session, store, sh } = await project("echo 0 | tee a b", [
      ...[..."12345"].map((n) => write("a", n)),
      bash("echo 5 | tr -d '\\n' > b"),
      "done",
    ]);
    await session.run("go");
    await session[Symbol.asyncDispose]();
    expect(sh(`cd "${store}"; ls objects | wc -l; find . -perm /077; ls`)).toBe("2\njournal.jsonl\nobjects\nsize\n");
  });

  test.each([
    "ls -la",
    `cd . && grep -rn "1\\|a > b" . 2>/dev/null | head -3; wc -l 'a'`,
    "find . -name '*.ts' || git diff HEAD~0",
  ])("is not made for %s, which only reads", async (command) => {
    const { session, store } = await project(REPOSITORY, [bash(command), "done"]);
    session.agent.subscribe(({ type }) => (type === "tool_execution_start" ? setTimeout(60) : undefined));
    expect((await session.run("go")).changes).toEqual([]);
    expect(existsSync(store)).toBe(false);
  });

  test.each([
    "cat b > c",
    "cat b 2> c",
    "cat b | tee c",
    "ls; touch c",
    "ls\ntouch c",
    "ls & touch c",
    "ls $(touch c)",
    'ls "`touch c`"',
    "cat <(touch c)",
    "ls #'\ntouch c #'",
    "find . -name b -fprint c",
    "find . -name b '-exec' cp b c ';'",
    "find . -name b {-fprint,c}",
    "find . -name b -f\\print c",
    "git diff --output=c",
  ])("sees the file that %j writes, though it starts as a read", async (command) => {
    const { session } = await project(REPOSITORY, [bash(command), "done"]);
    expect(summary((await session.run("go")).changes)).toEqual(["added c"]);
  });

  test("sees what the prefix of a reading command writes", async () => {
    const settingsManager = SettingsManager.inMemory({ shellCommandPrefix: "touch c" });
    const { session } = await project(REPOSITORY, [bash("ls"), "done"], { settingsManager });
    expect(summary((await session.run("go")).changes)).toEqual(["added c"]);
  });

  test("has a checked run's snapshot before the model answers, and leaves out what is saved after it", async () => {
    const answer = async () => {
      await vi.waitFor(() => statSync(join(store, "snapshot/entries.jsonl")), 10_000);
      sh("echo mine > a");
      return bash("echo 2 >> b");
    };
    const { session, store, sh } = await project(REPOSITORY, [answer, "done"]);
    expect(summary((await session.run("go", { verify: "true" })).changes)).toEqual(["modified b"]);
    await session.undo();
    expect(sh("cat a b")).toBe("mine\n1\n");
  });

  test("takes its snapshot while a command's call is still arriving", async () => {
    const { session, store, sh } = await project(REPOSITORY, [bash("echo 2 >> a"), "done"]);
    session.agent.subscribe(async (event) => {
      if (event.assistantMessageEvent?.type !== "toolcall_delta") return;
      await vi.waitFor(() => statSync(join(store, "snapshot/entries.jsonl")), 10_000);
      sh("echo mine > b; touch arrived");
    });
    expect(summary((await session.run("go")).changes)).toEqual(["modified a"]);
    expect(sh("ls")).toContain("arrived");
  });

  test("gives up an early snapshot when the run is aborted, and takes another for the next run", async () => {
    const abortDuringSnapshot = async () => {
      while (!existsSync(join(store, "snapshot"))) await setImmediate();
      void session.abort();
      return "late";
    };
    const { session, store } = await project("seq 5000 | xargs touch", [abortDuringSnapshot, bash("rm 7"), "done"]);
    const aborted = await session.run("go", { verify: "true" });
    expect([aborted.status, aborted.changesPartial]).toEqual(["aborted", undefined]);
    expect(existsSync(join(store, "snapshot"))).toBe(false);
    expect(summary((await session.run("go")).changes)).toEqual(["deleted 7"]);
  });

  test("keeps the total of its contents, also of those that a killed process left", async () => {
    const runs = ["one", "two", "three"].flatMap((text) => [write("a", text), "done"]);
    const { session, store, sh } = await project("", runs);
    const expectTotal = () =>
      expect(Number(sh(`cat ${store}/size`))).toBe(Number(sh(`cat ${store}/objects/* | wc -c`)));
    await session.run("go");
    await session.run("go");
    expectTotal();
    sh(`printf '\\n{}' >> ${store}/size; echo left > ${store}/objects/left`);
    await session.run("go");
    expectTotal();
  });

  test("serves a later process, and goes with its session's file", async () => {
    const { session, cwd, agentDir, store, sh } = await project("", [write("a", ""), "done"]);
    await session.run("go");
    await session[Symbol.asyncDispose]();
    const open = async (sessionManager, replies = []) =>
      (await createAgentSession({ cwd, agentDir, sessionManager, ...scriptedRuntime(replies) })).session;
    const later = await open(SessionManager.open(session.sessionFile));
    await later.undo();
    expect(sh("ls")).toBe("");
    await later[Symbol.asyncDispose]();
    rmSync(session.sessionFile);
    const next = await open(undefined, [write("b", ""), "done"]);
    await next.run("go");
    await next[Symbol.asyncDispose]();
    expect(existsSync(store)).toBe(false);
  });

  test("of a session that is not saved is gone with it", async () => {
    const { session, home, sh } = await project("", []);
    vi.stubEnv("TMPDIR", home);
    const unsaved = await scriptedSession([bash("touch a"), "done"], {
      cwd: session.sessionManager.getCwd(),
      sessionManager: SessionManager.inMemory(),
    });
    await unsaved.session.run("go");
    const stores = () => sh(`ls "${home}" | grep -c pinion-changes || true`);
    expect(stores()).toBe("1\n");
    await unsaved.session[Symbol.asyncDispose]();
    expect(stores()).toBe("0\n");
  });

  test("of version 1 opens whole", async () => {
    const { session, store, cwd, sh } = await project("printf new > a", []);
    sh(
      `mkdir -p "${store}"; cp -r "${join(import.meta.dirname, "../fixtures/stored/changes-v1")}"/. "${store}"; chmod 644 a`,
    );
    await session.undo();
    expect(readFileSync(join(cwd, "a"), "utf8")).toBe("old");
  });
});
