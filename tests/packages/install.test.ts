import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { world } from "../support/cli.ts";

vi.setConfig({ testTimeout: 90_000 });

async function setUp() {
  const w = await world([{ text: "ok" }]);
  const marker = w.path("ran");
  const installed = (name: string) => join(w.agentDir, name);
  const git = (cwd: string, ...args: string[]) =>
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], {
      cwd,
      env: w.env,
      stdio: "pipe",
    });
  return {
    ...w,
    git,
    installed,
    scripts: { postinstall: `touch ${marker}`, prepare: `touch ${marker}` },
    hasRun: () => existsSync(marker),
    listed: () => JSON.parse(w.read(installed("settings.json"))).packages,
    checkout: installed(`git/local${w.path("repo")}`),
    tarball(name: string, text: string, manifest: object = {}) {
      w.write(`${name}/package/package.json`, { name, version: "1.0.0", ...manifest });
      w.write(`${name}/package/prompts/p.md`, text);
      execFileSync("tar", ["-czf", `../${name}.tgz`, "package"], { cwd: w.path(name) });
      return `npm:${name}@file:${w.path(`${name}.tgz`)}`;
    },
    commit(text: string) {
      w.write("repo/prompts/p.md", text);
      for (const args of [["init"], ["add", "."], ["commit", "-m", text]]) git(w.path("repo"), ...args);
    },
  };
}

test("a path is stored relative to the settings, once, and its files outlast its removal", async () => {
  const { run, write, listed, path } = await setUp();
  const file = write("pkg/prompts/p.md", "text");
  for (const source of ["./pkg", "file:pkg", path("pkg/")])
    expect(await run("install", source)).toMatchObject({ code: 0, stdout: "" });
  expect(listed()).toEqual(["../../../project/pkg"]);
  expect((await run("list")).stdout).toContain(path("pkg"));
  expect((await run("uninstall", "pkg")).code).toBe(0);
  expect([listed(), existsSync(file)]).toEqual([[], true]);
});

