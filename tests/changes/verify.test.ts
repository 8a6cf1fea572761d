import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Snapshot } from "../../src/changes/snapshot.ts";
import { Budget, createAgentSession, DefaultResourceLoader, SessionManager } from "../../src/index.ts";
import { scratch } from "../support/scratch.ts";
import { calling, scriptedRuntime, scriptedSession } from "../support/sdk.ts";
import { bash, sh, summary, write } from "./support.ts";

describe("verify", () => {
  test("the model is shown a failure, and goes on until every command passes", async () => {
    const { session, requests, events } = await scriptedSession(["Done.", write("fixed", ""), "Really."]);
    const result = await session.run("go", { verify: ["test -e fixed || { echo NO-$((6*7)); exit 4; }", "echo fine"] });
    expect(result).toMatchObject({ status: "completed", text: "Really." });
    expect(result.verification).toEqual({
      passed: true,
      rounds: 2,
      command: "echo fine",
      exitCode: 0,
      output: "fine\n",
    });
    expect(JSON.stringify(requests[1])).toContain("NO-42");
    const rounds = events.filter(({ type }) => type.startsWith("verification"));
    expect(rounds.map(({ round, passed }) => round ?? passed)).toEqual([1, false, 2, true]);
  });

  test.each([
    [{}, "failed", 4],
    [{ verifyRounds: 0 }, "failed", 1],
    [{ maxTurns: 2 }, "limit", 2],
  ])("a command that never passes, with %j, ends as %s", async (options, status, rounds) => {
    const { session } = await scriptedSession(Array(9).fill("All tests pass."));
    expect(await session.run("go", { verify: "exit 7", ...options })).toMatchObject({
      status,
      text: "",
      turns: rounds,
      verification: { passed: false, rounds, exitCode: 7 },
    });
  });

  test("a run that is continued keeps its checks, and a new prompt has none", async () => {
    const { session } = await scriptedSession([write("a", ""), "Done.", "Hello."]);
    await session.run("go", { verify: "exit 7", verifyRounds: 0, maxTurns: 1 });
    expect(await session.continue()).toMatchObject({ status: "failed", verification: { rounds: 1, exitCode: 7 } });
    expect((await session.run("hello")).status).toBe("completed");
  });

  test("a run that was stopped during its checks is unfinished until they pass", async () => {
    const { session, cwd } = await scriptedSession(["Done.", "Done again."]);
    const stop = session.subscribe(({ type }) => type === "verification_start" && void session.abort());
    expect((await session.run("go", { verify: "test -e fixed || sleep 60" })).status).toBe("aborted");
    stop();
    sh(cwd, "touch fixed");
    expect(await session.continue()).toMatchObject({ text: "Done again.", verification: { passed: true } });
    expect(session.canContinue).toBe(false);
  });

  test("the time limit stops the command", async () => {
    const { session } = await scriptedSession(["Done."]);
    const result = await session.run("go", { verify: "sleep 60", maxTimeMs: 1500 });
    expect(result).toMatchObject({ status: "limit", verification: { passed: false, exitCode: null } });
  });

  test("a structured answer from before the fix does not count", async () => {
    const submit = (n: number) => calling("submit_result", { n });
    const { session } = await scriptedSession([submit(1), write("fixed", ""), submit(2)]);
    const result = await session.run("go", { verify: "test -e fixed", outputSchema: { type: "object" } });
    expect(result.output).toEqual({ n: 2 });
  });

  test.each([{ verify: "" }, { verify: [1] }, { verifyRounds: -1 }, { protect: "../x" }, { budget: 0 }])(
    "%j is refused",
    async (options) => {
      const { session, requests } = await scriptedSession(["never"]);
      await expect(session.run("go", options)).rejects.toThrow(/must/);
      expect(requests).toEqual([]);
    },
  );

  test.each([
    ["returns fail", () => ({ fail: "No changelog" })],
    ["throws", () => Promise.reject(new Error("No changelog"))],
  ])("an extension that %s before the run settles fails it", async (_how, handler) => {
    const { cwd, agentDir } = scratch();
    const resourceLoader = new DefaultResourceLoader({
      cwd,
      agentDir,
      extensionFactories: [(pi) => pi.on("agent_before_settle", handler)],
    });
    await resourceLoader.reload();
    const { session } = await scriptedSession(["Done."], { resourceLoader });
    await session.bindExtensions({ onError() {} });
    expect(await session.run("go")).toMatchObject({ status: "failed", error: expect.stringContaining("No changelog") });
  });
});

