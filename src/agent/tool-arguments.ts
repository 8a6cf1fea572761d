// What to do with arguments that a tool does not declare. Loaded only for a call that does not plainly fit its schema.

import { validateToolArguments } from "../ai/tool-arguments.ts";
import type { ToolCall } from "../ai/types/messages.ts";
import { isRecord } from "../base/json/json.ts";
import type { AnyAgentTool } from "./tool.ts";

// The names in these tables are in lower case, without separators.
const REMARKS = new Set(
  `comment desc description explanation goal intent justification note notes purpose rationale reason reasoning remark
  summary thinking thought thoughts title why`.split(/\s+/),
);
/** A tool that ignored one of these would do something other than what the model asked. */
const CHANGES_MEANING = new Set("append cwd dryrun mode replaceall workdir workingdir workingdirectory".split(" "));
/** Values that ask for what happens anyway. */
const DEFAULTS = new Map<string, unknown[]>([
  ["append", [false]],
  ["background", [false]],
  ["createdirs", [true]],
  ["cwd", ["", ".", "./"]],
  ["dryrun", [false]],
  ["encoding", ["utf-8", "utf8", "UTF-8"]],
  ["isbackground", [false]],
  ["mode", ["w", "write", "overwrite"]],
  ["overwrite", [true]],
  ["replaceall", [false]],
  ["runinbackground", [false]],
  ["workdir", ["", ".", "./"]],
]);
/** Other agents' names for the same parameter. */
const SYNONYMS = new Map([
  ["cmd", "command"],
  ["contents", "content"],
  ["file", "path"],
  ["filename", "path"],
  ["filepath", "path"],
  ["filetext", "content"],
  ["newstr", "newtext"],
  ["newstring", "newtext"],
  ["oldstr", "oldtext"],
  ["oldstring", "oldtext"],
]);
/** With one of these, `properties` is not the whole list of what a schema takes. */
const OPEN_KEYWORDS = ["patternProperties", "unevaluatedProperties", "anyOf", "oneOf", "allOf", "if", "$ref"];

/** A copy of the arguments that fits the tool's schema. Throws an error that tells the model what to fix. */
export function checkArguments(tool: AnyAgentTool, toolCall: ToolCall, given: unknown): unknown {
  const args = tool.unknownArguments === "allow" ? given : resolveUnknown(tool, tool.parameters, given);
  return validateToolArguments(tool, { ...toolCall, arguments: args as ToolCall["arguments"] });
}

function resolveUnknown(tool: AnyAgentTool, schema: unknown, value: unknown): unknown {
  if (!isRecord(schema)) return value;
  if (Array.isArray(value)) return value.map((item) => resolveUnknown(tool, schema.items, item));
  const { properties, additionalProperties } = schema;
  if (!isRecord(value) || !isRecord(properties)) return value;
  if (additionalProperties || OPEN_KEYWORDS.some((keyword) => keyword in schema)) return value;

  const isStrict = tool.unknownArguments === "refuse";
  const declared = Object.keys(properties);
  const fields = new Map<string, unknown>();
  for (const [name, field] of Object.entries(value)) {
    if (Object.hasOwn(properties, name)) {
      fields.set(name, isStrict ? resolveUnknown(tool, properties[name], field) : field);
      continue;
    }
    const key = normalized(name);
    const isHarmless = field === null || field === undefined || REMARKS.has(key) || DEFAULTS.get(key)?.includes(field);
    const meant = declared.find((other) => normalized(other) === (SYNONYMS.get(key) ?? key));
    if (isStrict && meant && !Object.hasOwn(value, meant) && !fields.has(meant)) fields.set(meant, field);
    else if (isHarmless && (isStrict || additionalProperties === false)) continue;
    else if (isHarmless || !(isStrict || CHANGES_MEANING.has(key))) fields.set(name, field);
    else throw new Error(refusal(tool.name, name, declared));
  }
  return Object.fromEntries(fields);
}

function normalized(name: string): string {
  return name.toLowerCase().replace(/[-_\s]/g, "");
}

function refusal(toolName: string, argument: string, declared: string[]): string {
  const takes = declared.length > 0 ? `It takes only: ${declared.join(", ")}.` : "It takes none.";
  const warning = "Leaving the argument out would change what the call does, so get the same effect another way.";
  return `${toolName} has no argument "${argument}", so it did not run. ${takes} ${warning}`;
}
