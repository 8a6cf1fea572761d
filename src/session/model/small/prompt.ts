// On a laptop, each token of the prompt costs a tenth of a second, and each rule is one more thing to get wrong.

import { getSystemMessageText } from "../../../ai/transcript.ts";
import type { SystemMessage, Tool } from "../../../ai/types/messages.ts";
import { isRecord } from "../../../base/json/json.ts";
import { once } from "../../../base/once.ts";
import { buildSystemPromptSections, sectionBody } from "../../../resources/system-prompt.ts";
import { createBuiltInToolDefinitions } from "../../../tools/built-in.ts";
import { GOALS } from "./step.ts";

const PREAMBLE =
  "You are a coding agent in the user's project. Do the task yourself, and change only what it needs. " +
  "Fix code, not tests. Do not commit or delete unless asked.";

/** What the built-in prompt says when nobody has added to it. */
const defaults = once(() => {
  const tools = createBuiltInToolDefinitions(".");
  const { preamble, rules = "" } = buildSystemPromptSections({
    cwd: ".",
    promptGuidelines: tools.flatMap((tool) => tool.promptGuidelines ?? []),
  });
  const snippets = new Map(tools.map((tool) => [tool.description, tool.promptSnippet]));
  return { preamble, rules: new Set(rules.split("\n")), snippets };
});

/** The session's prompt with Pinion's own words cut short. What users, projects and extensions wrote stays whole. */
export function systemPrompt(system: SystemMessage, tools: Tool[]): string {
  const { preamble, tools: _tools, rules, environment: _environment, cwd: _cwd, ...others } = system.sections ?? {};
  const sections = {
    preamble: preamble === defaults().preamble ? PREAMBLE : (preamble ?? null),
    rules: (sectionBody(rules)?.split("\n") ?? []).filter((rule) => !defaults().rules.has(rule)).join("\n"),
    ...others,
  };
  const format = [
    "Reply with one JSON object:",
    ...tools.map(describeTool),
    '{"answer": string} Tell the user the result, briefly',
    `Start your first reply with the task's "goal": ${Object.values(GOALS)
      .map((goal) => `"${goal}"`)
      .join(", ")}.`,
  ];
  return getSystemMessageText({ ...system, sections: { ...sections, format: format.join("\n") } });
}

function describeTool({ name, description, parameters }: Tool): string {
  return `{"${name}": ${shapeOf(parameters)}} ${defaults().snippets.get(description) ?? description}`;
}

/** A schema in the short form of a TypeScript type. */
function shapeOf(schema: unknown): string {
  if (!isRecord(schema)) return "any";
  if (Array.isArray(schema.enum)) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (Array.isArray(schema.anyOf)) return schema.anyOf.map(shapeOf).join(" | ");
  if (schema.type === "array") return `[${shapeOf(schema.items)}]`;
  if (!isRecord(schema.properties)) return String(schema.type ?? "any");
  const required = Array.isArray(schema.required) ? schema.required : [];
  const fields = Object.entries(schema.properties).map(
    ([name, field]) => `"${name}"${required.includes(name) ? "" : "?"}: ${shapeOf(field)}`,
  );
  return `{${fields.join(", ")}}`;
}
