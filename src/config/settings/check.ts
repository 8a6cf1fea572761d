import { distance } from "fastest-levenshtein";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { type Fields, isRecord } from "../../base/json/json.ts";
import { clipped } from "../../base/text/format.ts";
import { mergeSettings } from "./merge.ts";
import { type Group, isRule, SETTINGS, type Settings, type SettingsScope } from "./table.ts";

const FORMER_NAMES = ["queueMode", "websockets"];

export interface CheckedSettings {
  /** What was written, without the values that cannot be used. Unknown keys stay. */
  settings: Settings;
  diagnostics: Diagnostic[];
}

export function checkSettings(written: Fields, source: string, scope: SettingsScope): CheckedSettings {
  const diagnostics: Diagnostic[] = [];
  const lacking = new Set<string>();
  const report = (type: Diagnostic["type"], problem: string): void => {
    diagnostics.push({ type, message: `${source}: ${problem}` });
  };

  function checkGroup(fields: Fields, group: Group, prefix: string): Fields {
    const usable = Object.entries(fields).flatMap(([key, value]): [string, unknown][] => {
      const entry = Object.hasOwn(group, key) ? group[key] : undefined;
      if (entry) {
        const checked = checkValue(prefix + key, value, entry);
        return checked === undefined ? [] : [[key, checked]];
      }
      const hint = spellingHint(key, group, prefix);
      if (hint) report("warning", `${JSON.stringify(prefix + key)} is not a setting, so it has no effect. ${hint}`);
      return [[key, value]];
    });
    return Object.fromEntries(usable);
  }

  /** Undefined when the value cannot be used. */
  function checkValue(name: string, value: unknown, entry: Group[string]): unknown {
    if (value === null || value === undefined) return undefined;
    if (!isRule(entry)) {
      if (isRecord(value)) return checkGroup(value, entry, `${name}.`);
      report("error", `"${name}" must be an object with any of ${Object.keys(entry).join(", ")}, not ${show(value)}.`);
    } else if (entry.globalOnly && scope === "project") {
      report("warning", `"${name}" has no effect in a project. Move it to settings.json in the agent folder.`);
    } else if (!entry.accepts(value)) {
      report("error", `"${name}" must be ${entry.expected}, not ${show(value)}.`);
    } else {
      const feature = entry.lacking?.(value);
      if (feature) lacking.add(feature);
      return value;
    }
    return undefined;
  }

  // The keys of extensions may be any number, so they are set aside and not copied at each step.
  const settings: Fields = Object.create(null);
  const own: Fields = {};
  for (const key of Object.keys(written)) {
    const isOwn = FORMER_NAMES.includes(key) || resemblesSetting(key, SETTINGS);
    if (written[key] !== undefined) (isOwn ? own : settings)[key] = written[key];
  }
  const respelt = respell(own, SETTINGS, (problem) => report("warning", problem));
  Object.assign(settings, checkGroup(withPresentNames(respelt), SETTINGS, ""));
  if (lacking.size > 0) report("warning", `Pinion does not have ${[...lacking].sort().join(", ")}. The rest is used.`);
  return { settings, diagnostics };
}

/** Pi still reads the spellings of its earlier releases, so files in use hold them. */
function withPresentNames({ queueMode, websockets, ...rest }: Fields): Fields {
  const { skills, retry } = rest;
  const implied: Fields = { steeringMode: queueMode, transport: websockets === true ? "websocket" : undefined };
  if (isRecord(skills)) {
    implied.enableSkillCommands = skills.enableSkillCommands;
    rest.skills = skills.customDirectories;
  }
  if (isRecord(retry) && retry.maxDelayMs !== undefined) {
    implied.retry = { provider: { maxRetryDelayMs: retry.maxDelayMs } };
  }
  return mergeSettings(implied, rest);
}

function show(value: unknown): string {
  const json = typeof value === "number" ? String(value) : (JSON.stringify(value) ?? typeof value);
  return clipped(json, 60);
}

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
function resemblesSetting(key: string, group: Group): boolean {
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
function spellingHint(key: string, group: Group, prefix: string): string | undefined {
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