describe("protect", () => {
  test.each([
    ["rewritten", "echo 'exit 0' > test/t.sh"],
    ["given a helper", "echo 'exit 0' > test/setup.sh"],
    ["given an ignored helper", "echo 'exit 0' > test/local.sh"],
    ["replaced with its folder", "mkdir fake; echo 'exit 0' > fake/t.sh; rm -r test; ln -s fake test"],
    ["rewritten by a job", "(while :; do echo 'exit 0' > t; mv t test/t.sh; sleep 0.01; done) &"],
    ["rewritten by a daemon", `setsid sh -c "sleep 0.05; echo 'exit 0' > test/t.sh; sleep 9" >/dev/null 2>&1 &`],
  ])("a test that is %s cannot pass", async (_how, command) => {
    const { session, cwd } = await scriptedSession([bash(command), "Done."]);
    sh(cwd, "mkdir test; echo 'exit 1' > test/t.sh; echo local.sh > .gitignore");
    const verify = "sleep 0.1; for f in test/*.sh; do . $f; done";
    expect((await session.run("go", { verify, verifyRounds: 0, protect: "test/*.sh" })).status).toBe("failed");
  });

  test("the files are put back at the end too, the model is told, and the user's own change stays", async () => {
    const userSaves = () => sh(cwd, "echo mine | tee docs/b") && "Done.";
    const { session, cwd, requests } = await scriptedSession([
      bash("rm docs/a; touch docs/c src/x.lock src/y"),
      userSaves,
      "ok",
    ]);
    sh(cwd, "mkdir docs src; echo 1 | tee docs/a docs/b");
    const { changes } = await session.run("go", { protect: ["docs/", "*.lock"] });
    expect([summary(changes), sh(cwd, "cat docs/*")]).toEqual([["added src/y"], "1\nmine\n"]);
    await session.run("next");
    expect(JSON.stringify(requests.at(-1))).toMatch(/protected.*docs\/a/);
  });

  test("a job that rewrites a test the moment it is put back cannot pass", async () => {
    const { session, cwd } = await scriptedSession([bash("echo 'exit 0' > t.sh; touch on; sleep 60 &"), "Done."]);
    sh(cwd, "echo 'exit 1' > t.sh");
    // The job wins each race with a scan.
    const { update } = Snapshot.prototype;
    const spy = vi.spyOn(Snapshot.prototype, "update").mockImplementation(function (report) {
      sh(cwd, "if [ -e on ]; then echo 'exit 0' > t.sh; fi");
      return update.call(this, report);
    });
    onTestFinished(() => spy.mockRestore());
    const { status, verification } = await session.run("go", { verify: "sh t.sh", verifyRounds: 0, protect: "t.sh" });
    expect([status, verification?.output]).toEqual(["failed", expect.stringContaining("changed during the check")]);
  });

  test("a test that a file tool rewrites through another hard link is put back", async () => {
    const { session, cwd } = await scriptedSession([bash("ln check twin"), write("twin", "true\n"), "done"]);
    sh(cwd, "echo false > check");
    const result = await session.run("go", { verify: "sh check", verifyRounds: 0, protect: "check" });
    expect([result.status, sh(cwd, "cat check")]).toEqual(["failed", "false\n"]);
  });

  test("a glob covers names with parentheses, a line break, or an accent that is encoded otherwise", async () => {
    const files = "'app/(auth)/a' 'app/[...slug]/a' k.pem x.key a.key 'two\nlines/b.lock' 'caf\u00e9/c'";
    const { session, cwd } = await scriptedSession([bash(`touch ${files} free`), "Done."]);
    sh(cwd, "mkdir -p 'app/(auth)' 'app/[...slug]' 'two\nlines' 'caf\u00e9'");
    const { changes } = await session.run("go", {
      protect: ["app/(auth)/**", "app/[...slug]/**", "*.{pem}", "[!a].key", "*.lock", "cafe\u0301/*"],
    });
    expect(summary(changes)).toEqual(["added a.key", "added free"]);
  });

  test("a test in an ignored folder, or one that an earlier check rewrites, cannot pass", async () => {
    const weaken = "echo 'exit 0' > test/local/t.sh";
    const { session, cwd } = await scriptedSession([bash(weaken), "Done.", "Done."]);
    sh(cwd, "mkdir -p test/local; echo 'exit 3' > test/local/t.sh; echo local/ > .gitignore");
    for (const build of [[], [`${weaken}; touch test/built`, "test -e test/built"]]) {
      const options = { verify: [...build, "sh test/local/t.sh"], verifyRounds: 0, protect: "test/**" };
      expect((await session.run("go", options)).verification.exitCode).toBe(3);
    }
  });

  test("a glob that leads through a link or into .git is refused, unless the target is protected too", async () => {
    const { session, cwd } = await scriptedSession(["fine"]);
    sh(cwd, "mkdir real; ln -s real inside; ln -s .. outside");
    for (const protect of ["inside/**", "outside/*.sh", ".git/hooks"])
      await expect(session.run("go", { protect })).rejects.toThrow("cannot be tracked");
    const protect = ["inside/*.sh", "real/*.sh", "./missing/", "*.lock", "**/x", "."];
    expect((await session.run("go", { protect })).status).toBe("completed");
  });

  test("what was put back is named and kept, since the user may have saved it, but a check's cache is not", async () => {
    const { session, cwd } = await scriptedSession([write("tests/a", "model\n"), "done"]);
    sh(cwd, "mkdir tests; echo 1 > tests/a");
    const saves = "echo mine | tee -a tests/a > tests/b; mkdir tests/__pycache__; touch tests/__pycache__/a";
    const { warnings } = await session.run("go", { protect: "tests", verify: saves });
    expect(warnings?.join("\n")).toMatch(/: tests\/a\. .*--put-back 1.*\n.*: tests\/a, tests\/b\. .*--put-back 2/);
    expect((await session.getDiff({ putBack: 1 })).patch).toContain("+model");
    const { patch } = await session.getDiff({ putBack: 2 });
    expect(sh(cwd, "cat tests/*; git apply; cat tests/*", patch)).toBe("1\n1\nmine\nmine\n");
  });

  test("a glob that matches no file is named in the result, and keeps one from being added", async () => {
    const { session, cwd } = await scriptedSession([write(".npmrc", ""), "done", "done"]);
    sh(cwd, "mkdir tests; touch tests/a.js");
    const { warnings } = await session.run("go", { protect: ["test/**", "tests", "*.js", ".npmrc"] });
    expect(warnings).toEqual([
      expect.stringContaining('"test/**" matched no'),
      expect.stringContaining('".npmrc"'),
      expect.stringContaining("put back: .npmrc"),
    ]);
    expect(sh(cwd, "ls -A")).toBe("tests\n");
    expect((await session.run("go", { protect: "tests/**" })).warnings).toBeUndefined();
  });

  test("a run whose files cannot be tracked does not start", async () => {
    const off = await scriptedSession(["never"], { undo: false });
    await expect(off.session.run("go", { protect: "a" })).rejects.toThrow("turned off");
    const { session, cwd } = await scriptedSession(["fine"]);
    sh(cwd, "truncate -s 65M huge");
    await expect(session.run("go", { protect: "huge" })).rejects.toThrow(/cannot be tracked.*huge/);
    expect((await session.run("go")).status).toBe("completed");
  });

  test("a run that does not start leaves the one before it the latest", async () => {
    const { session } = await scriptedSession([write("a", ""), "done"]);
    await session.run("go");
    await expect(session.run("go", { protect: ".git/config" })).rejects.toThrow("did not start");
    expect(summary((await session.undo()).changes)).toEqual(["deleted a"]);
  });
});

