import { appendFileSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Journal } from "../../src/batch/journal.ts";
import { never, toolCall } from "../support/chat-server.ts";
import { eventually, ROOT } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";
import { BATCH, batchWorld, hasToolResult, jobsIn, promptOf, runsPrompt } from "./support.ts";

const DIME = { text: "Done.", usage: { prompt_tokens: 50_000, completion_tokens: 0 } };

test("flags are defaults, each job gets a line, and only --retry-failed repeats one", async () => {
  const jobs = [
    { id: 1, cwd: "a", prompt: "echo x > made", patch: "a.patch", model: "mock/heron-2", maxTurns: null },
    { id: "b", cwd: "b", prompt: "true" },
    { id: "c", cwd: "c", prompt: "true", verify: "true" },
  ];
  const w = await batchWorld(jobs, runsPrompt);
  const flags = ["--verify", "test -e made", "--verify-rounds", "0"];
  expect(await w.batch(...flags)).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("2 of 3") });
  expect(w.statuses()).toEqual(["1 completed", "b failed", "c completed"]);
  expect(w.results().find(({ id }) => id === 1)).toMatchObject({ text: "Done.", changes: [{ path: "made" }] });
  expect(w.read("a.patch")).toContain("+x");
  expect(w.requests.filter(({ body }) => body.model === "heron-2")).toHaveLength(2);

  expect([(await w.batch(...flags)).code, w.requests.length]).toEqual([1, 6]);
  w.setJobs(jobs.with(1, { ...jobs[1], prompt: "touch made" }));
  expect([(await w.batch(...flags, "--retry-failed")).code, w.requests.length]).toEqual([0, 8]);
  expect(w.statuses()).toEqual(["1 completed", "b completed", "c completed"]);
  expect(w.results().at(-1).usage.input).toBe(400);
  expect(readdirSync(join(w.agentDir, "pinion/batches"))).toEqual([]);

  const unchecked = await w.batch("--verify", "false");
  expect(unchecked).toMatchObject({ code: 2, stderr: expect.stringMatching(/2 lines.*"1" .*other checks/s) });
  w.setJobs(jobs);
  expect(await w.batch(...flags)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/line 2: .*"b" has been edited/),
  });
});

test("every bad line is named before anything runs", async () => {
  const w = await batchWorld([]);
  const lines = [
    ['{"id":7,"prompt":"Go"}'],
    ['{"id":"7","prompt":"Go"}', "also that of line 1"],
    ['{"id":"a","prompt":"Go"', "not valid JSON"],
    ['{"id":"b","prompt":"Go","verfy":"x"}', 'Did you mean "verify"'],
    ['{"id":"c"}', '"prompt" is missing'],
    ['{"id":"d","prompt":"Go","cwd":"nowhere"}', "no folder"],
    ['{"id":"e","prompt":"Go","maxTurns":0}', "maxTurns"],
    ['{"id":"f","prompt":"Go","model":"nonesuch"}', "nonesuch"],
    ['{"id":"g","prompt":"Go","outputSchema":{"type":"text"}}', "outputSchema"],
    ['{"id":"h","prompt":"Go","patch":"results.jsonl"}', "already writes"],
    ["[]", "an object"],
  ];
  w.write("jobs.jsonl", lines.map(([text]) => text).join("\n"));
  const { code, stderr } = await w.batch();
  for (const [at, [, words]] of lines.entries())
    if (words) expect(stderr).toMatch(new RegExp(`line ${at + 1}: .*${words}`));
  expect([code, w.requests.length, existsSync(w.path("results.jsonl"))]).toEqual([2, 0, false]);
});

test.each(["patch", "record"])("a job's %s cannot replace the file of jobs", async (field) => {
  const w = await batchWorld([{ id: 1, prompt: "Go", [field]: "jobs.jsonl" }]);
  expect(await w.batch()).toMatchObject({ code: 2, stderr: expect.stringContaining("holds the jobs") });
});

