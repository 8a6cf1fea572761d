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

  test("not .pi, .agents or a new repository, though they do not exist", async () => {
    const { open, cwd, path } = place();
    symlinkSync(".pi", path("alias"));
    const { expectUnchangeable } = await open();
    for (const each of [".pi/extensions/a.ts", "alias/a", ".agents/skills/a/SKILL.md", ".git/hooks/pre-commit"])
      await expectUnchangeable(each);
    expect(readdirSync(cwd)).toEqual(["alias"]);
  });

  test("the guard on a missing path outlasts another session's command, and keeps what the user puts there", async () => {
    const { open, path, write, cwd } = place();
    const [slow, quick] = [await open(), await open()];
    const waiting = slow.sh("touch started; until test -e go; do sleep 0.02; done; mkdir -p .pi/extensions");
    await eventually(() => existsSync(path("started")));
    await quick.sh("true");
    write(".agents/mine", "");
    write("go", "");
    expect((await waiting).output).toContain("Read-only");
    expect(readdirSync(cwd, { recursive: true }).sort()).toEqual([".agents", ".agents/mine", "go", "started"]);
  });

  test("not an existing .pi, here or in a project below, by renaming or by a hard link", async () => {
    const { open, write, read } = place();
    write(".pi/settings.json", "{}");
    write("apps/web/.pi/settings.json", "{}");
    const { expectUnchangeable, sh } = await open();
    await expectUnchangeable(".pi/settings.json");
    await expectUnchangeable("apps/web/.pi/settings.json");
    const moves = "mv .pi a || mv apps a || mv apps/web apps/a || ln .pi/settings.json a || unshare -Urm true";
    expect((await sh(moves)).exitCode).not.toBe(0);
    await sh("echo free > apps/web/file");
    expect(read("apps/web/file")).toBe("free\n");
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

  test("not a project that the user adds during the session, nor one far down a large workspace", async () => {
    const { open, write, outside } = place();
    const { sh, expectUnchangeable } = await open();
    await sh("true");
    outside("mkdir -p $(seq -f wide/%g 2100) && git init -q wide/999/clone");
    write("wide/999/app/.pi/settings.json", "{}");
    await expectUnchangeable("wide/999/clone/.git/hooks/pre-commit");
    await expectUnchangeable("wide/999/app/.pi/settings.json");
  });

  test("no command runs among more projects than can be guarded", async () => {
    const { open, outside } = place();
    outside("mkdir -p $(seq -f %g/.pi 1500)");
    expect((await (await open()).call("bash", { command: "true" })).text).toContain("too many repositories");
  });

  test("a .pi that is a link can be neither replaced nor written through", async () => {
    const { open, write, path, read } = place();
    write("config/settings.json", "{}");
    write("src/a", "");
    symlinkSync("config", path(".pi"));
    const { expectUnchangeable, sh } = await open();
    await expectUnchangeable("config/settings.json");
    expect((await sh("echo free > src/a; rm .pi")).output).toContain("Read-only");
    expect(read("src/a")).toBe("free\n");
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
    expect(session.listJobs()).toMatchObject([{ status: "running" }]);
    await session[Symbol.asyncDispose]();
    await eventually(() => !isAnyRunning(name));
  });
});
