// Matches one command's words against the pattern of a `bash(…)` rule.
import { homedir } from "node:os";
import { basename, dirname } from "node:path/posix";
import { matchesWildcard } from "../../base/text/wildcard.ts";

/** Stands, in a word, for text that is known only when the line runs. No real argument can hold this character. */
export const UNKNOWN = "\0";

const SYSTEM_FOLDERS = ["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"];
const GIT_OPTIONS_WITH_VALUE = ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];

/** For an allow rule. `./bin/git` may be any program, so only a system folder is dropped from the name. */
export function covers(pattern: string, [name = "", ...args]: string[]): boolean {
  if (name.includes(UNKNOWN)) return false;
  const names = SYSTEM_FOLDERS.includes(dirname(name)) ? [name, basename(name)] : [name];
  return names.some((each) => variantsOf(pattern).some((one) => matchesWildcard([each, ...args].join(" "), one)));
}

/** For a deny or ask rule. `maybe` where it depends on text that is not known yet. */
export function catches(pattern: string, [name = "", ...args]: string[]): "yes" | "maybe" | "no" {
  const program = basename(name);
  const spellings = [
    [name, ...args],
    [program, ...args],
    [program, ...(program === "git" ? withoutGitOptions(args) : args)],
  ].map((words) => words.join(" ").replace(/\s+/g, " "));
  // Other agents write a prefix as `git push:*`, which must not silently guard nothing.
  const patterns = [pattern, pattern.replace(/:\*$/, " *")].flatMap(variantsOf);
  const some = (test: (text: string, pattern: string) => boolean): boolean =>
    spellings.some((text) => patterns.some((one) => test(text, one)));
  if (some(matchesWildcard)) return "yes";
  return name.includes(UNKNOWN) || some(mayMatch) ? "maybe" : "no";
}

/** `rm *` also means `rm` alone. */
function variantsOf(pattern: string): string[] {
  const spaced = pattern.replace(/\s+/g, " ").replace(/(?<=^| )~(?=[/ *]|$)/g, homedir);
  return spaced.endsWith(" *") ? [spaced, spaced.slice(0, -2)] : [spaced];
}

/** Whether some value of the unknown parts makes the text match. Such a part may be any number of words, or none. */
function mayMatch(text: string, pattern: string): boolean {
  const known = text.split(UNKNOWN);
  if (known.length === 1) return false;
  const [head = "", tail = ""] = [known[0], known.at(-1)?.trim()];
  const fixed = pattern.split("*");
  if (fixed.length === 1) return `${pattern} `.startsWith(head) && pattern.endsWith(tail);
  const [start = "", end = ""] = [fixed[0], fixed.at(-1)];
  return (head.startsWith(start) || start.startsWith(head)) && (tail.endsWith(end) || end.endsWith(tail));
}

function withoutGitOptions(args: string[]): string[] {
  let at = 0;
  while (args[at]?.startsWith("-")) at += GIT_OPTIONS_WITH_VALUE.includes(args[at] ?? "") ? 2 : 1;
  return args.slice(at);
}