test("attempts that could not be made are named before anything runs", async () => {
  const w = await batchWorld([
    { id: 1, prompt: "Go", attempts: 2 },
    { id: 2, prompt: "Go", verify: "true", attemptModels: ["nonesuch"] },
  ]);
  expect((await w.batch()).stderr).toMatch(/line 1: Attempts need a check.*line 2: .*nonesuch/s);
  expect((await w.batch("--verify", "true")).stderr).toMatch(/because of 1 line.*line 2: /s);
});

test.each([
  [["--out", "jobs.jsonl"], "not a job's result"],
  [["--out", "-"], "must be a file"],
  [["--tools", "reed"], "reed"],
  [["--patch", "x"], "its own"],
  [["--concurrency", "0"], "above 0"],
  [["--worktree"], "git repository"],
])("%j is a usage error", async (flags, words) => {
  const w = await batchWorld(jobsIn("a"));
  const before = w.read("jobs.jsonl");
  expect(await w.batch(...flags)).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
  expect([w.requests.length, w.read("jobs.jsonl")]).toEqual([0, before]);
});

test.each(["utf8", "utf16le"] as const)("files in %s with a BOM, CRLF and comments are read", async (encoding) => {
  const w = await batchWorld([]);
  const saved = (text: string) => Buffer.from(`\ufeff${text}`, encoding);
  w.write("jobs.jsonl", saved('# Two\r\n{"id":"a","prompt":"Go"}\r\n\r\n{"id":"é","prompt":"Grüße",} // last'));
  w.write("results.jsonl", saved('{"id":"a","status":"completed"}'));
  expect((await w.batch()).code).toBe(0);
  expect([w.statuses(), w.requests.map(promptOf)]).toEqual([["a completed", "é completed"], ["Grüße"]]);
});

test("jobs in one folder, below it or behind a link take turns", async () => {
  const lock = (id: string, cwd: string) => ({
    id,
    cwd,
    prompt: 'mkdir "$HOME/lock" && sleep 0.2 && rmdir "$HOME/lock" || touch "$HOME/clash"',
  });
  const jobs = [lock("1", "a/b"), lock("2", "a"), lock("3", "link/b"), lock("4", "a/b")];
  const w = await batchWorld([jobs[0]], runsPrompt);
  symlinkSync("a", w.path("link"));
  w.setJobs(jobs);
  expect((await w.batch()).code).toBe(0);
  expect([w.results().map(({ id }) => id), existsSync(join(w.home, "clash"))]).toEqual([["1", "2", "3", "4"], false]);
});

