import { distance } from "fastest-levenshtein";
import { isRecord } from "../../base/json/json.ts";
import { mergeSettings } from "./merge.ts";
import { type Group, isRule } from "./rules.ts";

type Fields = Record<string, unknown>;

const NAMES = new WeakMap<Group, Map<string, string>>();

/**
 * Reads `default_model` or `"images.blockImages"` as the setting that it can only mean. Left without effect, such a key
 * could send data where the user said that it must not go. A key that is spelt right wins.
 */
export function respell(fields: Fields, group: Group, warn: (problem: string) => void, prefix = ""): Fields {
  let meant: Fields = {};
  const rest = Object.entries(fields).flatMap(([key, value]): [string, unknown][] => {
    const entry = Object.hasOwn(group, key) ? group[key] : undefined;
    if (entry)
      return [[key, !isRule(entry) && isRecord(value) ? respell(value, entry, warn, `${prefix}${key}.`) : value]];
    const path = pathOf(key.split("."), group, value);
    if (!path) return [[key, value]];
    const fix = `"${path.join('": { "')}": …${" }".repeat(path.length - 1)}`;
    warn(`${JSON.stringify(prefix + key)} is understood, but not by Pi. Write it as ${fix}.`);
    const nested = path.reduceRight((inner, name) => ({ [name]: inner }), value) as Fields;
    meant = mergeSettings(meant, respell(nested, group, warn, prefix));
    return [];
  });
  return mergeSettings(meant, Object.fromEntries(rest));
}

/** False for a key that is neither one of the group's, in any spelling, nor like one. */
export function resemblesSetting(key: string, group: Group): boolean {
  const [outer = ""] = key.split(".");
  return namesIn(group).has(plainForm(outer)) || spellingHint(key, group, "") !== undefined;
}

/** The value must fit too, since the key may be an extension's own. */
function pathOf([first = "", ...inner]: string[], group: Group, value: unknown): string[] | undefined {
  const name = namesIn(group).get(plainForm(first));
  const entry = name && group[name];
  if (!entry) return undefined;
  const fits = isRule(entry) ? entry.accepts(value) : isRecord(value);
  if (inner.length === 0) return fits ? [name] : undefined;
  const below = isRule(entry) ? undefined : pathOf(inner, entry, value);
  return below && [name, ...below];
}

/** Extensions keep their own keys here, so only a key that is very like a real one is worth a warning. */
export function spellingHint(key: string, group: Group, prefix: string): string | undefined {
  const [outer = "", inner] = key.split(".");
  if (inner && Object.hasOwn(group, outer)) return `Nest it: "${outer}": { "${inner}": … }.`;
  const plain = plainForm(key);
  const allowed = maxTypos(plain);
  let nearest = { name: "", edits: allowed + 1 };
  namesIn(group).forEach((name, known) => {
    const edits = Math.abs(known.length - plain.length) <= allowed ? distance(plain, known) : Infinity;
    if (edits < nearest.edits) nearest = { name, edits };
  });
  return nearest.name ? `Did you mean "${prefix}${nearest.name}"?` : undefined;
}

/** A group's names, by their plain forms. */
function namesIn(group: Group): Map<string, string> {
  const names = NAMES.get(group) ?? new Map(Object.keys(group).map((name) => [name.toLowerCase(), name]));
  NAMES.set(group, names);
  return names;
}

function maxTypos({ length }: string): number {
  if (length < 5) return 0;
  return length < 8 ? 1 : 2;
}

function plainForm(key: string): string {
  return key.toLowerCase().replace(/[\s_-]/g, "");
}
