import { existsSync } from "node:fs";
import { UsageError } from "../base/errors.ts";
import { isRecord } from "../base/json.ts";
import { parseJsonc } from "../base/jsonc.ts";
import { MAX_TIMER_MS } from "../base/limits.ts";
import { readJsonFile } from "../config/json-file.ts";
import { resolvePath } from "../config/paths.ts";
import type { RunContract } from "../session/run-contract.ts";
import type { Flags } from "./flags.ts";
import { readIfPipe } from "./prompt-input.ts";

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const DECIMAL = /^(\d+\.?\d*|\.\d+)(e-?\d+)?$/i;

/** The limits and the output schema that the flags set for every run. */
export async function contractOf(flags: Flags): Promise<RunContract> {
  const read = (name: keyof Flags, example: string, parse: (text: string) => number): number | undefined => {
    const text = flags[name];
    if (typeof text !== "string") return undefined;
    const value = parse(text.trim());
    if (!(value > 0 && value <= MAX_TIMER_MS)) throw new UsageError(`--${name} takes ${example}, not "${text}".`);
    return value;
  };
  const schemaFile = flags["output-schema"];
  return {
    maxTurns: read("max-turns", "a whole number above 0", (text) => (/^\d+$/.test(text) ? Number(text) : 0)),
    maxCost: read("max-cost", "dollars above 0, such as 0.50", (text) => decimal(text.replace(/^\$/, ""))),
    maxTimeMs: read("max-time", "a time above 0 and under 24 days, such as 90s, 5m or 1h30m", milliseconds),
    outputSchema: schemaFile === undefined ? undefined : await readSchema(resolvePath(schemaFile, ".")),
  };
}

function decimal(text: string): number {
  return DECIMAL.test(text) ? Number(text) : Number.NaN;
}

/** A bare number is seconds, as for `timeout`. */
export function milliseconds(text: string): number {
  const parts = (DECIMAL.test(text) ? `${text}s` : text).toLowerCase().split(/(?<=[a-z])(?=[\d.])/);
  return parts.reduce((sum, part) => {
    const [, amount = "", unit = ""] = /^(.*?)\s*([a-z]*)$/.exec(part) ?? [];
    return sum + decimal(amount) * (UNIT_MS[unit] ?? Number.NaN);
  }, 0);
}

async function readSchema(path: string): Promise<object | boolean> {
  if (!existsSync(path))
    throw new UsageError(`There is no file ${path}. --output-schema takes the path of a JSON Schema.`);
  const piped = await readIfPipe(path);
  const schema = piped === path ? readJsonFile(path) : parseJsonc(piped, path);
  if (!isRecord(schema) && typeof schema !== "boolean")
    throw new UsageError(`${path} must hold a JSON Schema, between { and }.`);
  (await import("../base/schema-check.ts")).assertValidSchema(schema, path);
  return schema;
}