describe("a restart", () => {
  test.each([
    ["SIGKILL", null, []],
    ["SIGINT", 130, []],
    ["SIGTERM", 143, ["--worktree"]],
  ] as const)("after %s continues the job, with its changes and cost", async (signal, code, flags) => {
    let isHeld = true;
    const w = await batchWorld([{ id: "a", cwd: "a", prompt: "echo x >> made", patch: "a.patch" }], (request) =>
      isHeld && hasToolResult(request) ? never() : runsPrompt(request),
    );
    await w.shell("git init -q && git add a && git -c user.name=t -c user.email=t@example.com commit -qm start");
    const first = w.start(...BATCH, ...flags);
    await w.received(2);
    expect(await w.batch()).toMatchObject({ code: 2, stderr: expect.stringContaining("Another batch") });
    first.child.kill(signal);
    expect([(await first.done).code, w.results()]).toEqual([code, []]);

    isHeld = false;
    expect((await w.batch(...flags)).code).toBe(0);
    const [result] = w.results();
    expect(result).toMatchObject({ status: "completed", changes: [{ path: "made" }], usage: { input: 200 } });
    expect([w.requests.length, w.read(join(result.worktree ?? ".", "a/made"))]).toEqual([3, "x\n"]);
    expect([existsSync(w.path("a/made")), w.read("a.patch")]).toEqual([
      flags.length === 0,
      expect.stringContaining("+x"),
    ]);
  });

  test("starts a job afresh that was edited while under way", async () => {
    const w = await batchWorld(jobsIn("a"), (request) => (promptOf(request) === "a" ? never() : "Done."));
    const first = w.start(...BATCH);
    await w.received(1);
    first.child.kill("SIGKILL");
    await first.done;
    w.setJobs([{ id: "a", cwd: "a", prompt: "Other" }]);
    expect([(await w.batch()).code, w.requests.map(promptOf)]).toEqual([0, ["a", "Other"]]);
  });

  test("goes on in the attempt that was under way, and counts each request once", async () => {
    const job = { id: "a", cwd: "a", prompt: "Go", verify: "false", verifyRounds: 0, attempts: 3 };
    const w = await batchWorld([job], () => (w.requests.length === 2 ? never() : "Done."));
    const first = w.start(...BATCH);
    await w.received(2);
    first.child.kill("SIGKILL");
    await first.done;
    expect([(await w.batch()).code, w.requests.length]).toEqual([1, 4]);
    expect(w.results()).toMatchObject([{ attempts: [{}, {}, {}], usage: { input: 300 } }]);
  });

  test("asks again for an answer whose line was not written", async () => {
    const w = await batchWorld([{ id: "a", cwd: "a", prompt: "touch made" }], (request) => {
      if (w.requests.length === 2) renameSync(w.path("results.jsonl"), w.path("moved"));
      return runsPrompt(request);
    });
    await w.batch();
    renameSync(w.path("moved"), w.path("results.jsonl"));
    expect([(await w.batch()).code, w.requests.length]).toEqual([0, 3]);
    expect(w.results()).toMatchObject([{ text: "Done.", changes: [{ path: "made" }], usage: { input: 300 } }]);
  });

  test("drops a torn last line, and runs its job", async () => {
    const w = await batchWorld(jobsIn("a"));
    await w.batch();
    appendFileSync(w.path("results.jsonl"), Buffer.from('{"id":"b","status":"completed","text":"é').subarray(0, -1));
    w.setJobs(jobsIn("a", "b"));
    expect([(await w.batch()).code, w.statuses()]).toEqual([0, ["a completed", "b completed"]]);
  });

  test("counts what earlier starts spent against the budget", async () => {
    const w = await batchWorld(jobsIn("a", "b", "c", "d"), DIME);
    for (const _start of [1, 2]) {
      expect(await w.batch("--budget", "0.25")).toMatchObject({ code: 3, stderr: expect.stringContaining("2 left") });
      expect([w.requests.length, w.results().length]).toEqual([2, 2]);
    }
    expect(await w.batch("--budget", "1")).toMatchObject({ code: 0, stderr: expect.stringContaining("$0.4000") });
    expect([w.requests.length, w.results().length]).toEqual([4, 4]);
  });

  test("reads a journal of version 1", async () => {
    const files = scratch();
    const journal = new Journal(files.agentDir, "/project/results.jsonl");
    files.write(journal.path, readFileSync(join(ROOT, "tests/fixtures/batch/journal-1.jsonl")));
    await journal.load();
    expect([...journal.jobs]).toMatchObject([
      ["b", { sessionFile: "/sessions/b.jsonl", usage: { cost: { total: 0.1 } } }],
    ]);
  });
});

test("results that cannot be stored stop the batch", async () => {
  const w = await batchWorld(jobsIn("a", "b"), () => {
    rmSync(w.path("results.jsonl"));
    return "Done.";
  });
  expect(await w.batch("--concurrency", "1")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("was removed"),
  });
  expect(w.requests).toHaveLength(1);
});

test("one job's rate limit holds back the requests of the others", async () => {
  const limited = { status: 429, error: "Slow down", headers: { "retry-after": "600" } };
  const w = await batchWorld(jobsIn("a", "b", "c"), async (request) => {
    if (promptOf(request) === "a") return w.received(2).then(() => limited);
    // The wait is too long for a retry, so that job fails at once.
    await eventually(() => w.results().length > 0);
    return toolCall("write", { path: "made", content: "" });
  });
  const { child, done } = w.start(...BATCH, "--concurrency", "2");
  await eventually(() => existsSync(w.path("b/made")));
  await new Promise((resolve) => setTimeout(resolve, 500));
  child.kill("SIGINT");
  expect([(await done).code, w.requests.length, w.statuses()]).toEqual([130, 2, ["a failed"]]);
});
