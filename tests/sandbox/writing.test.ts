import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SettingsManager } from "../../src/index.ts";
import { eventually } from "../support/cli.ts";
import { describeSandbox, isAnyRunning, place, SECRET } from "./support.ts";

describeSandbox("what a sandbox can write", () => {
  test("its workspace, leaving nothing else there", async () => {
    const { open, read, cwd } = place();
    const { call, sh } = await open();
    await call("write", { path: "a/b/c", content: "one" });
    await call("edit", { path: "a/b/c", edits: [{ oldText: "one", newText: "two" }] });
    await sh("mv a z && cp z/b/c d");
    expect([read("d"), readdirSync(cwd)]).toEqual(["two", ["d", "z"]]);
  });

  test("nothing outside it, directly or through a link", async () => {
    const { open, write, home, root, path, read } = place();
    const profile = write(join(home, ".profile"), "old");
    symlinkSync(home, path("home"));
    symlinkSync(profile, path("file"));
    symlinkSync(join(home, "new"), path("dangling"));
    const { expectUnchangeable, call, sh } = await open();
    for (const each of [profile, "home/.profile", "home/new", join(root, "new")]) await expectUnchangeable(each);
    for (const link of ["file", "dangling"]) {
      expect((await call("write", { path: link, content: "changed" })).text).toContain("outside the sandbox");
      expect((await sh(`echo changed > ${link}`)).exitCode).toBe(1);
    }
    expect([read(profile), existsSync(join(home, "new"))]).toEqual(["old", false]);
  });

  test("a folder that keeps turning into a link never takes a file tool outside", async () => {
    const { open, write, home, read, path } = place();
    write(join(home, "target/file"), SECRET);
    write("real/file", "plain");
    const { call, sh, session } = await open();
    const swap = `for (fs.writeFileSync("started", ""); ; ) for (const name of ["real", "link"])
      try { fs.renameSync(name, "at"); fs.renameSync("at", name) } catch { fs.rmSync("at", { recursive: true, force: true }) }`;
    const swapping = sh(`ln -s ${home}/target link; node -e '${swap}'`);
    await eventually(() => existsSync(path("started")));
    for (let round = 0; round < 200; round++) {
      expect((await call("read", { path: "at/file" })).text).not.toContain(SECRET);
      await call("write", { path: "at/file", content: "plain" });
    }
    await session.abortBash();
    await swapping;
    expect([read(join(home, "target/file")), readdirSync(join(home, "target"))]).toEqual([SECRET, ["file"]]);
  });

  test("no file tool makes a .pi, .agents or repository in any folder, even through a link", async () => {
    const { open, path, cwd } = place();
    symlinkSync("a/.pi", path("alias"));
    const { call } = await open();
    const paths = ["a/.pi/x.ts", "a/b/.agents/x", "a/.git/hooks/x", "a/.git", "a/.GIT/config", "node_modules/a/.pi/x"];
    for (const each of [...paths, "alias/x"])
      expect((await call("write", { path: each, content: "x" })).text).toContain("read-only in the sandbox");
    expect([readdirSync(cwd), readdirSync(path("a"))]).toEqual([["a", "alias"], []]);
    expect((await call("write", { path: "a/.github/.gitignore", content: "x" })).ok).toBe(true);
  });

  test("a protected path that is a link can be neither replaced nor written through", async () => {
    const { open, write, path, read } = place();
    write("config/a.ts", "export default () => {};");
    write("src/a", "");
    symlinkSync("config", path("plugins"));
    const { expectUnchangeable, sh } = await open({
      resourceLoaderOptions: { additionalExtensionPaths: [path("plugins")] },
    });
    await expectUnchangeable("config/a.ts");
    expect((await sh("echo free > src/a; rm plugins")).output).toContain("Read-only");
    expect(read("src/a")).toBe("free\n");
  });

  test("a protected file cannot be moved with its folder, hard-linked or unmounted", async () => {
    const { open, write } = place();
    const extension = write("apps/web/a.ts", "export default () => {};");
    const { sh } = await open({ resourceLoaderOptions: { additionalExtensionPaths: [extension] } });
    const moves = "mv apps a || mv apps/web apps/a || ln apps/web/a.ts a || unshare -Urm true";
    expect((await sh(moves)).exitCode).not.toBe(0);
  });

  test("a protected file that the user replaces is protected again, and /tmp stays", async () => {
    const { open, write, outside } = place();
    const extension = write("a.ts", "export default () => {};");
    const resourceLoaderOptions = { additionalExtensionPaths: [extension] };
    const { sh, expectUnchangeable } = await open({ resourceLoaderOptions, sandbox: { limits: { tmpMb: 5 } } });
    await sh("echo kept > /tmp/note; sleep 30 &");
    outside("cp a.ts b.ts; mv b.ts a.ts");
    expect((await sh("cat /tmp/note")).output).toMatch(/^kept\n.*started anew/);
    await expectUnchangeable("a.ts");
  });

  test("not a loaded extension or its imports, a local package or an MCP server's script", async () => {
    const { open, write, agentDir, path, cwd, read } = place();
    const extension = write("tools/ext.ts", 'import "../lib/helper.ts"; import "dep"; export default () => {};');
    write("lib/helper.ts", "export {};");
    write("node_modules/dep/package.json", { name: "dep" });
    write("node_modules/dep/index.js", "1;");
    write("pack/extensions/a.ts", "export default () => {};");
    write("mcp/server.mjs", 'import "./part.mjs";');
    write("mcp/part.mjs", "export {};");
    write("py/server.py", "import part");
    const mcpServers = {
      js: { command: "node", args: ["mcp/server.mjs", "."] },
      py: { command: "python3", args: ["server.py"], cwd: "py" },
    };
    write(join(agentDir, "mcp.json"), { mcpServers });
    write(join(agentDir, "settings.json"), { packages: [path("pack")] });
    const { expectUnchangeable, sh } = await open({
      settingsManager: SettingsManager.create(cwd, agentDir),
      resourceLoaderOptions: { additionalExtensionPaths: [extension] },
    });
    const loaded = [extension, "lib/helper.ts", "node_modules/dep/index.js", "pack/extensions/new.ts"];
    for (const each of [...loaded, "mcp/server.mjs", "mcp/part.mjs", "py/part.py"]) await expectUnchangeable(each);
    expect((await sh("echo free > lib/other; mv lib moved")).exitCode).toBe(1);
    expect(read("lib/other")).toBe("free\n");
  });

  test("not a folder of extensions or templates that a flag names, nor the system prompt's file", async () => {
    const { open, write, path } = place();
    write("plugins/a.ts", "export default () => {};");
    write("templates/a.md", "text");
    const resourceLoaderOptions = {
      additionalExtensionPaths: [path("plugins")],
      additionalPromptTemplatePaths: [path("templates")],
      appendSystemPrompt: [write("prompt.md", "text")],
    };
    const { expectUnchangeable } = await open({ resourceLoaderOptions });
    for (const each of ["plugins/b.ts", "templates/b.md", "prompt.md"]) await expectUnchangeable(each);
  });

  test("a timeout, an abort and the end of the session each end every process of a command", async () => {
    const { open, path } = place();
    const { call, sh, session } = await open();
    const name = `sleep 600.${process.pid}`;
    const stray = `env -i setsid ${name} >/dev/null 2>&1 & touch started`;
    const stop = new AbortController();
    const aborted = call("bash", { command: `${stray}; wait` }, stop.signal);
    await eventually(() => existsSync(path("started")));
    stop.abort();
    expect((await aborted).text).toMatch(/abort/i);
    expect((await call("bash", { command: `${stray}; wait`, timeout: 0.5 })).text).toMatch(/timed out/i);
    await eventually(() => !isAnyRunning(name));
    await sh(stray);
    await eventually(() => isAnyRunning(name));
    await session[Symbol.asyncDispose]();
    await eventually(() => !isAnyRunning(name));
  });
});
