import type { ThinkingLevel } from "../../../agent/hooks.ts";
import { UsageError } from "../../../base/errors.ts";
import type { AutocompleteItem } from "../../../tui/editor/autocomplete.ts";
import { fuzzyFilter } from "../../../tui/text/fuzzy.ts";
import { theme } from "../../../tui/theme/current.ts";
import type { App } from "../app.ts";
import { pick, saved } from "./shared.ts";

const MEANINGS: Record<ThinkingLevel, string> = {
  off: "Answers at once",
  minimal: "A moment's thought",
  low: "For routine work",
  medium: "For most work",
  high: "For hard problems",
  xhigh: "Longer still",
  max: "All that the model allows",
};

export async function chooseThinking(app: App, name: string): Promise<void> {
  const { session } = app;
  if (!session.supportsThinking()) throw new UsageError("This model does not reason. Choose another with /model.");
  const levels = session.getAvailableThinkingLevels();
  if (name) {
    const level = levels.find((one) => one === name.toLowerCase());
    if (!level) throw new UsageError(`This model has no level "${name}". It has ${levels.join(", ")}.`);
    return useLevel(app, level, false);
  }
  const choice = await pick(app, {
    title: "Thinking level",
    items: (query) => fuzzyFilter(levels, query, String),
    row: (level) => ({
      lead: level === session.thinkingLevel ? theme.fg("success", "✓ ") : "  ",
      label: level,
      detail: MEANINGS[level],
    }),
    start: session.thinkingLevel,
    keys: [{ key: "app.thinking.save", hint: "choose and make the default" }],
  });
  if (choice) await useLevel(app, choice.item, choice.key === "app.thinking.save");
}

export function completeLevel({ session }: App, prefix: string): AutocompleteItem[] {
  const levels = fuzzyFilter(session.getAvailableThinkingLevels(), prefix, String);
  return levels.map((level) => ({ value: level, label: level, description: MEANINGS[level] }));
}

async function useLevel(app: App, level: ThinkingLevel, persist: boolean): Promise<void> {
  app.session.setThinkingLevel(level, { persist });
  if (persist) await saved(app);
  app.notify(`Thinking: ${level}${persist ? ", now the default" : ""}`);
}
