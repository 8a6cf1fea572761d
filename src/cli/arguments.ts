import { UsageError } from "../base/errors.ts";
import { didYouMean } from "../base/text/suggest.ts";
import type { Worktree } from "../changes/worktree.ts";
import { CONFLICTS, FLAGS, type Flag, type Flags } from "./flags.ts";

export interface Arguments {
  flags: Flags;
  messages: string[];
  /** The paths given as `@path`. */
  files: string[];
  extensionFlags?: Map<string, boolean | string>;
  /** Whether there is a long flag that an extension could have. */
  hasUnknownFlags?: boolean;
  /** The one that `--worktree` has made. */
  worktree?: Worktree;
}

// Text such as "- a list item" or "--- a/file" is a prompt, not a flag.
const LOOKS_LIKE_FLAG = /^--?[a-z][\w-]*(=|$)/i;

/**
 * `node:util`'s parser cannot do this: Pi's short forms have several letters, and a value may start with a dash.
 * Until the extensions' flags are known, a long flag that one may have is passed over, and the rest must be read again.
 */
export function parseArguments(
  argv: readonly string[],
  ofExtensions?: Record<string, Flag>,
  ofSubcommand?: Record<string, Flag>,
): Arguments {
  const own = withoutYielded({ ...FLAGS, ...ofSubcommand }, ofExtensions);
  const table = { ...ofExtensions, ...own };
  const values: Record<string, unknown> = {};
  const extensionFlags = new Map<string, boolean | string>();
  const messages: string[] = [];
  const files: string[] = [];
  const rest = [...argv];
  let hasUnknownFlags = false;
  let flagsEnded = false;

  const takeFlag = (spelling: string, inline: string | undefined): void => {
    const found = findFlag(spelling, table);
    if ((!found || found[1].yields) && !ofExtensions && spelling.startsWith("--")) {
      hasUnknownFlags = true;
      return;
    }
    const [name, flag] = found ?? unknownFlag(spelling, table);
    const read = (): string | true => readValue(name, flag, inline, rest, table);
    if (Object.hasOwn(own, name)) values[name] = withValue(values[name], flag, read());
    else if (!flag.value && (inline === "true" || inline === "false")) extensionFlags.set(name, inline === "true");
    else extensionFlags.set(name, read());
  };

  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === "--" && !flagsEnded) flagsEnded = true;
    else if (/^@./.test(word)) files.push(word.slice(1));
    else if (flagsEnded || !LOOKS_LIKE_FLAG.test(word)) messages.push(word);
    else takeFlag(...splitFlag(word));
  }
  assertNoConflict(values);
  return { flags: values as Flags, messages, files, extensionFlags, hasUnknownFlags };
}

/** Leaves out the flags whose names the extensions have taken. */
export function withoutYielded(
  own: Record<string, Flag>,
  ofExtensions: Record<string, Flag> = {},
): Record<string, Flag> {
  return Object.fromEntries(
    Object.entries(own).filter(([name, { yields }]) => !(yields && Object.hasOwn(ofExtensions, name))),
  );
}

/** The words of a flag with a value: `--name=value`, or `--name` and `value`. What follows `--` is not looked at. */
export function takeFlagWords(argv: string[], name: string): { words: string[]; rest: string[] } {
  const at = argv.findIndex((word) => word === "--" || word === `--${name}` || word.startsWith(`--${name}=`));
  const word = argv[at] ?? "--";
  if (word === "--") return { words: [], rest: argv };
  const count = word.includes("=") ? 1 : 2;
  return { words: argv.slice(at, at + count), rest: argv.toSpliced(at, count) };
}

/** A list grows with each use of its flag. Any other flag keeps its last value. */
function withValue(earlier: unknown, { list }: Flag, value: string | true): unknown {
  if (!list) return value;
  const items = list === "commas" ? splitCommas(String(value)) : [value];
  return Array.isArray(earlier) ? [...earlier, ...items] : items;
}

function assertNoConflict(values: Record<string, unknown>): void {
  for (const [name, others] of Object.entries(CONFLICTS)) {
    const other = name in values && others.find((candidate) => candidate in values);
    if (other) throw new UsageError(`--${name} cannot be used with --${other}.`);
  }
}

function splitFlag(word: string): [spelling: string, inline: string | undefined] {
  const [spelling = "", inline] = word.split(/=(.*)/s);
  return [spelling, inline];
}

function findFlag(spelling: string, table: Record<string, Flag>): [string, Flag] | undefined {
  return Object.entries(table).find(
    ([name, { short }]) => spelling === `--${name}` || (short && spelling === `-${short}`),
  );
}

function unknownFlag(spelling: string, table: Record<string, Flag>): never {
  const hint = didYouMean(
    spelling,
    Object.keys(table).map((name) => `--${name}`),
  );
  throw new UsageError(`Unknown flag ${spelling}.${hint || " Run pinion --help for the list."}`);
}

function readValue(
  name: string,
  flag: Flag,
  inline: string | undefined,
  rest: string[],
  table: Record<string, Flag>,
): string | true {
  if (!flag.value) {
    if (inline !== undefined) throw new UsageError(`--${name} takes no value.`);
    return true;
  }
  const next = rest[0];
  const isMissing = next === undefined || next === "--" || findFlag(splitFlag(next)[0], table) !== undefined;
  const value = inline ?? (isMissing ? undefined : rest.shift());
  if (value === undefined) {
    if (flag.optional) return "";
    throw new UsageError(`--${name} needs a value: --${name} <${flag.value}>.`);
  }
  // An empty path is an unset shell variable, and must not mean the user's real folder.
  if (value === "" && flag.value === "dir") throw new UsageError(`--${name} is empty. Give it a folder.`);
  if (!flag.choices) return value;
  const choice = value.toLowerCase();
  if (flag.choices.includes(choice)) return choice;
  throw new UsageError(
    `--${name} takes ${flag.choices.join(", ")}, not "${value}".${didYouMean(choice, flag.choices)}`,
  );
}

/** A comma in a rule's pattern, as in `edit(*.{js,ts})`, does not split. */
function splitCommas(value: string): string[] {
  return (value.match(/(?:\(.*?\)(?=\s*(?:,|$))|[^,])+/gs) ?? []).map((item) => item.trim()).filter(Boolean);
}
