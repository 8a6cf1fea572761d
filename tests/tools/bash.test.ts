import { readFileSync, rmSync, statSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { runShell } from "../../src/tools/bash/run-shell.ts";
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

test("long output is cut to its start and end, and saved whole", async () => {
  const { text, details, structuredContent } = await project().call("bash", { command: "seq 300000" });
  onTestFinished(() => rmSync(details.fullOutputPath));
  expect(text).toMatch(/^1\n.*\n400\n\[.* omitted\]\n298402\n.*lines 1-400 and lines 298402-300000 of 300000/s);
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

test("one long line is cut to its start and end, between characters", async () => {
  const { call, write } = project();
  write("line", `start${"好".repeat(100_000)}end`);
  const { text, details } = await call("bash", { command: "cat line" });
  onTestFinished(() => rmSync(details.fullOutputPath));
  expect(text).toMatch(/^start好+\n\[.* omitted\]\n好+end\n\n\[Showing the start of line 1 and the end of line 1 of 1/);
  expect(details.truncation.outputBytes).toBeLessThanOrEqual(50 * 1024);
});

test.runIf(process.platform === "linux")(
  "output is whole when a program exits at once, or opens /dev/stdout",
  async () => {
    const { call, write } = project();
    write("many.js", 'for (let n = 0; n < 1500; n++) console.log("ok " + n); console.log("FAILED"); process.exit(1)');
    write("large.js", 'console.log("x".repeat(900_000) + "END"); process.exit(0)');
    expect((await call("bash", { command: `${process.execPath} many.js` })).text).toContain("ok 1499\nFAILED\n");
    const large = await call("bash", { command: `${process.execPath} large.js` });
    onTestFinished(() => rmSync(large.details.fullOutputPath));
    expect(large.structuredContent.output).toHaveLength(900_004);
    const command = "echo a; echo b > /dev/stderr; echo c | tee /dev/stdout; echo d > /dev/stdout";
    expect((await call("bash", { command })).text).toBe("a\nb\nc\nc\nd\n");
  },
);

const DRAWN = [
  ["\x1b[1;31mred\x1b[0m\x1b[K \x1b]8;;http://a\x1b\\link\x1b]8;;\x07\x1b(B\n", "red link\n"],
  ["a\r\nb\r\r\n\r\nc\r", "a\nb\n\nc"],
  [`error\n${"\r50% [==>  ]".repeat(9000)}\rdone\n`, "error\ndone\n"],
  ["wait\x1b[2K\x1b[1Gok\nspin |\b/\b-\n", "ok\nspin -\n"],
  ["get \x1b71%\x1b8\x1b[K9%\n\x1b[sa\nb\n\x1b[uc\nd\n\x1b[?ue\n\x1bMf\n", "get 9%\nc\nd\nf\n"],
  ["1%\x1b[80Dfailed\x1b[80D\nend\n", "failed\nend\n"],
  ["\x1b[5;1H1%\x1b[5;1H9%\n\x1b[H\x1b[2Jfailed\n\x1b[H\x1b[2Jend\n", "9%\nfailed\nend\n"],
  ["top\na 1%\nb 1%\n\x1b[2Aa 99%\nb 99%\nend\n", "top\na 99%\nb 99%\nend\n"],
  ["a 1%\nb 1%\n\x1b[2A\x1b[2K\ra 99%\r\x1b[2Bend\n", "a 99%\nb 1%\nend\n"],
];

test.each(DRAWN)("colours and redrawn lines are removed, wherever the chunks end (%#)", async (printed, shown) => {
  for (const size of [1, 2, 3, 7, 1e6]) {
    const bytes = Buffer.from(printed);
    const exec = async (_command, _cwd, { onData }) => {
      for (let at = 0; at < bytes.length; at += size) onData(bytes.subarray(at, at + size));
      return { exitCode: 0 };
    };
    expect((await project({ bash: { operations: { exec } } }).call("bash", { command: "" })).text).toBe(shown);
  }
});

test("no editor, pager or password dialog of the user's is opened", async () => {
  for (const name of ["EDITOR", "GIT_EDITOR", "KUBE_EDITOR", "GIT_ASKPASS", "PAGER"]) vi.stubEnv(name, "sleep 30;");
  onTestFinished(() => void vi.unstubAllEnvs());
  const git = "git -c user.name=A -c user.email=a@example.test";
  const command = `git init -q; ${git} commit -qm one --allow-empty; ${git} commit -q --amend --allow-empty && git -p log --format=%s
    printf 'protocol=https\\nhost=example.test\\n' | git -c credential.helper= credential fill`;
  expect((await project().call("bash", { command })).text).toMatch(/^one\n.*prompts disabled/);
  expect((await project().call("bash", { command: "echo $KUBE_EDITOR" })).text).toBe("false\n");
  const passing = project({ bash: { passVariables: ["GIT_ASKPASS"] } });
  expect((await passing.call("bash", { command: "echo $GIT_ASKPASS" })).text).toBe("sleep 30;\n");
});

test("when the folder is gone, commands run, but in no other folder", async () => {
  const { call, cwd, read } = project();
  await call("bash", { command: 'rm -r "$PWD"' });
  const lost = await call("bash", { command: "ls -A; touch stray" });
  expect(lost).toMatchObject({ isError: true, text: expect.stringMatching(/^touch: .*no longer exists/s) });
  await call("bash", { command: `mkdir ${cwd} && cd ${cwd} && echo back > file` });
  expect(read("file")).toBe("back\n");
  await call("bash", { command: `rm -r ${cwd}; touch ${cwd}` });
  expect((await call("bash", { command: "echo up" })).text).toMatch(/^up\n.*no longer exists/s);
});
