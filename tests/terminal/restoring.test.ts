import { expect, test } from "vitest";
import { BIN, ROOT, world } from "../support/cli.ts";
import { openPty, startPty } from "../support/pty.ts";

const EXTENSION = `export default (pi) => {
  pi.registerCommand("die", { handler: () => process.exit(7) });
  pi.registerCommand("kill", { handler: (signal) => void process.kill(process.pid, signal) });
};`;

test.for([
  { line: "/quit", code: 0 },
  { line: "/die", code: 7 },
  { line: "/kill SIGINT", code: 130 },
  { line: "/kill SIGTERM", code: 143 },
  { line: "/kill SIGHUP", code: 129 },
  { line: "/kill SIGQUIT", code: 131 },
])("the terminal is restored after $line", async ({ line, code }) => {
  const home = await world();
  home.agentFile("extensions/end.ts", EXTENSION);
  const script = `was=$(stty -g); node "${BIN}"; code=$?; [ "$was" = "$(stty -g)" ] && echo "restored $code"`;
  const pty = await openPty(home, { command: ["bash", "-c", script] });
  pty.submit(line);
  await pty.waitFor(new RegExp(`^restored ${code}$`, "m"));
  expect(pty.terminal.modes.bracketedPasteMode).toBe(false);
  expect(pty.raw().lastIndexOf("[?25h")).toBeGreaterThan(pty.raw().lastIndexOf("[?25l"));
});

test("Ctrl+Z gives the shell its terminal, and fg brings the draft back", async () => {
  const pty = startPty(await world(), { command: ["bash", "--norc", "-i"] });
  pty.submit(`node "${BIN}"`);
  await pty.waitFor("wren-1");
  pty.press("my draft", "ctrl+z");
  await pty.waitFor("Stopped");
  expect(pty.screen()).not.toContain("my draft");
  pty.submit("fg");
  await pty.waitFor("my draft");
  pty.type(" goes on");
  await pty.waitFor(/─\nmy draft goes on\n─/);
});

test("a resize to 20 columns, control codes and 10 MB of output leave a working screen", async () => {
  const command = "printf '\\033]0;taken\\007'; yes 0123456789 | head -c 10000000";
  const home = await world([{ toolCalls: [{ name: "bash", arguments: { command } }] }, "All\x1b[?1049h done", "Again"]);
  const pty = await openPty(home);
  pty.submit("go");
  await pty.waitFor("All done");
  await pty.resize(20);
  await pty.waitFor(/[^─]\n─{20}\n\n─{20}\n[^─]*wren-1/);
  pty.submit("more");
  await pty.waitFor("Again");
  expect(pty.raw()).not.toContain("\x1b]0;taken");
  expect(pty.terminal.buffer.active.type).toBe("normal");
});

test("with stdout piped it prints the answer, and -r is refused", async () => {
  const home = await world(["Plain answer"]);
  const pty = startPty(home, { command: ["bash", "-c", `node "${BIN}" hello | cat; node "${BIN}" -r | cat`] });
  await pty.exited;
  expect(pty.screen()).toMatch(/^Plain answer\nError: --resume needs the terminal/);
});

const PROGRAM = `import * as sdk from "${ROOT}/dist/index.js";
  const cwd = process.cwd();
  const runtime = await sdk.createAgentSessionRuntime(async (options) => {
    const services = await sdk.createAgentSessionServices(options);
    return { ...(await sdk.createAgentSessionFromServices({ ...options, services })), services, diagnostics: [] };
  }, { cwd, agentDir: sdk.getAgentDir(), sessionManager: sdk.SessionManager.inMemory(cwd) });
  const mode = new sdk.InteractiveMode(runtime, { initialMessage: "hello" });`;

test("a program opens the interface with InteractiveMode", async () => {
  const home = await world(["From the SDK"]);
  const pty = await openPty(home, {
    command: [process.execPath, home.write("app.mjs", `${PROGRAM} await mode.run();`)],
  });
  await pty.waitFor("From the SDK");
  expect(await pty.exit()).toBe(0);
});

test("the terminal is restored after a crash, whose error stays visible", async () => {
  const home = await world(["From the SDK"]);
  home.write(
    "app.mjs",
    `${PROGRAM}
    mode.getUserInput().then((text) => setImmediate(() => { throw new Error("out of " + text); }));
    await mode.run();`,
  );
  const script = `was=$(stty -g); node app.mjs; code=$?; [ "$was" = "$(stty -g)" ] && echo "restored $code"`;
  const pty = await openPty(home, { command: ["bash", "-c", script] });
  await pty.waitFor("From the SDK");
  pty.submit("luck");
  await pty.waitFor(/From the SDK[\s\S]*^Error: out of luck$[\s\S]*^restored 1$/m);
  expect(pty.terminal.modes.bracketedPasteMode).toBe(false);
  expect(pty.raw().lastIndexOf("[?25h")).toBeGreaterThan(pty.raw().lastIndexOf("[?25l"));
});
