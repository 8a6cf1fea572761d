import { basename, dirname, relative } from "node:path";
import { compileGlob } from "../base/text/glob.ts";
import { expandHome, resolvePath, withSlashes } from "../config/paths.ts";

/** Whether an entry of a list adjusts the selection, and does not name something to load. */
export function isAdjustment(entry: string): boolean {
  return /^[!+-]/.test(entry);
}

export function isGlob(entry: string): boolean {
  return /[*?{[]/.test(entry);
}

export function isSkillFile(path: string): boolean {
  return basename(path).toLowerCase() === "skill.md";
}

/**
 * Whether the entries include a file, or undefined when none mentions it. `-path` outranks `+path`, which outranks
 * `!glob`, which outranks a plain glob.
 */
export function isIncluded(path: string, entries: string[], base: string): boolean | undefined {
  // A skill, or an extension with a folder of its own, is also known by that folder.
  const places = isSkillFile(path) || /^index\.\w+$/.test(basename(path)) ? [path, dirname(path)] : [path];
  const marked = (mark: string): string[] => entries.flatMap((entry) => (entry[0] === mark ? entry.slice(1) : []));
  const isExact = (entry: string): boolean => entry === path || places.includes(resolvePath(entry, base));
  const fits = (entry: string): boolean => {
    if (isExact(entry)) return true;
    const names = places.flatMap((place) => [basename(place), relative(base, place), place]);
    return isGlob(entry) ? names.some(matcherOf(entry)) : names.map(withSlashes).includes(withSlashes(entry));
  };
  if (marked("-").some(isExact)) return false;
  if (marked("+").some(isExact)) return true;
  if (marked("!").some(fits)) return false;
  return entries.some((entry) => !isAdjustment(entry) && fits(entry)) || undefined;
}

function matcherOf(glob: string): (name: string) => boolean {
  const matches = compileGlob(withSlashes(expandHome(glob)));
  return (name) => matches(withSlashes(name));
}
