import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

// Python's samples are run by clients/python/tests/test_manual.py.
const COMPILED = {
  go: ["go/example/main.go", "go/manual_test.go"],
  java: ["java/example/src/main/java/Example.java", "java/src/test/java/dev/pinion/Manual.java"],
};

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const unindented = (code: string) => code.replace(/^[ \t]+/gm, "").trim();

test.each(Object.entries(COMPILED))("the manual's %s samples are code that is compiled", (language, files) => {
  const sources = unindented(files.map((file) => read(`clients/${file}`)).join("\n"));
  const samples = [...read("docs/clients.md").matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs"))];
  expect(samples).toHaveLength(3);
  for (const [, sample = ""] of samples)
    for (const paragraph of sample.split("\n\n")) expect(sources).toContain(unindented(paragraph));
});
