import fc from "fast-check";
import { expect, test } from "vitest";
import { parseEntry } from "../../src/packages/package-list.ts";
import { locationOf, parseSource } from "../../src/packages/source.ts";

test.each([
  ["git:git.test/a/b@v1", "https://git.test/a/b", "v1"],
  ["https://Git.test/a/b.git#release/2", "https://Git.test/a/b.git", "release/2"],
  ["git:git@git.test:a/b@main", "git@git.test:a/b", "main"],
  ["ssh://git@git.test:2222/a/b/", "ssh://git@git.test:2222/a/b/", undefined],
])("%s is one repository", (text, url, ref) => {
  expect(parseSource(text, "/")).toEqual({ type: "git", place: "git.test/a/b", url, ref });
});

test.each([
  "",
  "npm:",
  "npm:--global",
  "npm:../x",
  "npm:a@-x",
  "npm:a;b",
  "git:-x.y/b",
  "git:git.test/../b",
  "git:git.test/a/b@-x",
  "git:ext::x",
  "git:a/b",
])("%j is refused", (text) => expect(() => parseSource(text, "/")).toThrow(/Write /));

test("no source leads out of the install folder, or reads as an option", () => {
  const tail = fc.string({ unit: fc.constantFrom("a", "a.b", "/", "..", ".", "@", ":", "-", "\\", ".git", "#") });
  const staysInside = (head: string, rest: string) => {
    const source = parseEntry(head + rest, "/base");
    if (!source || source.type === "local") return;
    expect(locationOf(source, "/base")).toMatch(/^\/base\/(git\/[^/]+|npm\/node_modules)\/[^/]/);
    expect(source.type === "npm" ? source.name : source.url).not.toMatch(/^-/);
  };
  fc.assert(fc.property(fc.constantFrom("npm:", "git:", "git:a.b/", "ssh://"), tail, staysInside), {
    seed: 1,
    numRuns: 3000,
  });
});
