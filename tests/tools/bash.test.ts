import { readFileSync, rmSync, statSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { runShell } from "../../src/tools/run-shell.ts";
import { isRunning } from "../support/processes.ts";
import { project } from "./support.ts";

test("a result is the output alone, in the order written; a failure adds its code", async () => {
  const { call } = project();
  expect((await call("bash", { command: "echo a; echo b >&2; echo c" })).text).toBe("a\nb\nc\n");
  expect(await call("bash", { command: "printf a; exit 3" })).toMatchObject({
    text: "a\n\nCommand exited with code 3",
    isError: true,
    structuredContent: { output: "a", exit_code: 3 },
  });
});

test("a timeout keeps the output so far", async () => {
  const running = project().call("bash", { command: "printf a; sleep 30", timeout: 0.5 });
  await expect(running).rejects.toThrow("a\n\nCommand timed out after 0.5 seconds");
});

test.runIf(process.platform === "linux")("an abort kills daemons too", async () => {
  const { call, read } = project();
  const stop = new AbortController();
  const command = `(setsid sleep 30 & echo $! > pids); env -i setsid sleep 30 & echo $! >> pids; sleep 0.1; echo up; wait`;
  const running = call("bash", { command }, { signal: stop.signal, onUpdate: () => stop.abort() });
  await expect(running).rejects.toThrow("Command aborted");
  const pids = read("pids").trim().split("\n").map(Number);
  await expect.poll(() => pids.map(isRunning)).toEqual([false, false]);
});

test("a child that is left behind does not hold the call, and may go on printing", async () => {
  const { call, write, read } = project();
  const child = "for i in {1..200}; do [ -e go ] && break; sleep 0.05; done; echo late; echo alive > done";
  expect((await call("bash", { command: `(${child}) & echo hi` })).text).toBe("hi\n");
  write("go", "");
  await expect.poll(() => read("done")).toBe("alive\n");
});

test("long output is cut to its end and saved whole", async () => {
  const { text, details, structuredContent } = await project().call("bash", { command: "seq 300000" });
  onTestFinished(() => rmSync(details.fullOutputPath));
  expect(text).toMatch(/^298001\n.*lines 298001-300000 of 300000/s);
  expect(structuredContent.output).toMatch(/^1\n2\n.*omitted.*300000\n$/s);
  expect(readFileSync(details.fullOutputPath, "utf8").split("\n")).toHaveLength(300001);
});

test("the spill file stops at its limit", async () => {
  const { text, details } = await project().call("bash", { command: "head -c 110000000 /dev/zero | tr '\\0' a" });
  onTestFinished(() => rmSync(details.fullOutputPath));
  expect(statSync(details.fullOutputPath).size).toBe(100 * 1024 * 1024);
  expect(text).toContain("only the first 100.0MB");
});

test("output is decoded across chunks, by its BOM, or with a note", async () => {
  const { call } = project();
  const run = async (command) => (await call("bash", { command })).text;
  expect(await run(String.raw`printf '\xe5\xa5'; sleep 0.05; printf '\xbd'`)).toBe("好");
  expect(await run(String.raw`printf '\xff\xfeh\0i\0'`)).toBe("hi");
  expect(await run(String.raw`printf '\xc4\xe3!'`)).toContain("not valid UTF-8");
});

test("secrets are withheld unless passed, and the session is described", async () => {
  const names = ["OPENAI_API_KEY", "PINION_TOKEN", "MY_KEY", "HF_TOKEN", "GH_TOKEN", "PI_SESSION_FILE"];
  for (const name of names) vi.stubEnv(name, `<${name}>`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { call } = project({ bash: { secretVariables: () => ["MY_KEY"], passVariables: ["HF_TOKEN"] } });
  const ctx = { model: { id: "m" }, sessionManager: { getSessionId: () => "s", getSessionFile: () => undefined } };
  const command = `echo $${names.join(" $")} $PI_MODEL $PI_SESSION_ID`;
  expect((await call("bash", { command }, { ctx })).text).toBe("<HF_TOKEN> <GH_TOKEN> m s\n");
});

test("runShell streams clean text, and reports a cancellation", async () => {
  const { cwd } = project();
  const stop = new AbortController();
  const options = { commandPrefix: "word=red", signal: stop.signal, onChunk: (text) => stop.abort(text) };
  const result = await runShell(String.raw`printf "\033[31m$word"; sleep 30`, cwd, options);
  expect(result).toEqual({ output: "red", exitCode: undefined, cancelled: true, truncated: false });
  expect(stop.signal.reason).toBe("red");
  await expect(runShell("true", `${cwd}/gone`)).rejects.toThrow("does not exist");
  await expect(runShell("true", cwd, { shellPath: `${cwd}/no-shell` })).rejects.toThrow("Cannot run");
});
