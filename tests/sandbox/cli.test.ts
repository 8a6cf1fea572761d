import { chmodSync, cpSync, existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BIN, eventually, jsonLines, ROOT, world } from "../support/cli.ts";
import { describeSandbox, SECRET } from "./support.ts";

/** Starts RPC mode, and returns a way to send one command and get its response. */
function rpc(w, flags: string[], bin = BIN) {
  const { child, output } = w.launch(process.execPath, [bin, "--mode", "rpc", "--model", "wren-1", ...flags]);
  return (command) => {
    const id = crypto.randomUUID();
    child.stdin.write(`${JSON.stringify({ id, ...command })}\n`);
    return eventually(() => jsonLines(output.stdout).find((line) => line.type === "response" && line.id === id));
  };
}

test.runIf(process.platform === "linux")("with no working sandbox, --sandbox refuses and names the fix", async () => {
  const w = await world();
  w.env.PATH = join(w.root, "bin");
  const missing = await w.run("--sandbox", "-p", "hi");
  expect(missing).toMatchObject({ code: 2, stderr: expect.stringMatching(/apt-get install bubblewrap.*--no-sandbox/) });
  chmodSync(w.write("../bin/bwrap", "#!/bin/sh\necho No permissions >&2; exit 1"), 0o755);
  expect((await w.run("--sandbox", "-p", "hi")).stderr).toMatch(/No permissions.*user namespaces/);
  expect(w.requests).toEqual([]);
});

test("flags that make no sense together are refused", async () => {
  const w = await world();
  expect((await w.run("--sandbox", "--no-sandbox", "-p", "hi")).stderr).toContain("cannot be used with");
  expect((await w.run("--allow-network", "-p", "hi")).stderr).toContain("Add --sandbox");
  expect((await w.run("--allow-domain", "a.test", "-p", "hi")).stderr).toContain("Add --sandbox");
  expect((await w.run("--sandbox", "--allow-domain", "https://a.test/x", "-p", "hi")).stderr).toContain("not a domain");
  expect((await w.run("--sandbox", "--sandbox-tmp", "1G", "-p", "hi")).stderr).toContain("a whole number");
});

describeSandbox("--sandbox", () => {
  test("refuses to make the home folder a workspace", async () => {
    const w = await world();
    const { code, stderr } = await w.shell("cd ~ && pinion --sandbox -p hi");
    expect([code, stderr]).toEqual([2, expect.stringContaining("whole home folder")]);
  });

  test("doctor says what is enforced", async () => {
    const { stdout } = await (await world()).run("doctor", "--sandbox", "--sandbox-tmp", "20");
    expect(stdout).toMatch(/Sandbox\n.*memory +no limit.*\/tmp +20 MB, enforced by the kernel/s);
  });

  test("confines the bash command, and the paths of export_html and switch_session", async () => {
    const w = await world();
    w.env.DATABASE_URL = SECRET;
    symlinkSync(w.home, w.path("home"));
    const send = rpc(w, ["--sandbox"]);
    const { data } = await send({ type: "bash", command: "env; cat ~/.pi/agent/models.json; echo ran > file" });
    expect(data.output).not.toMatch(new RegExp(`${SECRET}|mock-key`));
    expect(w.read("file")).toBe("ran\n");

    for (const outputPath of [join(w.home, "page.html"), "home/page.html", ".pi/page.html"]) {
      expect((await send({ type: "export_html", outputPath })).error).toContain("sandbox");
      expect(existsSync(w.path(outputPath))).toBe(false);
    }
    await send({ type: "export_html", outputPath: "out/page.html" });
    expect(w.read("out/page.html")).toContain("<html");

    const header = { type: "session", version: 3, id: "forged", timestamp: new Date().toJSON(), cwd: w.root };
    const sessionPath = w.write("forged.jsonl", `${JSON.stringify(header)}\n`);
    expect((await send({ type: "switch_session", sessionPath })).error).toContain("outside the sandbox");
    const { sessionFile } = (await send({ type: "get_state" })).data;
    expect((await send({ type: "switch_session", sessionPath: sessionFile })).success).toBe(true);
    expect((await send({ type: "bash", command: "ls ~/.pi" })).data.exitCode).not.toBe(0);
  });

  test("a descriptor that Pinion inherited does not reach a command", async () => {
    const w = await world();
    const key = w.agentFile("key", SECRET);
    const command = JSON.stringify({ type: "bash", command: "cat <&200; echo ran" });
    const { child, output } = w.launch("bash", ["-c", `exec node ${BIN} --sandbox --mode rpc 200<${key}`]);
    child.stdin.write(`${command}\n`);
    const { data } = await eventually(() => jsonLines(output.stdout).find(({ type }) => type === "response"));
    expect(data.output).toContain("ran");
    expect(data.output).not.toContain(SECRET);
  });

  test("protects Pinion's own install, when that is in the workspace", async () => {
    const w = await world();
    for (const name of ["dist", "package.json"])
      cpSync(join(ROOT, name), w.path(`vendor/${name}`), { recursive: true });
    symlinkSync(join(ROOT, "node_modules"), join(w.root, "node_modules"));
    const send = rpc(w, ["--sandbox"], w.path("vendor/dist/cli.cjs"));
    const { data } = await send({ type: "bash", command: "touch free && echo x >> vendor/dist/cli.cjs" });
    expect(data.output).toContain("vendor/dist/cli.cjs: Read-only");
  });

  test("protects Pinion's compiled code, when the cache is in the workspace", async () => {
    const w = await world();
    w.env.XDG_CACHE_HOME = w.path(".cache");
    const send = rpc(w, ["--sandbox"]);
    const command = "touch free && mkdir -p .cache/pinion/compiled && touch .cache/pinion/compiled/planted";
    expect((await send({ type: "bash", command })).data.output).toContain("Read-only");
  });
});
