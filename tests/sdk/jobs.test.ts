import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { contentText, SettingsManager } from "../../src/index.ts";
import { toolCall } from "../support/chat-server.ts";
import { eventually, world } from "../support/cli.ts";
import { presentOrCI } from "../support/needs.ts";
import { isRunning } from "../support/processes.ts";
import { sandboxProblem } from "../support/sandbox.ts";
import { calling, scriptedSession } from "../support/sdk.ts";

const bash = (command, timeout?) => calling("bash", { command, ...(timeout && { timeout }) });
const AWAIT_GO = "for i in {1..400}; do [ -e go ] && break; sleep 0.05; done";
const textsOf = (session, role) =>
  session.messages.filter((message) => message.role === role).map(({ content }) => contentText(content));
const open = (replies, options = {}, shellYieldSeconds = 0.4) =>
  scriptedSession(replies, { settingsManager: SettingsManager.inMemory({ shellYieldSeconds }), ...options });
const sandboxes = presentOrCI(!sandboxProblem) ? [false, true] : [false];

test.each(sandboxes)("a slow command is handed back, runs on, and is reported (sandbox: %s)", async (sandbox) => {
  const slow = {
    toolCalls: [...bash(`echo up; ${AWAIT_GO}; echo late; exit 3`).toolCalls, ...bash(">next").toolCalls],
  };
  const { session, write, path } = await open([slow, "early", "again", "noted"], { sandbox });
  expect(await session.run("go")).toMatchObject({ status: "completed", text: "again" });
  const [job] = session.listJobs();
  const [first, second] = textsOf(session, "toolResult");
  expect(first).toMatch(/^up\n.*Still running/s);
  expect(first).toContain(job.logPath);
  expect([first.includes(`kill ${job.pid}`), "pid" in job]).toEqual([true, true]);
  expect([second, existsSync(path("next"))]).toEqual([expect.stringContaining("Not run"), false]);
  expect(textsOf(session, "custom")).toEqual([expect.stringContaining("is still running")]);

  write("go", "");
  await eventually(() => session.listJobs()[0].status === "exited");
  expect((await session.executeBash(`cat ${job.logPath}`)).output).toBe("up\nlate\n");
  await session.run("and now?");
  expect(textsOf(session, "custom")[1]).toContain("exited with code 3");
});

test.each(sandboxes)("`cmd &` is a job, whose output is kept (sandbox: %s)", async (sandbox) => {
  const { session, write } = await open(
    [bash(`(${AWAIT_GO}; echo late; sleep 30) & echo hi`), "done"],
    { sandbox },
    60,
  );
  expect(await session.run("go")).toMatchObject({ text: "done", turns: 2 });
  write("go", "");
  await eventually(() => readFileSync(session.listJobs()[0].logPath, "utf8") === "hi\nlate\n");
  expect(await session.killJob(1)).toMatchObject({ status: "killed" });
  await expect(session.killJob(2)).rejects.toThrow("no job 2");
});

test("neither a command with a timeout nor the user's is handed back, and a reminder breaks no limit", async () => {
  const { session } = await open([bash("sleep 0.7; echo whole", 20), bash("sleep 30"), "done"]);
  expect((await session.executeBash("sleep 0.7; echo whole")).output).toBe("whole\n");
  expect(await session.run("go", { maxTurns: 3 })).toMatchObject({ status: "completed", text: "done" });
  expect(textsOf(session, "toolResult")[0]).toBe("whole\n");
});

test("steering hands a command back, and `kill PID` ends all of it", async () => {
  const { session, path, read } = await open([bash("sleep 30 & echo $! > pid; wait", 60), "a", "b"], {}, 60);
  const run = session.run("go");
  await eventually(() => existsSync(path("pid")));
  await session.steer("stop");
  await run;
  expect(textsOf(session, "toolResult")[0]).toContain("The user has sent a message");
  process.kill(session.listJobs()[0].pid);
  await eventually(() => !isRunning(Number(read("pid"))) && session.listJobs()[0].exitCode === 143);
});

test("a job's log stays within its limit, and keeps the end", async () => {
  const { session, write } = await open([bash(`(${AWAIT_GO}; head -c 110000000 /dev/zero; echo END) &`), "ok"], {}, 60);
  await session.run("go");
  const { logPath } = session.listJobs()[0];
  onTestFinished(() => rmSync(logPath));
  write("go", "");
  await eventually(() => session.listJobs()[0].status === "exited");
  expect(statSync(logPath).size).toBeLessThan(10_000_000);
  expect(readFileSync(logPath, "latin1")).toMatch(/^\[The log was full.*END\n$/s);
});

test.runIf(process.platform === "linux").each(["SIGTERM", "SIGKILL"])("%s ends jobs and daemons", async (signal) => {
  const command = "sleep 30 >/dev/null 2>&1 & echo $! > pids; (setsid sleep 30 >/dev/null 2>&1 & echo $! >> pids)";
  const running = "echo $$ >> pids; sleep 0.5; touch up; sleep 30";
  const w = await world([toolCall("bash", { command }), toolCall("bash", { command: running })]);
  const { child, done } = w.start("-p", "go");
  child.stdin.end();
  await eventually(() => existsSync(w.path("up")));
  child.kill(signal);
  await done;
  await eventually(() => !w.read("pids").trim().split("\n").map(Number).some(isRunning));
});

test.each(sandboxes)("with --keep-jobs, a job lives on and its log grows (sandbox: %s)", async (sandbox) => {
  const w = await world([toolCall("bash", { command: `${AWAIT_GO}; echo late-$((6*7))` }), "a", "b"]);
  w.settings({ shellYieldSeconds: 0.4 });
  const { code, stdout } = await w.run("--mode", "json", "--keep-jobs", ...(sandbox ? ["--sandbox"] : []), "go");
  const log = /tail (\S+\.log)/.exec(stdout)[1];
  expect([code, readFileSync(log, "utf8")]).toEqual([0, ""]);
  w.write("go", "");
  await eventually(() => readFileSync(log, "utf8") === "late-42\n");
});
