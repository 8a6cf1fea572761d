// A small model replies with one JSON object, a step: one call, as `{"read": {"path": "a.txt"}}`, or the final answer.
// A grammar enforces that, and leaves out what the model should not do next.
import {
  type AssistantMessage,
  contentText,
  type Tool,
  type ToolCall,
  toolCallsOf,
} from "../../../ai/types/messages.ts";
import { isRecord, type JsonObject } from "../../../base/json/json.ts";
import { subschemas } from "../../../base/json/schema-walk.ts";
import { TOOL_NAME as SUBMIT_TOOL_NAME } from "../../run/structured-output.ts";

export type Call = Pick<ToolCall, "name" | "arguments" | "argumentsError">;

/** What a request needs, as the model says in its first step. */
export const GOALS = { change: "change files", run: "run a command", explain: "answer a question" } as const;
export type Goal = (typeof GOALS)[keyof typeof GOALS];

/** A set of steps that the model may take. With a `goal`, each of them begins by stating it. */
export interface Choice {
  goal?: Goal;
  tools: Tool[];
  mayAnswer: boolean;
}

/** Parameters of the built-in tools that a small model fills with noise. */
const LEFT_OUT = new Map([
  ["read", ["limit", "encoding"]],
  ["edit", ["encoding"]],
  ["bash", ["timeout"]],
]);

export function simplifyTool(tool: Tool): Tool {
  const { properties, required = [] } = tool.parameters as { properties?: object; required?: string[] };
  const leftOut = LEFT_OUT.get(tool.name);
  if (!leftOut || !properties) return tool;
  const kept = Object.entries(properties).filter(([name]) => required.includes(name) || !leftOut.includes(name));
  return {
    ...tool,
    parameters: { ...tool.parameters, properties: Object.fromEntries(kept), additionalProperties: false },
  };
}

export function stepSchema(choices: Choice[]): object {
  const steps = choices.flatMap(({ goal, tools, mayAnswer }) => {
    // A run with an output schema is answered through a tool.
    const offered = tools.filter(({ name }) => mayAnswer || name !== SUBMIT_TOOL_NAME);
    const actions: object[] = offered.map((tool) => ({ [tool.name]: argumentsSchema(tool) }));
    if ((mayAnswer && !offered.some(({ name }) => name === SUBMIT_TOOL_NAME)) || actions.length === 0)
      actions.push({ answer: { type: "string" } });
    return actions.map((action) => ({ ...(goal && { goal: { enum: [goal] } }), ...action }));
  });
  return {
    anyOf: steps.map((properties) => ({
      type: "object",
      properties,
      required: Object.keys(properties),
      additionalProperties: false,
    })),
  };
}

/** A reference would point into the wrong document here. The agent still validates the whole call. */
function argumentsSchema({ parameters }: Tool): object {
  return [...subschemas(parameters)].some((schema) => "$ref" in schema) ? { type: "object" } : parameters;
}

/** The call in a step, if it holds exactly one, of one of `tools`. */
export function callIn(step: Record<string, unknown>, tools: Tool[]): Call | undefined {
  const [first, ...more] = Object.entries(step).filter(([, value]) => isRecord(value));
  if (!first || more.length > 0 || !tools.some(({ name }) => name === first[0])) return undefined;
  return { name: first[0], arguments: first[1] as JsonObject };
}

/** A step's goal is stored as the reply's thinking. */
export function goalAsThinking(goal: unknown): string | undefined {
  return Object.values<unknown>(GOALS).includes(goal) ? `Goal: ${goal}.` : undefined;
}

export function goalOf({ content }: AssistantMessage): Goal | undefined {
  const thinking = content.find((block) => block.type === "thinking")?.thinking;
  return Object.values(GOALS).find((goal) => goalAsThinking(goal) === thinking);
}

/** A stored reply as the steps that the model would have written. */
export function writeSteps(reply: AssistantMessage): string {
  const goal = goalOf(reply);
  const calls = toolCallsOf(reply).map((call) => ({ goal, [call.name]: call.arguments }));
  return (calls.length > 0 ? calls : [{ goal, answer: contentText(reply.content) }]).map(spacedJson).join("\n");
}

/** On one line, with the spaces that models write, so that their own tokens are found in the cache. */
function spacedJson(value: object): string {
  return JSON.stringify(value, null, 1).replace(/(,?)\n */g, (_, comma: string) => comma && ", ");
}
