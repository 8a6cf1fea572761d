import { existsSync } from "node:fs";
import { UsageError } from "../base/errors.ts";
import { isRecord } from "../base/json/json.ts";
import { parseJsonc } from "../base/json/jsonc.ts";
import { MAX_TIMER_MS } from "../base/limits.ts";
import { readJsonFile } from "../config/json-file.ts";
import { resolvePath } from "../config/paths.ts";
import { withoutUndefined } from "../sdk/saved-choices.ts";
import type { SessionOptions } from "../session/parts.ts";
import type { RunLimits } from "../session/run/limits.ts";
import type { SandboxOptions } from "../workspace/sandbox/sandbox.ts";
import type { Flags } from "./flags.ts";
import { decimal, integer, milliseconds, type NumberRule, readNumber } from "./numbers.ts";
import { readIfPipe } from "./prompt-input.ts";

const accepts = (value: number): boolean => value > 0 && value <= MAX_TIMER_MS;
const TURNS: NumberRule = { takes: "a whole number above 0", parse: integer, accepts };
const ROUNDS: NumberRule = { takes: "a whole number from 0", parse: integer, accepts: Number.isSafeInteger };
const DOLLARS: NumberRule = {
  takes: "dollars above 0, such as 0.50",
  parse: (text) => decimal(text.replace(/^\$/, "")),
  accepts,
};
const TIME: NumberRule = {
  takes: "a time above 0 and under 24 days, such as 90s, 5m or 1h30m",
  parse: milliseconds,
  accepts,
};

/** The limits, the checks and the output schema that the flags set for every run. */
export async function limitsOf(flags: Flags): Promise<RunLimits> {
  const schemaFile = flags["output-schema"];
  // An unset shell variable must not count as a check that passes.
  for (const name of ["verify", "protect"] as const)
    if (flags[name]?.some((value) => !value.trim())) throw new UsageError(`--${name} is empty. Give it a value.`);
  return {
    verify: flags.verify,
    verifyRounds: readNumber(flags, "verify-rounds", ROUNDS),
    protect: flags.protect,
    revertOnFailure: flags["revert-on-failure"],
    maxTurns: readNumber(flags, "max-turns", TURNS),
    maxCost: readNumber(flags, "max-cost", DOLLARS),
    maxTimeMs: readNumber(flags, "max-time", TIME),
    outputSchema: schemaFile === undefined ? undefined : await readSchema(resolvePath(schemaFile, ".")),
  };
}

/** The session's options `budget` and `undo`. What Pinion itself writes is no run's change. */
export function sessionLimitsOf(flags: Flags): Pick<SessionOptions, "budget" | "undo"> {
  const exclude = [flags.patch, flags.trace].flatMap((path) => (path ? resolvePath(path, ".") : []));
  return { budget: readNumber(flags, "budget", DOLLARS), undo: !flags["no-undo"] && { exclude } };
}

async function readSchema(path: string): Promise<object | boolean> {
  if (!existsSync(path))
    throw new UsageError(`There is no file ${path}. --output-schema takes the path of a JSON Schema.`);
  const piped = await readIfPipe(path);
  const schema = piped === path ? readJsonFile(path) : parseJsonc(piped, path);
  if (!isRecord(schema) && typeof schema !== "boolean")
    throw new UsageError(`${path} must hold a JSON Schema, between { and }.`);
  const { assertValidSchema } = await import("../base/json/check-schema.ts");
  assertValidSchema(schema, path);
  return schema;
}

/**
 * The session's `sandbox` option, or undefined if the flags leave it open. `current` is the sandbox that the session would
 * have without them. `--no-sandbox` outranks a mode's default of `sandbox`.
 */
export function sandboxOf(flags: Flags, current?: SandboxOptions): SandboxOptions | false | undefined {
  if (flags["no-sandbox"]) return false;
  const options = withoutUndefined({ network: flags["allow-network"] });
  if (flags.sandbox) return options;
  if (Object.keys(options).length === 0) return undefined;
  if (current) return { ...current, ...options };
  throw new UsageError("--allow-network is for the sandbox. Add --sandbox, or leave it out.");
}
