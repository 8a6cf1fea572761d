import type { Diagnostic } from "../../base/diagnostic.ts";
import { isRecord } from "../../base/json/json.ts";
import { clipped } from "../../base/text/format.ts";
import { mergeSettings } from "./merge.ts";
import { type Group, isRule } from "./rules.ts";
import { resemblesSetting, respell, spellingHint } from "./spelling.ts";
import { SETTINGS, type Settings, type SettingsScope } from "./table.ts";

type Fields = Record<string, unknown>;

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