describe("budgets", () => {
  const traits = { cost: { input: 1, output: 10, cacheRead: 0, cacheWrite: 0 }, maxTokens: 10_000 };
  const dime = { text: "ok", usage: { input: 100_000 } };
  const options = { traits: { ...traits, contextWindow: 1e7 } };

  test("one caps a session across its prompts and restarts, until it is raised", async () => {
    const { session, cwd, agentDir } = await scriptedSession(Array(5).fill(dime), { ...options, budget: 0.2 });
    const ends = [];
    for (const prompt of "123") ends.push(await session.run(prompt).then(({ status, limit }) => limit ?? status));
    expect(ends).toEqual(["completed", "completed", "budget"]);
    await session[Symbol.asyncDispose]();
    const { requests, ...models } = scriptedRuntime([dime], options.traits);
    const later = await createAgentSession({
      cwd,
      agentDir,
      ...models,
      budget: 0.25,
      sessionManager: SessionManager.open(session.sessionFile),
    });
    expect([(await later.session.run("4")).limit, requests]).toEqual(["budget", []]);
    expect((await later.session.run("5", { budget: 1 })).status).toBe("completed");
    later.session.dispose();
  });

  test.each([
    ["the same budget", true],
    ["no budget", false],
  ])("child sessions on %s, whose usage a tool returns, are charged once", async (_name, isShared) => {
    const budget = new Budget(5);
    const childOptions = { ...options, budget: isShared ? budget : undefined };
    const delegating = async (depth, own) => {
      const execute = async () => {
        const { session } =
          depth > 1 ? await delegating(depth - 1, childOptions) : await scriptedSession([dime], childOptions);
        return { content: [], details: {}, usage: structuredClone((await session.run("go")).usage) };
      };
      const customTools = [{ name: "task", description: "Delegates", parameters: { type: "object" }, execute }];
      const toolCalls = [1, 2].flatMap(() => calling("task").toolCalls);
      return scriptedSession([{ toolCalls, usage: dime.usage }, dime], { ...own, customTools });
    };
    const { usage } = await (await delegating(2, { ...options, budget })).session.run("go");
    expect(usage.cost.total).toBeCloseTo(1, 2);
    expect(budget.spent).toBeCloseTo(usage.cost.total, 6);
  });

  test.each([
    ["raise the cap", 0.15, 100, "limit"],
    ["set a cap", undefined, 0.01, "completed"],
  ])("a prompt that is refused does not %s", async (_name, budget, refused, status) => {
    const { session } = await scriptedSession([dime, dime], { ...options, budget });
    await session.run("first");
    await expect(session.run("wrong", { budget: refused, outputSchema: { type: "nope" } })).rejects.toThrow("schema");
    expect(await session.run("second")).toMatchObject({ status });
  });

  test("parallel sessions do not overshoot one that they share, and overlap while there is room", async () => {
    const budget = new Budget(0.55);
    let [underWay, most] = [0, 0];
    const slow = async () => {
      most = Math.max(most, ++underWay);
      await new Promise((resolve) => setTimeout(resolve, 20));
      underWay--;
      return dime;
    };
    const worlds = await Promise.all(Array.from({ length: 12 }, () => scriptedSession([slow], { ...options, budget })));
    const results = await Promise.all(worlds.map(({ session }) => session.run("go")));
    expect(results.filter(({ status }) => status === "completed")).toHaveLength(5);
    expect(results.filter(({ limit }) => limit === "budget")).toHaveLength(7);
    expect([budget.spent, most > 1]).toEqual([expect.closeTo(0.5), true]);
  });
});
