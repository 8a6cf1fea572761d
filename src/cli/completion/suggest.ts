import { fullName } from "../../models/model-name.ts";
import { ModelRuntime } from "../../models/model-runtime.ts";
import { takeFlagWords } from "../arguments.ts";
import { FLAGS, type Flag } from "../flags.ts";
import type { Subcommand } from "../subcommands/subcommand.ts";

type Word = [text: string, doc: string];

/** Paths are left to the shell, which knows its own quoting. `kept` is what stands before the path, such as `@`. */
export type Suggestions = { kind: "words"; words: Word[] } | { kind: "files" | "folders"; kept: string };

/** What `typed` may become, after the arguments `before` it. */
export async function suggest(
  subcommands: Record<string, Subcommand>,
  before: string[],
  typed: string,
): Promise<Suggestions> {
  const line = withoutFolderFlags(before);
  const [name = "", verb] = line;
  const subcommand = Object.hasOwn(subcommands, name) ? subcommands[name] : undefined;
  const flags = subcommand
    ? { ...flagsNamed("agent-dir", "cwd", "help"), ...(await subcommand.load()).flagsOf(verb) }
    : FLAGS;
  const flagOf = (spelling?: string): [string, Flag] | undefined =>
    Object.entries(flags).find(
      ([long, { short, value }]) => value && (spelling === `--${long}` || (short && spelling === `-${short}`)),
    );

  if (before.includes("--")) return { kind: "files", kept: typed.startsWith("@") ? "@" : "" };
  const awaited = flagOf(before.at(-1));
  if (awaited) return valuesOf(...awaited, "", typed);
  const [, spelling] = /^(--[\w-]+)=/.exec(typed) ?? [];
  const joined = flagOf(spelling);
  if (joined) return valuesOf(...joined, `${spelling}=`, typed);
  if (typed.startsWith("-")) return matching(typed, Object.entries(flags).flatMap(spellingsOf));

  if (subcommand) return argumentsOf(subcommand.usage, verb, typed);
  if (typed.startsWith("@")) return { kind: "files", kept: "@" };
  const names = Object.entries(subcommands).map(([name, { usage }]): Word => [name, summaryOf(usage)]);
  return matching(typed, line.length === 0 ? names : []);
}

/** The words that follow a subcommand's name, such as `login`, with what each does. */
export function verbsOf(usage: Record<string, string>): Word[] {
  const forms = Object.entries(usage).flatMap(([form, doc]): Word[] => {
    const verb = /^[a-z][\w-]*/.exec(form)?.[0];
    return verb ? [[verb, doc]] : [];
  });
  return forms.filter(([verb], at) => forms.findIndex(([other]) => other === verb) === at);
}

function summaryOf(usage: Record<string, string>): string {
  const verbs = verbsOf(usage).map(([verb]) => verb);
  return verbs.join(", ") || (Object.values(usage)[0] ?? "");
}

async function argumentsOf(
  usage: Record<string, string>,
  verb: string | undefined,
  typed: string,
): Promise<Suggestions> {
  const verbs = verbsOf(usage);
  if (verbs.length > 0 && verb === undefined) return matching(typed, verbs);
  const form = Object.keys(usage).find((form) => verbs.length === 0 || form.startsWith(`${verb} `)) ?? "";
  const value = /<(\w+)>/.exec(form)?.[1] ?? "";
  return valuesOf(value, { value, doc: "" }, "", typed);
}

async function valuesOf(
  name: string,
  { value = "", choices }: Flag,
  kept: string,
  typed: string,
): Promise<Suggestions> {
  if (value === "dir") return { kind: "folders", kept };
  if (/file|path|source/.test(value)) return { kind: "files", kept };
  const values = choices ?? (await knownNames(name));
  return matching(
    typed,
    values.map((value) => [kept + value, ""]),
  );
}

async function knownNames(kind: string): Promise<string[]> {
  if (kind !== "model" && kind !== "provider") return [];
  const runtime = await ModelRuntime.create();
  return kind === "provider"
    ? runtime.getProviders().map(({ id }) => id)
    : ["local", ...runtime.getAvailableSnapshot().map(fullName)];
}

function spellingsOf([name, { short, doc }]: [string, Flag]): Word[] {
  return [`--${name}`, ...(short ? [`-${short}`] : [])].map((spelling) => [spelling, doc]);
}

function matching(typed: string, words: Word[]): Suggestions {
  return { kind: "words", words: words.filter(([text]) => text.startsWith(typed)) };
}

function flagsNamed(...names: string[]): Record<string, Flag> {
  return Object.fromEntries(Object.entries(FLAGS).filter(([name]) => names.includes(name)));
}

/** These two flags may stand before a subcommand's name. */
function withoutFolderFlags(words: string[]): string[] {
  return takeFlagWords(takeFlagWords(words, "agent-dir").rest, "cwd").rest;
}