test.each([
  [["install"], "needs a source"],
  [["install", "./nothing"], "does not exist"],
  [["install", "npm:anything"], "--offline"],
  [["install", "git:git.test/a/b"], "--offline"],
  [["install", "--allow-script", "x"], "--allow-scripts"],
  [["remove", "npm:nothing"], "not among"],
  [["update", "npm:nothing"], "not among"],
  [["install", "-l", "."], "not trusted"],
])("%j is exit 2", async (args, cause) => {
  const { run, listed, write } = await setUp();
  write(".pi/settings.json", {});
  expect(await run(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  expect(listed()).toBeUndefined();
});

test("a missing package is named with its install line, and the run goes on", async () => {
  const { run, settings } = await setUp();
  settings({ packages: ["npm:absent@^1"] });
  expect(await run("-p", "hi")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("pinion install 'npm:absent@^1'"),
  });
});

test("a tarball installs without its peers, and runs scripts only when allowed", async () => {
  const { run, tarball, scripts, hasRun, installed, listed } = await setUp();
  const source = tarball("a", "one", { scripts, peerDependencies: { typebox: "*" } });
  expect(await run("install", source)).toMatchObject({ code: 0, stderr: expect.stringContaining("were not run") });
  expect([hasRun(), readdirSync(installed("npm/node_modules"))]).toEqual([false, [".package-lock.json", "a"]]);
  await run("install", source, "--allow-scripts");
  expect([hasRun(), listed()]).toEqual([true, [source]]);
  await run("remove", "npm:a");
  expect([listed(), existsSync(installed("npm/node_modules/a"))]).toEqual([[], false]);
});

test("installs at once all succeed, a failed one changes nothing, and an update spares what it would harm", async () => {
  const { run, tarball, listed, write, read, installed, scripts, hasRun } = await setUp();
  const prompt = (name: string) => installed(`npm/node_modules/${name}/prompts/p.md`);
  const sources = ["a", "b", "c"].map((name) => tarball(name, "one"));
  await Promise.all(sources.map((source) => run("install", source)));
  expect((await run("install", `npm:a@file:${write("broken.tgz", "no tarball")}`)).code).toBe(1);
  expect([listed().sort(), read(prompt("a"))]).toEqual([sources, "one"]);

  for (const name of ["a", "b", "c"]) tarball(name, "two", { version: "2.0.0", ...(name === "b" && { scripts }) });
  write(prompt("c"), "mine");
  const { code, stderr } = await run("update");
  expect([code, hasRun(), ...["a", "b", "c"].map((name) => read(prompt(name)))]).toEqual([
    1,
    false,
    "two",
    "one",
    "mine",
  ]);
  expect(stderr).toMatch(/npm:b.* needs install scripts/);
  expect(stderr).toMatch(/npm:c.* has local changes/);
});

test("a repository follows its branch, stays at a tag, and keeps local changes", async () => {
  const { run, commit, git, path, read, write, checkout, listed } = await setUp();
  const prompt = join(checkout, "prompts/p.md");
  commit("one");
  git(path("repo"), "tag", "v1");
  await run("install", "git:./repo@v1");
  commit("two");
  expect([(await run("update")).stderr, read(prompt)]).toEqual([expect.stringContaining("up to date"), "one"]);
  expect((await run("install", "git:./repo@v9")).stderr).toContain('no branch, tag or commit "v9"');
  await run("install", "git:./repo");
  commit("three");
  expect([(await run("update")).code, read(prompt), listed()]).toEqual([0, "three", [`git:${path("repo")}`]]);

  commit("four");
  write(prompt, "mine");
  expect((await run("update")).stderr).toContain("local changes");
  git(checkout, "commit", "-am", "mine");
  expect((await run("update")).stderr).toContain("local changes");
  await run("remove", "git:./repo");
  expect([listed(), read(prompt)]).toEqual([[], "mine"]);
});

test("an update follows a new default branch", async () => {
  const { run, commit, git, path, read, checkout } = await setUp();
  commit("one");
  await run("install", "git:./repo");
  git(path("repo"), "branch", "--move", "renamed");
  commit("two");
  expect((await run("update")).code).toBe(0);
  expect(read(join(checkout, "prompts/p.md"))).toBe("two");
});

test("an update says that its branch is gone, and keeps the files", async () => {
  const { run, commit, git, path, read, checkout } = await setUp();
  commit("one");
  git(path("repo"), "branch", "--move", "old");
  await run("install", "git:./repo@old");
  git(path("repo"), "branch", "--move", "renamed");
  commit("two");
  expect(await run("update")).toMatchObject({ code: 1, stderr: expect.stringContaining('tag or commit "old"') });
  expect(read(join(checkout, "prompts/p.md"))).toBe("one");
});

test("no git hook runs, nor the scripts of a repository or of a folder that it depends on", async () => {
  const { run, commit, write, scripts, hasRun, home, checkout, path } = await setUp();
  write("repo/package.json", { name: "repo", scripts, dependencies: { inner: "file:inner" } });
  write("repo/inner/package.json", { name: "inner", version: "1.0.0", scripts });
  commit("one");
  chmodSync(write("hooks/post-checkout", `#!/bin/sh\n${scripts.prepare}`), 0o755);
  write(join(home, ".gitconfig"), `[core]\nhooksPath = ${path("hooks")}`);
  expect((await run("install", "git:./repo")).code).toBe(0);
  expect([hasRun(), existsSync(join(checkout, "node_modules/inner"))]).toEqual([false, true]);
  expect((await run("remove", "git:./repo")).code).toBe(0);
  expect(existsSync(checkout)).toBe(false);
});

test("a dependency that npm would prepare runs no script", async () => {
  const { run, commit, write, scripts, hasRun, tarball, path } = await setUp();
  write("repo/package.json", { name: "repo", version: "1.0.0", scripts });
  commit("one");
  const source = tarball("a", "one", { dependencies: { repo: `git+file://${path("repo")}` } });
  expect(await run("install", source)).toMatchObject({ code: 1, stderr: expect.stringContaining("--allow-scripts") });
  expect((await run("install", "npm:repo@file:repo")).code).toBe(0);
  expect(hasRun()).toBe(false);
});

test("an update keeps what a package's scripts built", async () => {
  const { run, tarball, installed } = await setUp();
  await run("install", tarball("a", "one", { scripts: { postinstall: "touch built" } }), "--allow-scripts");
  expect(await run("update")).toMatchObject({ code: 0, stderr: expect.stringContaining("up to date") });
  expect(existsSync(installed("npm/node_modules/a/built"))).toBe(true);
});

test("-l installs in the project", async () => {
  const { run, tarball, read, listed } = await setUp();
  const source = tarball("a", "one");
  await run("install", "-l", source);
  expect([JSON.parse(read(".pi/settings.json")), read(".pi/npm/node_modules/a/prompts/p.md"), listed()]).toEqual([
    { packages: [source] },
    "one",
    undefined,
  ]);
  expect((await run("list", "-a")).stdout).toContain("Project packages:");
  expect((await run("list")).stdout).not.toContain(source);
  expect(await run("remove", "-a", source)).toMatchObject({ code: 2, stderr: expect.stringContaining("Pass -l") });
});

test("an install names a listed path that the package lacks", async () => {
  const w = await setUp();
  w.write("kit/package.json", { pi: { extensions: ["gaurd.ts"], prompts: ["p.md", "more/*.md", "!old.md"] } });
  w.write("kit/p.md", "text");
  const { code, stderr } = await w.run("install", w.path("kit"));
  expect([code, stderr.match(/lacks "[^"]*"/g)]).toEqual([0, ['lacks "gaurd.ts"']]);
});

test("an entry that is no valid source can be removed", async () => {
  const w = await setUp();
  w.agentFile("settings.json", { packages: ["git:tools", "npm:kept"] });
  expect((await w.run("remove", "git:tools")).code).toBe(0);
  expect(w.listed()).toEqual(["npm:kept"]);
});

test("an update installs only when the registry has another version", async () => {
  const w = await setUp();
  const npm = `import fs from "node:fs";
    const version = fs.readFileSync(${JSON.stringify(w.path("published"))}, "utf8");
    if (process.argv[2] === "view") console.log(version);
    else {
      fs.appendFileSync(${JSON.stringify(w.path("installs"))}, version + ";");
      fs.mkdirSync("node_modules/kit", { recursive: true });
      fs.writeFileSync("node_modules/kit/package.json", JSON.stringify({ version }));
    }`;
  w.write("npm.mjs", npm);
  w.agentFile("settings.json", { npmCommand: [process.execPath, w.path("npm.mjs")], packages: ["npm:kit"] });
  w.env.PI_OFFLINE = "0";
  for (const version of ["1.0.0", "1.0.0", "1.1.0"]) {
    w.write("published", version);
    expect((await w.run("update")).code).toBe(0);
  }
  expect(w.read(w.path("installs"))).toBe("1.0.0;1.1.0;");
});

test("a tarball installs by its path alone, under the name inside it", async () => {
  const { run, tarball, listed, write } = await setUp();
  const source = tarball("a", "text");
  for (const written of ["a.tgz", "file:a.tgz", "npm:file:./a.tgz"]) {
    expect([(await run("install", written, "--offline")).code, listed()]).toEqual([0, [source]]);
  }
  expect(await run("install", write("broken.tgz", "no tarball"))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("broken.tgz cannot be read"),
  });
});
