// A key or header in a configuration file is a literal, a template with $NAME or ${NAME}, or "!command".
import { MEGABYTE } from "../base/limits.ts";

type Environment = Readonly<Record<string, string | undefined>>;

const COMMAND_TIMEOUT_MS = 10_000;
const REFERENCE = /\$(?:([$!])|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})/g;

/** Undefined when a variable is unset or empty, or the command fails or prints nothing. A command runs on each call. */
export async function resolveConfigValue(value: string, env: Environment = process.env): Promise<string | undefined> {
  if (isCommand(value)) return commandOutput(value.slice(1), env);
  if (!configValueIsSet(value, env)) return undefined;
  return value.replace(REFERENCE, (_, escaped, bare, braced) => escaped ?? env[bare ?? braced]);
}

/** Whether `resolveConfigValue` can be expected to give a value. Runs no command. */
export function configValueIsSet(value: string, env: Environment = process.env): boolean {
  return value !== "" && configValueVariables(value).every((name) => typeof env[name] === "string" && env[name] !== "");
}

/** The environment variables that a template reads. */
export function configValueVariables(value: string): string[] {
  if (isCommand(value)) return [];
  return [...new Set([...value.matchAll(REFERENCE)].flatMap(([, , bare, braced]) => bare ?? braced ?? []))];
}

function isCommand(value: string): boolean {
  return value.startsWith("!");
}

function commandOutput(command: string, env: Environment): Promise<string | undefined> {
  const { exec } = process.getBuiltinModule("node:child_process");
  const limits = { timeout: COMMAND_TIMEOUT_MS, maxBuffer: MEGABYTE, killSignal: "SIGKILL" } as const;
  return new Promise((resolve) => {
    const child = exec(command, { ...limits, env: { ...process.env, ...env }, windowsHide: true }, (error, stdout) =>
      resolve(error ? undefined : stdout.trim() || undefined),
    );
    child.stdin?.end();
  });
}
