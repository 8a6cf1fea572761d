import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { DefaultResourceLoader, type DefaultResourceLoaderOptions, SettingsManager } from "../../src/index.ts";
import { world } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";

const SKILL = "---\ndescription: d\n---";
const EXTENSION = "export default () => {};";

function setUp() {
  const files = scratch();
  vi.stubEnv("HOME", files.home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { cwd, agentDir } = files;
  const create = (options: Partial<DefaultResourceLoaderOptions> = {}, projectTrusted = true) =>
    new DefaultResourceLoader({
      cwd,
      agentDir,
      settingsManager: SettingsManager.create(cwd, agentDir, { projectTrusted }),
      ...options,
    });
  async function load(...args: Parameters<typeof create>) {
    const loader = create(...args);
    await loader.reload();
    return {
      loader,
      skills: loader.getSkills().skills.map(({ name }) => name),
      prompts: loader.getPrompts().prompts.map(({ name }) => name),
      extensions: loader.getExtensions().extensions.map(({ path }) => path.replace(`${cwd}/`, "")),
    };
  }
  return {
    ...files,
    create,
    load,
    user: (name: string, content: unknown) => files.write(join(agentDir, name), content),
  };
}

test("the project's come first, then the user's, packages' and named ones; an untrusted project gives none", async () => {
  const { write, user, load, home, path } = setUp();
  const folders = [
    ".pi/x/a",
    ".pi/skills/b",
    ".agents/skills/c",
    `${home}/x/d`,
    `${home}/.pi/agent/skills/e`,
    `${home}/.agents/skills/f`,
    "pkg/skills/g",
    "h",
  ];
  for (const folder of [...folders, "../.agents/skills/outside"]) write(`${folder}/SKILL.md`, SKILL);
  write(".git/HEAD", "");
  write(".pi/settings.json", { skills: ["x"] });
  user("settings.json", { skills: ["~/x"], packages: [path("pkg")] });
  const options = { additionalSkillPaths: ["h"] };
  const { skills, loader } = await load(options);
  expect(skills.join("")).toBe("abcdefgh");
  expect(loader.getSkills().skills[6]?.sourceInfo).toMatchObject({
    source: path("pkg"),
    scope: "user",
    origin: "package",
    baseDir: path("pkg"),
  });
  expect((await load(options, false)).skills.join("")).toBe("defgh");
  expect((await load({ ...options, noSkills: true })).skills).toEqual(["h"]);
});

test("settings filter what is discovered", async () => {
  const { user, load } = setUp();
  for (const name of ["a1", "a2", "b", "c", "nested/d"]) user(`prompts/${name}.md`, "text");
  user("settings.json", { prompts: ["!a*.md", "+prompts/a2.md", "-prompts/c.md"] });
  expect((await load()).prompts).toEqual(["a2", "b"]);
});

test.each([
  [["~/set/*"], "ab"],
  [["~/set/*/"], "ab"],
  [["~/set/*/SKILL.md"], "ab"],
  [["~/**/set/**/SKILL.md"], "ab"],
  [["~/linked/*"], "ab"],
  [["~/set/*/node_modules/*"], "c"],
  [["~/Box (Work)/*"], "de"],
  [["~/Box (Work)", "!~/Box (Work)/d*"], "e"],
])("the globs %j find the skills %s", async (skills, expected) => {
  const { write, user, load, home } = setUp();
  for (const folder of ["set/a", "dotfiles/b", "set/a/node_modules/c", "Box (Work)/d", "Box (Work)/e"])
    write(join(home, folder, "SKILL.md"), SKILL);
  symlinkSync("../dotfiles/b", join(home, "set/b"));
  symlinkSync("../../set", join(home, "dotfiles/b/loop"));
  symlinkSync("set", join(home, "linked"));
  user("settings.json", { skills });
  expect((await load()).skills.join("")).toBe(expected);
});

test("a glob finds a file that is a link", async () => {
  const { write, user, load, path } = setUp();
  write("text/a.md", "text");
  symlinkSync(write("dotfiles/b.md", "text"), path("text/b.md"));
  user("settings.json", { prompts: [path("text/*.md")] });
  expect((await load()).prompts).toEqual(["a", "b"]);
});

test.each([
  [{}, {}, "abc"],
  [{ prompts: [] }, {}, ""],
  [{ prompts: ["text/a.md", "+text/draft.md"] }, {}, "a"],
  [{ prompts: ["!text/*", "+text/b.md"] }, {}, "b"],
  [{ prompts: ["-text/a.md"] }, { prompts: ["-text/b.md"] }, "ac"],
  [{ prompts: ["-text/a.md"] }, { autoload: false, prompts: ["-text/b.md"] }, "c"],
])("a package filtered by %j and the project's %j", async (mine, projects, expected) => {
  const { write, user, load, path } = setUp();
  write("pkg/package.json", { pi: { prompts: ["./text/*.md", "!draft.md"] } });
  for (const name of ["a", "b", "c", "draft"]) write(`pkg/text/${name}.md`, "text");
  user("settings.json", { packages: [{ source: path("pkg"), ...mine }] });
  if ("prompts" in projects) write(".pi/settings.json", { packages: [{ source: "../pkg", ...projects }] });
  expect((await load()).prompts.join("")).toBe(expected);
});

test("extensions are found one level deep, and each loads once", async () => {
  const { write, load } = setUp();
  for (const name of ["a.ts", "a.d.ts", "b/index.ts", "b/helper.ts", "c/main.js", "d/deep/index.ts"])
    write(`.pi/extensions/${name}`, EXTENSION);
  write(".pi/extensions/c/package.json", { pi: { extensions: ["main.js"] } });
  const { extensions } = await load({ additionalExtensionPaths: [".pi/extensions/b"] });
  expect(extensions).toEqual(["b/index.ts", "a.ts", "c/main.js"].map((name) => `.pi/extensions/${name}`));
});

test("an extension gets the version of a dependency that its link now leads to", async () => {
  const { write, load, path } = setUp();
  write(
    ".pi/extensions/a.ts",
    'import name from "@scope/dep"; export default (pi) => pi.registerFlag(name, { type: "boolean" });',
  );
  write("node_modules/@scope/.keep", "");
  for (const version of ["one", "two"]) {
    const folder = `node_modules/.pnpm/${version}/node_modules/@scope/dep`;
    write(`${folder}/package.json`, { version });
    write(`${folder}/index.js`, `module.exports = "${version}";`);
    rmSync(path("node_modules/@scope/dep"), { force: true });
    symlinkSync(path(folder), path("node_modules/@scope/dep"));
    const { loader } = await load();
    expect(loader.getExtensions().extensions.flatMap(({ flags }) => [...flags.keys()])).toEqual([version]);
  }
});

test("built-in extensions are switched as files are", async () => {
  const { write, user, load } = setUp();
  const extensionFactories = ["a", "b", "c"].map((name) => ({ name, builtin: true, factory() {} }));
  user("settings.json", { extensions: ["-builtin:a", "-builtin:b"] });
  write(".pi/settings.json", { extensions: ["+builtin:b"] });
  expect((await load({ extensionFactories })).extensions).toEqual(["builtin:b", "builtin:c"]);
  expect((await load({ extensionFactories, disabledBuiltinExtensions: ["c"] })).extensions).toEqual(["builtin:b"]);
  expect(
    (await load({ extensionFactories, noExtensions: true, additionalExtensionPaths: ["builtin:a"] })).extensions,
  ).toEqual(["builtin:a"]);
});

test.each([
  ["tool", `pi.registerTool({ name: "shared", description: "", parameters: { type: "object" }, execute() {} })`],
  ["command", `pi.registerCommand("shared", { handler() {} })`],
  ["flag", `pi.registerFlag("shared", { type: "boolean" })`],
])("a replaceable extension is left out whole when another has its %s", async (_kind, registration) => {
  const { user, create } = setUp();
  const own = user("extensions/own.js", `export default (pi) => { ${registration} }`);
  const traits = { builtin: true, replaceable: true };
  const extensionFactories = [
    { ...traits, name: "replaced", factory: new Function("pi", registration) },
    { ...traits, name: "kept", factory: (pi) => pi.registerCommand("other", { handler() {} }) },
  ];
  // Where trust is asked for, the user's extensions load before the built-in ones.
  for (const options of [{}, { resolveProjectTrust: async () => true }]) {
    const loader = create({ extensionFactories });
    await loader.reload(options);
    expect(loader.getExtensions().extensions.map(({ path }) => path)).toEqual([own, "builtin:kept"]);
  }
});

test.each([true, false])("trust is decided (%s) before the project's code runs", async (trusted) => {
  const { write, create } = setUp();
  const file = write(".pi/extensions/a.ts", EXTENSION);
  const factory = vi.fn();
  const loader = create({ extensionFactories: [factory] });
  await loader.reload({
    async resolveProjectTrust({ extensionsResult }) {
      expect(extensionsResult.extensions).toMatchObject([{ path: "<inline:1>" }]);
      return trusted;
    },
  });
  expect(loader.getExtensions().extensions.map(({ path }) => path)).toEqual([...(trusted ? [file] : []), "<inline:1>"]);
  expect(factory).toHaveBeenCalledOnce();
});

test("added resources pass through the overrides, and last until a reload", async () => {
  const { write, load } = setUp();
  const { loader } = await load({ promptsOverride: (found) => ({ ...found, prompts: found.prompts.slice(1) }) });
  const metadata = { source: "x", scope: "temporary", origin: "top-level" } as const;
  loader.extendResources({
    promptPaths: ["a", "b"].map((name) => ({ path: write(`${name}.md`, "text"), metadata })),
    themePaths: [{ path: write("theme.json", "{"), metadata }],
  });
  expect(loader.getPrompts().prompts).toMatchObject([{ name: "b", sourceInfo: metadata }]);
  expect(loader.getThemes().diagnostics).toMatchObject([{ message: expect.stringContaining("theme.json") }]);
  await loader.reload();
  expect([loader.getPrompts().prompts, loader.getThemePaths()]).toEqual([[], []]);
});

test.each(["-e", "--skill", "--prompt-template", "--theme"])(
  "%s with a path that does not exist is exit 2",
  async (flag) => {
    const { run, path } = await world();
    expect(await run(flag, "nothing", "-p", "hi")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`${path("nothing")} does not exist`),
    });
  },
);
