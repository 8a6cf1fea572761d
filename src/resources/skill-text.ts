// How skills appear to the model. The tags are Pi's, since both programs read them back from sessions.
import { stripFrontmatter } from "./frontmatter.ts";
import { readText } from "./instruction-file.ts";
import type { Skill } from "./skills.ts";

export interface ParsedSkillBlock {
  name: string;
  location: string;
  content: string;
  userMessage: string | undefined;
}

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

function escaped(text: string): string {
  return text.replace(/[&<>"]/g, (character) => ENTITIES[character] ?? character);
}

function unescaped(text: string): string {
  return text.replace(/&\w+;/g, (entity) => Object.keys(ENTITIES).find((key) => ENTITIES[key] === entity) ?? entity);
}

/** The list of skills, ready to add to the end of a system prompt. Empty when the model may use none. */
export function formatSkillsForPrompt(skills: Skill[], fileReadTool: "read" | "bash" | "indirect" = "read"): string {
  const offered = skills.filter((skill) => !skill.disableModelInvocation);
  if (offered.length === 0) return "";
  const how = fileReadTool === "indirect" ? "" : ` with the ${fileReadTool} tool`;
  return [
    `\n\nSkills are instructions for particular kinds of work. When one fits the task, open its file${how} first, and follow it. Relative paths in a skill start at its own folder.`,
    "",
    "<available_skills>",
    ...offered.flatMap(({ name, description, filePath }) => [
      "  <skill>",
      `    <name>${escaped(name)}</name>`,
      `    <description>${escaped(description)}</description>`,
      `    <location>${escaped(filePath)}</location>`,
      "  </skill>",
    ]),
    "</available_skills>",
  ].join("\n");
}

/** The message that `/skill:name request` becomes. The file is read now, so that it is current. */
export function skillBlock({ name, filePath, baseDir }: Skill, request: string): string {
  const content = `Relative paths start at ${baseDir}.\n\n${stripFrontmatter(readText(filePath)).trim()}`;
  const block = `<skill name="${escaped(name)}" location="${escaped(filePath)}">\n${content}\n</skill>`;
  return request ? `${block}\n\n${request}` : block;
}

export function parseSkillBlock(text: string): ParsedSkillBlock | null {
  const block = /^<skill name="([^"]+)" location="([^"]+)">\n(.*?)\n<\/skill>(?:\n\n(.*))?$/s.exec(text);
  if (!block) return null;
  const [, name = "", location = "", content = "", request] = block;
  return { name: unescaped(name), location: unescaped(location), content, userMessage: request?.trim() || undefined };
}
