import { orElse } from "../errors.ts";
import { MAX_JSON_DEPTH, MAX_JSON_VALUES } from "../limits.ts";

export type JsonValue = null | boolean | number | string | readonly JsonValue[] | JsonObject;
export type JsonObject = { [key: string]: JsonValue };

/** An object from outside, not yet checked. */
export type Fields = Record<string, unknown>;

export type Replacer = (key: string, value: unknown) => unknown;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function byLowerCaseKey(fields: object): Map<string, unknown> {
  return new Map(Object.entries(fields).map(([key, value]) => [key.toLowerCase(), value]));
}

export function withoutUndefined<T extends object>(value: T): T {
  return Object.fromEntries(Object.entries(value).filter(([, field]) => field !== undefined)) as T;
}

/** The value as it would be stored. Throws on a cycle or a BigInt. */
export function storable<T>(value: T): T {
  const json = JSON.stringify(value);
  return json === undefined ? (undefined as T) : JSON.parse(json);
}

/** As JSON, such a schema would be one that any value fits. */
export function isZodSchema(value: unknown): boolean {
  return isRecord(value) && typeof value.parse === "function";
}

/** `JSON.parse` for text from outside. Deep nesting would overflow later readers' stack, and many values the heap. */
export function parseJson(text: string): unknown {
  const excess = exceededJsonLimit(text);
  if (excess) throw new SyntaxError(`JSON ${excess}`);
  return JSON.parse(text);
}

/** Undefined when the text is not JSON. */
export function tryParseJson(text: string): unknown {
  return orElse(() => JSON.parse(text), undefined);
}

/** Undefined when the text is not a JSON object. */
export function tryParseObject(text: string): Record<string, unknown> | undefined {
  const value = tryParseJson(text);
  return isRecord(value) ? value : undefined;
}

/** For lines that Pinion wrote itself. One that a kill or a full disk has cut off is left out. */
export function parseJsonLines<Line>(text: string): Line[] {
  return text.split("\n").flatMap((line) => orElse(() => [JSON.parse(line) as Line], []));
}

/** JSON as models write it, with raw line breaks and tabs in its strings. Undefined if it is not JSON even so. */
export function parseLenientJson(text: string): unknown {
  let inString = false;
  const escaped = text.replace(/\\.|["\n\r\t]/g, (token) => {
    if (token === '"') inString = !inString;
    return inString && token < " " ? JSON.stringify(token).slice(1, -1) : token;
  });
  return orElse(() => parseJson(escaped), undefined);
}

/** The limit that the text is past, if any, in words that follow "JSON that". */
export function exceededJsonLimit(json: string): string | undefined {
  if (json.length <= MAX_JSON_DEPTH) return undefined;
  let depth = 0;
  let values = 0;
  let inString = false;
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (inString) {
      if (character === "\\") at++;
      else if (character === '"') inString = false;
    } else if (character === '"') inString = true;
    else if (character === "]" || character === "}") depth--;
    else if (character === "," || character === "[" || character === "{") {
      if (character !== "," && ++depth > MAX_JSON_DEPTH)
        return `nests deeper than the limit of ${MAX_JSON_DEPTH} levels`;
      if (++values > MAX_JSON_VALUES) return `holds more than the limit of ${MAX_JSON_VALUES} values`;
    }
  }
  return undefined;
}

/** JSON on one line. */
export function toJson(value: unknown): string {
  return escapeLineSeparators(JSON.stringify(value));
}

/** Some line readers split on U+2028 and U+2029. */
export function escapeLineSeparators(json: string): string {
  return json.replace(/[\u2028\u2029]/g, (found) => (found === "\u2028" ? "\\u2028" : "\\u2029"));
}
