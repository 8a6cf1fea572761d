import { expect, test } from "vitest";
import { buildSystemPrompt, buildSystemPromptSections } from "../../src/resources/system-prompt.ts";

const options = {
  cwd: "/project",
  toolSnippets: { read: "Reads", bash: "Runs", grep: "Searches" },
  toolGuidelines: { read: ["Shared rule"], bash: ["Shell rule"], grep: ["Search rule"] },
  promptGuidelines: [" Shared rule "],
  appendSystemPrompt: "More",
  contextFiles: [{ path: '/a"b/AGENTS.md', content: "Use <tabs>\n" }],
};

test("the sections bear Pi's names, in Pi's order", () => {
  const sections = buildSystemPromptSections({ ...options, sections: { extra: "X", blank: "" } });
  expect(Object.keys(sections)).toEqual(["preamble", "tools", "rules", "addendum", "project_context", "cwd", "extra"]);
  expect(sections.cwd).toBe("<cwd>\n/project\n</cwd>");
  expect(sections.project_context).toContain('path="/a&#34;b/AGENTS.md">\nUse <tabs>\n</project_instructions>');
});

test("only the tools on offer are described, and no rule twice", () => {
  const { tools, rules } = buildSystemPromptSections({ ...options, hiddenTools: ["bash"] });
  expect(tools).toBe("<tools>\n- read: Reads\n</tools>");
  expect(rules.match(/\w+ rule/g)).toEqual(["Shared rule"]);
  expect(buildSystemPrompt({ ...options, selectedTools: [] })).not.toMatch(/<tools>|tests or build/);
});

test("a custom prompt replaces Pinion's words and keeps the user's", () => {
  const sections = buildSystemPromptSections({ ...options, customPrompt: "Mine" });
  expect(Object.keys(sections)).toEqual(["preamble", "addendum", "project_context", "cwd"]);
  expect(sections.preamble).toBe("Mine");
  expect(buildSystemPrompt({ ...options, forceSystemPrompt: "Only" })).toBe("Only");
});

test.each(["preamble", "a b", "1", "a>"])("%s cannot name a section", (name) => {
  expect(() => buildSystemPrompt({ cwd: "/", sections: { [name]: "x" } })).toThrow(/cannot name/);
});
