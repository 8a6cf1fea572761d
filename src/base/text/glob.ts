// Globs as people and models write them, for files whatever their names hold.
import { lazyModule } from "../lazy-module.ts";

export const matchers = lazyModule<typeof import("../../lazy/matchers.ts")>("lazy/matchers");

export type Matcher = (path: string) => boolean;

const BRACKET = /(?<!\\)[[\]]/g;
/** picomatch would take them for a group, but folders have such names: `app/(auth)`. `(a|b)` stays a choice. */
const PLAIN_PARENTHESES = /(?<![@!+*?\\])\(([^()|]*)\)/g;
/** `*.{ts}`, whose braces picomatch would take for part of the name. */
const ONE_EXTENSION = /(?<=\*\.)\{(\w+)\}/g;

/** Brackets are a set of characters, and also themselves, since folders have such names: `app/[...slug]`. */
export function compileGlob(glob: string, { ignoreCase = false } = {}): Matcher {
  const plain = glob.replace(ONE_EXTENSION, "$1");
  const readings = [...new Set([plain, plain.replace(BRACKET, "\\$&")])];
  const patterns = readings.map((reading) => reading.replace(PLAIN_PARENTHESES, "[(]$1[)]"));
  const matches = matchers().picomatch(patterns, {
    dot: true,
    // Without "s", no wildcard would match a line break in a name.
    flags: ignoreCase ? "si" : "s",
    nonegate: true,
    // Without it, `[!a]` means "! or a".
    posix: true,
  });
  return (path) => matches(path);
}
