import { symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { loadProjectContextFiles } from "../../src/resources/context-files.ts";
import { scratch } from "../support/scratch.ts";

function load(w) {
  const diagnostics = [];
  const imported = loadProjectContextFiles(w, diagnostics).filter(({ importedBy }) => importedBy);
  return { imported: imported.map(({ content }) => content), warnings: diagnostics.map(({ message }) => message) };
}

test("imports nest, are relative to their importer, and load once", () => {
  const w = scratch();
  w.write("CLAUDE.md", "\ufeffSee @docs/a.md, (@docs/b.txt) and **@my\\ notes.md#top**.\r\n");
  w.write("docs/a.md", "A @b.txt. @../CLAUDE.md");
  w.write("docs/b.txt", "B @a.md");
  w.write("my notes.md", "N");
  expect(load(w)).toEqual({ imported: ["B @a.md", "A @b.txt. @../CLAUDE.md", "N"], warnings: [] });
});

test("a line of backticks does not hold up the start", () => {
  const w = scratch();
  w.write("a.md", "A");
  w.write("AGENTS.md", `${"`".repeat(900_000)}x\`\n\n@a.md`);
  expect(load(w).imported).toEqual(["A"]);
});

test.each([
  "`@a.md` and ``x ` @a.md``",
  "````\n```\n@a.md\n````",
  "- ~~~sh\n  cat @a.md\n  ~~~",
  "<!-- @a.md -->",
  "write to me@a.md",
  "use @scope/package, ask @someone",
])("%j imports nothing", (text) => {
  const w = scratch();
  w.write("a.md", "A");
  w.write("AGENTS.md", text);
  expect(load(w)).toEqual({ imported: [], warnings: [] });
});

test.each([
  ["../secret.md", /outside the project/],
  ["out.md", /outside the project/],
  [".env", /only Markdown and text/],
  ["env.md", /only Markdown and text/],
  ["private/a.md", /git ignores/],
  ["sub/local.txt", /git ignores/],
  ["excluded.md", /git ignores/],
  [".git/a.txt", /git ignores/],
  ["missing.md", /no file/],
])("a project cannot import %s", (path, reason) => {
  const w = scratch();
  for (const name of ["../secret.md", ".env", "private/a.md", "sub/local.txt", "excluded.md", ".git/a.txt"])
    w.write(name, "SECRET");
  symlinkSync("../secret.md", w.path("out.md"));
  symlinkSync(".env", w.path("env.md"));
  w.write(".gitignore", Buffer.from("# caf\xe9\r\nprivate/\r\n", "latin1"));
  w.write("private/.gitignore", "!a.md");
  w.write("sub/.gitignore", "local.*");
  w.write(".git/info/exclude", "excluded.md");
  w.write("AGENTS.md", `@${path}`);
  expect(load(w)).toEqual({ imported: [], warnings: [expect.stringMatching(reason)] });
});

test("the user's file imports from anywhere, and a package's from its repository", () => {
  const w = scratch();
  w.write(`${w.agentDir}/AGENTS.md`, `@${w.write("../rules.yaml", "U")}`);
  w.write(".git/HEAD", "");
  w.write("shared.md", "S");
  w.write("web/AGENTS.md", "@../shared.md");
  expect(load({ ...w, cwd: w.path("web") })).toEqual({ imported: ["U", "S"], warnings: [] });
});

test("depth is bounded", () => {
  const w = scratch();
  w.write("AGENTS.md", "@0.md");
  for (let n = 0; n < 9; n++) w.write(`${n}.md`, `@${n + 1}.md`);
  const { imported, warnings } = load(w);
  expect([imported.length, warnings]).toEqual([5, [expect.stringContaining("limit of 5")]]);
});

test("the number of imports is bounded, refused ones too", () => {
  const w = scratch();
  w.write("AGENTS.md", Array.from({ length: 500 }, (_, n) => `@${n}.md`).join(" "));
  const { warnings } = load(w);
  expect([warnings.length, warnings.at(-1)]).toEqual([101, expect.stringContaining("limit of 100")]);
});

test("whatever a fence holds, only the import after it counts", () => {
  const w = scratch();
  w.write("in.md", "in");
  w.write("after.md", "after");
  const pieces = fc.array(fc.constantFrom("`", "```", "~~~", "\n", " ", "<!--", " @in.md "), { maxLength: 12 });
  fc.assert(
    fc.property(pieces, (body) => {
      w.write("AGENTS.md", `${"`".repeat(40)}\n${body.join("")}\n${"`".repeat(40)}\n@after.md`);
      expect(load(w).imported).toEqual(["after"]);
    }),
  );
});
