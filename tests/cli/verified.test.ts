import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sh, summary } from "../changes/support.ts";
import { toolCall } from "../support/chat-server.ts";
import { eventually, jsonLines, world } from "../support/cli.ts";

const MODEL = ["--model", "mock/wren-1"];
const bash = (command: string) => toolCall("bash", { command });
const resultOf = ({ stdout }) => jsonLines(stdout).at(-1).result;
const read = (...path: string[]) => readFileSync(join(...path), "utf8");

describe("checks", () => {
  test("a failed check leaves stdout empty, and stderr has its output and the revert", async () => {
    const w = await world([bash("touch wrong"), "Done", "Done"]);
    const checks = ["--verify", "true", "--verify", "echo MISSING-$((6*7)); exit 7", "--verify-rounds", "1"];
    const run = await w.run(...MODEL, ...checks, "--revert-on-failure", "--patch", "out.patch", "-p", "go");
    expect(run).toMatchObject({ code: 1, stdout: "" });
    expect(run.stderr).toMatch(/MISSING-42\nError: Verification failed after 2 rounds.*\nReverted 1 file\.\n$/);
    expect([existsSync(join(w.cwd, "wrong")), read(w.cwd, "out.patch")]).toEqual([
      false,
      expect.stringMatching("wrong"),
    ]);
  });

  test("after a kill, -c goes on with the second attempt and its model, and the session gets its own back", async () => {
    const w = await world([
      bash("touch bad"),
      "Done",
      bash("touch half"),
      { hang: true },
      "Done",
      bash("touch good"),
      "Done",
      "Hi",
    ]);
    const attempts = ["--attempts", "3", "--attempt-models", "wren-1,heron-2"];
    const { child, done } = w.start(
      ...MODEL,
      "--verify",
      "test -e good",
      "--verify-rounds",
      "0",
      ...attempts,
      "-p",
      "go",
    );
    child.stdin.end();
    await eventually(() => w.requests.length === 4);
    child.kill("SIGKILL");
    await done;
    const result = resultOf(await w.run("-c", "--mode", "json"));
    expect(result.attempts.map(({ changes }) => summary(changes))).toEqual([
      ["added bad"],
      ["added half"],
      ["added good"],
    ]);
    await w.run("-c", "-p", "hello");
    expect(w.requests.slice(4).map(({ body }) => body.model)).toEqual(["heron-2", "heron-2", "heron-2", "wren-1"]);
    expect(sh(w.cwd, "ls")).toBe("good\n");
  });

  test("a run with attempts and a subtask can be replayed", async () => {
    const w = await world(["Done", toolCall("task", { prompt: "CHILD" }), bash("touch good"), "Made", "Done"]);
    const flags = [
      "--tools",
      "+task",
      "--verify",
      "test -e good",
      "--verify-rounds",
      "0",
      "--attempts",
      "2",
      "-p",
      "go",
    ];
    const recording = join(w.cwd, "../run.jsonl");
    expect(await w.run(...MODEL, "--record", recording, ...flags)).toMatchObject({ code: 0 });
    sh(w.cwd, "rm good");
    expect(await w.run("--replay", recording, ...flags)).toMatchObject({ code: 0, stdout: "Done\n", stderr: "" });
    expect([w.requests.length, sh(w.cwd, "ls")]).toEqual([5, "good\n"]);
  });

  test.each([
    [["--verify", " "], "--verify is empty"],
    [["--verify"], "needs a value"],
    [["--verify-rounds", "x"], "a whole number from 0"],
    [["--budget", "0"], "dollars above 0"],
    [["--no-undo", "--patch", "p"], "cannot be used with"],
    [["--patch", "nowhere/p"], "its folder does not exist"],
    [["--patch", "."], "it is a folder"],
    [["--cwd", "nowhere"], "does not exist"],
    [["--worktree"], "needs a git repository"],
    [["--worktree", "-c"], "cannot be used with"],
  ])("%j is refused before any request", async (flags, cause) => {
    const w = await world();
    expect(await w.run(...MODEL, "-p", "go", ...flags)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(cause),
    });
    expect(w.requests).toEqual([]);
  });

  test("an extension keeps a flag of the same name, whatever its type", async () => {
    const w = await world(["Done"]);
    const extension = w.agentFile(
      "flags.js",
      `export default (pi) => {
        const flags = { verify: "boolean", worktree: "string", cwd: "string" };
        for (const [name, type] of Object.entries(flags)) pi.registerFlag(name, { type });
        pi.on("session_start", () => console.error(Object.keys(flags).map((name) => pi.getFlag(name)).join()));
      };`,
    );
    const run = await w.run(...MODEL, "-e", extension, "--worktree=mine", "--cwd", "none", "-p", "--verify", "go");
    expect(run).toEqual({ code: 0, stdout: "Done\n", stderr: "true,mine,none\n" });
  });

  test("the until-green example fails a run whose check never passes", async () => {
    const w = await world(Array(4).fill("All tests pass."));
    const example = join(import.meta.dirname, "../../examples/extensions/until-green.ts");
    const run = await w.run(...MODEL, "-e", example, "--check", "false", "-p", "go");
    expect(run).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("still fails") });
  });
});

