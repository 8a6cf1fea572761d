import { symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { formatSkillsForPrompt, loadSkillsFromDir, parseFrontmatter, parseSkillBlock } from "../../src/index.ts";
import { parseLenientYaml } from "../../src/lazy/yaml.ts";
import { expandInput, resourceCommands } from "../../src/resources/commands.ts";
import { loadPromptFiles, parseCommandArgs, substituteArgs } from "../../src/resources/prompt-templates.ts";
import { buildSystemPrompt } from "../../src/resources/system-prompt.ts";
import { scratch } from "../support/scratch.ts";

const SKILL = "---\nname: ship\ndescription: Use when: asked\n---\nBody\n";

function load(tree: Record<string, string | Buffer>) {
  const files = scratch();
  for (const [name, content] of Object.entries(tree)) files.write(name, content);
  return { ...files, ...loadSkillsFromDir({ dir: files.cwd, source: "user" }) };
}

test.each(
  Object.entries({
    plain: SKILL,
    CRLF: SKILL.replaceAll("\n", "\r\n"),
    BOM: `\uFEFF${SKILL}`,
    "UTF-16": Buffer.from(`\uFEFF${SKILL}`, "utf16le"),
    "blank lines and spaces": `\n${SKILL.replaceAll("\n", " \n\n")}`,
    "a no-break space": SKILL.replace("name: ", "name:\u00A0"),
    "capital keys": SKILL.replace("name", "Name").replace("description", "DESCRIPTION"),
    "other YAML": SKILL.replace("---\nBody", "# note\nmetadata:\n  tags: [a]\n---\nBody"),
    "a wrapped line": SKILL.replace("when: ", "when:\n  ").replace("Use when:\n ", "Use\n  when:"),
    "a folded block": SKILL.replace("Use", ">\n  Use"),
  }),
)("a skill is read with %s", (_, content) => {
  const { skills, diagnostics } = load({ "a/skill.MD": content });
  expect([skills.map(({ name, description }) => [name, description]), diagnostics]).toEqual([
    [["ship", "Use when: asked"]],
    [],
  ]);
});

test("plain front matter reads as YAML does", () => {
  const value = fc.string({ unit: fc.constantFrom(..."ab é1#:,[]'\"-", "true", "null"), minLength: 1 });
  const outcome = (read: () => unknown) => {
    try {
      return read();
    } catch {
      return "invalid";
    }
  };
  const agrees = (text: string) =>
    void expect(outcome(() => parseFrontmatter(`---\nkey: ${text}\n---`).frontmatter)).toEqual(
      outcome(() => parseLenientYaml(`key: ${text}\n`)),
    );
  fc.assert(fc.property(value, agrees), { seed: 1, numRuns: 1000 });
});

test("a search stops at a skill, and skips what is hidden, ignored or no skill", () => {
  const skill = "---\ndescription: d\n---";
  const names = [
    "group/deep/SKILL.md",
    "group/deep/inner/SKILL.md",
    "group/note.md",
    "loose.md",
    ".x/SKILL.md",
    "old/SKILL.md",
  ];
  const { cwd, path } = load({
    ...Object.fromEntries(names.map((name) => [name, skill])),
    "README.md": "Hi",
    ".gitignore": "old/\r\n",
  });
  symlinkSync(cwd, path("group/loop"));
  symlinkSync(path("self"), path("self"));
  const { skills, diagnostics } = loadSkillsFromDir({ dir: cwd, source: "user" });
  expect([skills.map(({ name }) => name), diagnostics]).toEqual([["deep", "loose"], []]);
});

test("a broken or repeated skill is named, and costs only itself", () => {
  const { skills, diagnostics, path } = load({
    "a/SKILL.md": SKILL,
    "b/SKILL.md": SKILL,
    "c/SKILL.md": "text",
    "d/SKILL.md": "---\ndescription: [open\n---",
  });
  expect(skills.map(({ filePath }) => filePath)).toEqual([path("a/SKILL.md")]);
  expect(diagnostics).toMatchObject([
    { type: "collision", collision: { name: "ship", loserPath: path("b/SKILL.md") } },
    { message: expect.stringContaining('"description"') },
    { message: expect.stringContaining("not valid YAML") },
  ]);
});

test("the prompt lists skills as text, when the model may and can open them", () => {
  const { skills } = load({
    "a/SKILL.md": "---\ndescription: a </skill> b\n---",
    "b/SKILL.md": "---\ndescription: SECRET\ndisable-model-invocation: True\n---",
  });
  expect(formatSkillsForPrompt(skills)).toContain("a &lt;/skill&gt; b");
  expect(formatSkillsForPrompt(skills)).not.toContain("SECRET");
  expect(buildSystemPrompt({ cwd: "/", skills, selectedTools: ["bash"] })).toContain("with the bash tool");
  expect(buildSystemPrompt({ cwd: "/", skills, selectedTools: ["edit"] })).not.toContain("available_skills");
});

test("commands expand, and other text is left alone", () => {
  const { skills, write, path } = load({ 'a"&/SKILL.md': SKILL });
  const file = write("fix.md", "---\nargument-hint: [a] [b]\n---\nFix $2");
  const { prompts } = loadPromptFiles([{ path: file, source: "local", scope: "user", origin: "top-level" }]);
  const resources = { skills, prompts };
  expect(prompts).toMatchObject([{ argumentHint: "[a] [b]", description: "Fix $2" }]);
  expect(parseSkillBlock(expandInput("/skill:ship\nnow", resources))).toEqual({
    name: "ship",
    location: path('a"&/SKILL.md'),
    content: expect.stringMatching(/\n\nBody$/),
    userMessage: "now",
  });
  expect(["/fix a 'b c'", "/fixes", "a /fix"].map((text) => expandInput(text, resources))).toEqual([
    "Fix b c",
    "/fixes",
    "a /fix",
  ]);
  expect([true, false].map((on) => resourceCommands(resources, on).map(({ name }) => name))).toEqual([
    ["fix", "skill:ship"],
    ["fix"],
  ]);
});

test.each([
  [`doesn't 'it" x`, ["doesn't", `'it"`, "x"]],
  [String.raw`"a \"b\" c\d" e`, [String.raw`a "b" c\d`, "e"]],
  [`"" a\nb`, ["", "a", "b"]],
])("the arguments of %s", (text, args) => expect(parseCommandArgs(text)).toEqual(args));

test("placeholders are replaced once", () => {
  const template = [
    "$1",
    "$4",
    "$@",
    "$ARGUMENTS",
    ...["4:-d", "1:-d", "@:2", "@:1:2"].map((inner) => `\${${inner}}`),
  ].join("|");
  expect(substituteArgs(template, ["$2", "$&", "c"])).toBe("$2||$2 $& c|$2 $& c|d|$2|$& c|$2 $&");
});
