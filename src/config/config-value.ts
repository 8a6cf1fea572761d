// A key or header in a configuration file is a literal, a template with $NAME, ${NAME} or ${NAME:-default}, or "!command".
import { MEGABYTE } from "../base/limits.ts";

type Environment = Readonly<Record<string, string | undefined>>;

const COMMAND_TIMEOUT_MS = 10_000;
const NAME = String.raw`[A-Za-z_]\w*`;
/** Text with braces in pairs, up to three deep, such as JSON or another variable. */
const DEFAULT = [1, 2, 3].reduce((inner) => String.raw`(?:[^{}]|\{${inner}\})*`, "[^{}]*");
const BRACED = String.raw`\{(${NAME})(?::-(${DEFAULT}))?\}`;
const REFERENCE = new RegExp(String.raw`\$(?:([$!])|(${NAME})|${BRACED})`, "g");
const BRACED_REFERENCE = new RegExp(String.raw`\$(\$?)${BRACED}`, "g");

/** Undefined when a variable is unset or empty, or the command fails or prints nothing. A command runs on each call. */
export async function resolveConfigValue(value: string, env: Environment = process.env): Promise<string | undefined> {
  if (isCommand(value)) return commandOutput(value.slice(1), env);
  if (!configValueIsSet(value, env)) return undefined;
  return fillTemplate(value, env, () => "");
}

function fillTemplate(template: string, env: Environment, onUnset: (name: string) => string): string {
  return template.replace(REFERENCE, (_, escaped, bare, braced, fallback) => {
    if (escaped) return escaped;
    const value = env[bare ?? braced];
    if (value && typeof value === "string") return value;
    return fallback === undefined ? onUnset(bare ?? braced) : fillTemplate(fallback, env, onUnset);
  });
}

/** The secret that `value` stands for, as far as it shows without running a command. A variable's name is none. */
export function configValueSecret(value: string): string[] {
  const forms = [value, fillTemplate(value, process.env, (name) => `$${name}`)];
  return forms.filter((form) => !/^\$(\w+|\{\w+\})$/.test(form));
}

/** For text in which a plain `$NAME` means something else, such as a shell's script. `$${NAME}` stays `${NAME}`. */
export function expandBracedVariables(text: string, onUnset: (name: string) => string): string {
  return text.replace(BRACED_REFERENCE, (written, escaped, name, fallback) => {
    if (escaped) return written.slice(1);
    if (fallback === undefined) return process.env[name] ?? onUnset(name);
    return process.env[name] || expandBracedVariables(fallback, onUnset);
  });
}

/** Whether `resolveConfigValue` can be expected to give a value. Runs no command. */
export function configValueIsSet(value: string, env: Environment = process.env): boolean {
  return value !== "" && unsetVariables(value, env).length === 0;
}

/** The variables of a template that have neither a value nor a default. */
export function unsetVariables(value: string, env: Environment = process.env): string[] {
  const unset = new Set<string>();
  const note = (name: string): string => {
    unset.add(name);
    return "";
  };
  if (!isCommand(value)) fillTemplate(value, env, note);
  return [...unset];
}

/** The environment variables that a template may read. */
export function configValueVariables(value: string): string[] {
  return isCommand(value) ? [] : [...new Set(variablesIn(value))];
}

function variablesIn(template: string): string[] {
  return [...template.matchAll(REFERENCE)].flatMap(([, escaped, bare, braced, fallback = ""]) =>
    escaped ? [] : [String(bare ?? braced), ...variablesIn(fallback)],
  );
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