test("a prompt that is piped to -c -p is sent, also when the run is unfinished", async () => {
  const w = await world([bash("true"), "Done"]);
  expect((await w.run(...MODEL, "--max-turns", "1", "-p", "go")).code).toBe(3);
  expect((await w.pipe("PIPED", "-c", "-p")).stdout).toBe("Done\n");
  expect(w.requests[1].text).toContain("PIPED");
});

test("a continued session keeps its budget", async () => {
  const w = await world(["One"]);
  await w.run(...MODEL, "--budget", "0.0002", "-p", "go");
  expect(await w.run("-c", "-p", "more")).toMatchObject({ code: 3, stderr: expect.stringContaining("budget") });
});

test("--cwd before mcp is where Pinion starts, and after it is the server's", async () => {
  const w = await world();
  w.write("sub/a", "");
  expect((await w.run("--cwd", "sub", "mcp", "add", "one", "-l", "--cwd", "/tmp", "--", "true")).code).toBe(0);
  expect(JSON.parse(read(w.cwd, "sub/.pi/mcp.json")).mcpServers.one.cwd).toBe("/tmp");
});

test("--export takes no flag's value for its output file", async () => {
  const w = await world(["Done"]);
  await w.run(...MODEL, "-p", "go");
  const mine = [w.write("proj/proj", "mine"), w.write("proj/check", "mine")];
  const run = await w.run("--cwd", "proj", "--verify", "check", "--export", w.sessionFiles()[0], "out.html");
  expect(run).toMatchObject({ code: 0, stdout: `${join(w.cwd, "proj/out.html")}\n` });
  expect(mine.map((path) => read(path))).toEqual(["mine", "mine"]);
});

test("--help lists the flags of the extensions in the folder of --cwd", async () => {
  const w = await world();
  w.write("proj/.pi/extensions/a.js", 'export default (pi) => pi.registerFlag("of-proj", { type: "boolean" });');
  expect((await w.run("--cwd", "proj", "--approve", "--help")).stdout).toContain("--of-proj");
});

describe("--patch", () => {
  test("covers every prompt, leaves out Pinion's own files, and applies in a subfolder", async () => {
    const w = await world([bash("echo 1 >> a; echo x >> trace"), "One", bash("printf '\\0' > b"), "Two"]);
    sh(w.cwd, "git init -q; mkdir sub; echo 0 > sub/a; git add .; git commit -qm 1; cp -a . ../copy");
    const flags = ["--cwd", "sub", "--no-session", "--patch", "out.patch", "--trace", "trace"];
    expect(await w.run(...MODEL, ...flags, "-p", "one", "two")).toEqual({ code: 0, stdout: "Two\n", stderr: "" });
    expect(sh(join(w.cwd, "../copy/sub"), `git apply ${w.cwd}/sub/out.patch; git status -s`)).toBe(" M a\n?? b\n");
  });

  test("is emptied when nothing changed, and is written after a signal", async () => {
    const w = await world(["Done", bash("touch made; sleep 600")]);
    const patch = w.write("../out.patch", "stale");
    await w.run(...MODEL, "--patch", patch, "-p", "go");
    expect(read(patch)).toBe("");
    const { child, done } = w.start(...MODEL, "--patch", patch, "-p", "go");
    child.stdin.end();
    await eventually(() => existsSync(join(w.cwd, "made")));
    child.kill("SIGTERM");
    expect([(await done).code, read(patch)]).toEqual([143, expect.stringContaining("b/made")]);
  });

  test("does not follow a link that the run put in its place", async () => {
    const w = await world([bash("touch made; ln -s ../mine out.patch"), "Done"]);
    const mine = w.write("../mine", "mine");
    const run = await w.run(...MODEL, "--patch", "out.patch", "-p", "go");
    expect([run.code, run.stdout, read(mine)]).toEqual([1, "", "mine"]);
  });
});

