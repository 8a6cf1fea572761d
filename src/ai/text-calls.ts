// Tool calls that a model wrote into its text, because it or its server missed the format for calls.
import { isRecord, type JsonObject, parseLenientJson } from "../base/json/json.ts";

export interface TextCall {
  name: string;
  arguments: JsonObject;
}

export interface TextCalls {
  /** Where the calls begin in the text. */
  start: number;
  /** Empty when the markup is plainly a call, but cannot be read. */
  calls: TextCall[];
}

/** How each family of models opens a call. A tag that prose only mentions is not followed by a call's body. */
const MARKUP = [
  /<(?:tool_call|function_call|tools?)>\s*(?:[{[]|<function=|[\w.-]+\s*<arg_key>)/,
  /<function=[\w.-]+>/,
  /(?:<(?:[\w]+:)?(?:function_calls|tool_call)>\s*)?<(?:\w+:)?invoke name=/,
  /\[TOOL_CALLS\]|<\|python_tag\|>|<[|｜]tool[_▁]calls?[_▁](?:section_)?begin[|｜]>/,
];
const BARE_JSON = /^(?:\[\s*)?\{\s*"(?:name|tool|type|function|id|arguments|parameters)"/;
const CODE_FENCE = /^ {0,3}(?:`{3,}|~{3,})/;
const INLINE_CODE = /`[^`\n]*`/;
const TOKEN = new RegExp(
  `(?<fence>${CODE_FENCE.source})|${INLINE_CODE.source}|^>.*|(?<json>${BARE_JSON.source})|(?<markup>${MARKUP.map(({ source }) => source).join("|")})`,
  "gm",
);
const CALL_END = /(?:[}\]]|<\/[\w:]+>|[|｜]>)$/;
const WRAPPER_TAGS =
  /^\s*(?:<\w+>|\[TOOL_CALLS\]|<\|python_tag\|>)|(?<=[}\]])\s*<\/\w+>\s*(?:<(?:tool_call|function_call|tools?)>(?=\s*\{\s*")|$)/g;
const CALL_KEYS = new Set(["name", "tool", "arguments", "parameters", "input", "args", "type", "id"]);
/** Each try reads to the end of the text, so their number is bounded. */
const MAX_JSON_TRIES = 8;

/** The calls that `text` ends with, if any. Markup in code spans, code blocks or quotations, or before more prose, is text. */
export function findTextCalls(text: string, toolNames: readonly string[]): TextCalls | undefined {
  const trimmed = text.trimEnd();
  if (toolNames.length === 0) return undefined;
  const namesTools = (calls: TextCall[]): boolean =>
    calls.length > 0 && calls.every(({ name }) => toolNames.includes(name));

  // A code block with not a word around it quotes nothing.
  const block = /^\s*```\w*\n(.*)\n```$/s.exec(trimmed)?.[1];
  const blockCalls = block === undefined ? [] : readCalls(block);
  if (namesTools(blockCalls)) return { start: 0, calls: blockCalls };
  if (!CALL_END.test(trimmed.slice(-40))) return undefined;

  let inCodeBlock = false;
  let jsonTries = 0;
  for (const { index: start, groups = {} } of trimmed.matchAll(TOKEN)) {
    if (groups.fence) inCodeBlock = !inCodeBlock;
    if (inCodeBlock) continue;
    if (groups.markup) return { start, calls: readCalls(trimmed.slice(start)) };
    const calls = groups.json && jsonTries++ < MAX_JSON_TRIES ? readJsonCalls(trimmed.slice(start)) : [];
    if (namesTools(calls)) return { start, calls };
  }
  return undefined;
}

function readCalls(markup: string): TextCall[] {
  if (/^\s*(?:<tool_call>\s*)?<function=/.test(markup)) return readFunctionTags(markup);
  return readJsonCalls(markup.replace(WRAPPER_TAGS, "\n"));
}

/** One object, a list, or one object after another. All of them must be calls. */
function readJsonCalls(json: string): TextCall[] {
  const values = parseLenientJson(`[${json.replace(/\}\s*\n(?=\{\s*")/g, "},")}]`);
  const calls = Array.isArray(values) ? values.flat().map(asCall) : [];
  return calls.every((call) => call !== undefined) ? calls : [];
}

function asCall(value: unknown): TextCall | undefined {
  const call = isRecord(value) && isRecord(value.function) ? value.function : value;
  if (!isRecord(call) || !Object.keys(call).every((key) => CALL_KEYS.has(key))) return undefined;
  const name = call.name ?? call.tool;
  const given = call.arguments ?? call.parameters ?? call.input ?? call.args;
  const args = typeof given === "string" ? parseLenientJson(given) : given;
  return typeof name === "string" && isRecord(args) ? { name, arguments: args as JsonObject } : undefined;
}

/** `<function=NAME>` holds `<parameter=KEY>` tags, or JSON. A call that is not closed may lack part of a value. */
function readFunctionTags(markup: string): TextCall[] {
  const calls = markup
    .split("<function=")
    .slice(1)
    .map((part): TextCall | undefined => {
      const [, name, body] = /^([\w.-]+)>(.*)<\/function>/s.exec(part) ?? [];
      if (name === undefined || body === undefined) return undefined;
      if (body.trimStart().startsWith("{")) return asCall({ name, arguments: body });
      const parameters = body
        .split("<parameter=")
        .slice(1)
        .map((parameter) => /^([\w.-]+)>\n?(.*?)\n?<\/parameter>\s*$/s.exec(parameter)?.slice(1));
      return parameters.every((pair) => pair !== undefined)
        ? { name, arguments: Object.fromEntries(parameters) }
        : undefined;
    });
  return calls.every((call) => call !== undefined) ? calls : [];
}