describe("pinion undo and pinion diff", () => {
  test("show and take back runs with no model, and the model is told", async () => {
    const w = await world([bash("echo 1 > a"), "One", bash("echo 2 > $'b\\e[2J\\n'"), "Two", "Three"]);
    const { runId } = resultOf(await w.run(...MODEL, "--mode", "json", "one"));
    await w.run(...MODEL, "-c", "-p", "two");
    w.agentFile("models.json", "broken");
    const elsewhere = (command: string) => w.shell(`cd /; pinion --cwd ${w.cwd} ${command}`);
    expect((await elsewhere("diff")).stdout).toMatch(/^diff --git "a\/b.*\+2\n$/s);
    expect(JSON.parse((await w.run("diff", "--json", "--since", runId)).stdout).changes).toHaveLength(2);
    expect((await w.run("undo", "--dry-run")).stdout).toBe('delete  "b\\u001b[2J\\n"\n');

    w.write("a", "mine");
    const conflict = await w.run("undo", "--since", runId);
    expect(conflict).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("somebody else: a.") });
    expect((await elsewhere(`undo --force --since ${runId}`)).code).toBe(0);
    expect(sh(w.cwd, "ls")).toBe("");

    w.agentFile("models.json", { providers: { mock: w.provider } });
    expect(await w.run("-c", "-p")).toMatchObject({ code: 2, stderr: expect.stringContaining("no unfinished run") });
    await w.run("-c", "-p", "three");
    expect(w.requests.at(-1).text).toContain("were undone");
  });

  test("refuse a session in use, and after its kill -c -p goes on with stdin left open", async () => {
    const w = await world([bash("touch made"), { hang: true }, "Done"]);
    const { child, done } = w.start(...MODEL, "-p", "go");
    child.stdin.end();
    await eventually(() => w.requests.length === 2);
    expect(await w.run("undo")).toMatchObject({ code: 2, stderr: expect.stringContaining("in use") });
    child.kill("SIGKILL");
    await done;
    const result = resultOf(await w.start("-c", "--mode", "json").done);
    expect([result.text, summary(result.changes)]).toEqual(["Done", ["added made"]]);
  });

  test("say so when there is nothing to go by", async () => {
    const w = await world([bash("touch a"), "Done", bash("touch b"), "Done"]);
    expect(await w.run("undo")).toMatchObject({ code: 2, stderr: expect.stringContaining("No session") });
    expect(await w.run("undo", "my", "edit")).toMatchObject({ code: 2, stderr: expect.stringContaining("use -p") });
    await w.run(...MODEL, "--no-undo", "-p", "go");
    expect(await w.run("undo")).toMatchObject({ code: 1, stderr: expect.stringContaining("no changes") });
    w.settings({ undo: false });
    expect(resultOf(await w.run(...MODEL, "--mode", "json", "go")).changesPartial).toContain("turned off");
  });
});

test.each(["more.html", "@notes.txt"])("--export refuses the extra argument %s", async (extra) => {
  const w = await world(["ok"]);
  await w.run("-p", "go");
  const run = await w.run("--export", w.sessionFiles()[0], "out.html", extra);
  expect(run).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(extra) });
});
