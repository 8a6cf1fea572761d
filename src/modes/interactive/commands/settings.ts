import { messageOf } from "../../../base/errors.ts";
import { fuzzyFilter } from "../../../tui/text/fuzzy.ts";
import { getAvailableThemes } from "../../../tui/theme/current.ts";
import type { App } from "../app.ts";
import { pick, saved } from "./picker.ts";

interface SettingRow {
  label: string;
  about: string;
  shown(): string;
  /** Saves the next or the previous value. False when the project's settings overrule it. */
  step(by: number): boolean;
}

const SWITCH = [true, false];
const QUEUE_MODES = ["one-at-a-time", "all"] as const;

function row<const Value>(
  label: string,
  about: string,
  values: readonly Value[],
  get: () => Value,
  set: (value: Value) => void,
): SettingRow {
  const shown = (): string => {
    const value = get();
    if (typeof value !== "boolean") return String(value);
    return value ? "on" : "off";
  };
  const step = (by: number): boolean => {
    const next = values.at((values.indexOf(get()) + by) % values.length) ?? get();
    set(next);
    return get() === next;
  };
  return { label, about, shown, step };
}

/** The settings that are a choice among a few values. The rest are changed in settings.json. */
function settingRows({ session }: App): SettingRow[] {
  const settings = session.settingsManager;
  return [
    row(
      "Theme",
      '"system" follows the terminal\'s background.',
      ["system", ...getAvailableThemes()],
      () => settings.current.theme ?? "system",
      (name) => settings.setTheme(name),
    ),
    row(
      "Fold thinking",
      "Shows one line in place of the model's reasoning.",
      SWITCH,
      () => settings.current.hideThinkingBlock,
      (on) => settings.setHideThinkingBlock(on),
    ),
    row(
      "Automatic compaction",
      "Summarises older messages when the context is nearly full.",
      SWITCH,
      () => settings.current.compaction.enabled,
      (on) => {
        settings.setCompactionEnabled(on);
        session.setAutoCompactionEnabled(settings.current.compaction.enabled);
      },
    ),
    row(
      "Automatic retry",
      "Asks again after a failure that may pass.",
      SWITCH,
      () => settings.current.retry.enabled,
      (on) => {
        settings.setRetryEnabled(on);
        session.setAutoRetryEnabled(settings.current.retry.enabled);
      },
    ),
    row(
      "Steering",
      "How many queued steering messages the model gets in a turn.",
      QUEUE_MODES,
      () => settings.current.steeringMode,
      (mode) => {
        settings.setSteeringMode(mode);
        session.setSteeringMode(settings.current.steeringMode);
      },
    ),
    row(
      "Follow-ups",
      "How many queued follow-ups the model gets when it has finished.",
      QUEUE_MODES,
      () => settings.current.followUpMode,
      (mode) => {
        settings.setFollowUpMode(mode);
        session.setFollowUpMode(settings.current.followUpMode);
      },
    ),
    row(
      "Block images",
      "Sends no image to any model.",
      SWITCH,
      () => settings.current.images.blockImages,
      (on) => settings.setBlockImages(on),
    ),
    row(
      "Skill commands",
      "Lists each skill in the / menu.",
      SWITCH,
      () => settings.current.enableSkillCommands,
      (on) => settings.setEnableSkillCommands(on),
    ),
    row(
      "Double Esc",
      "What Esc, pressed twice in an empty editor, opens.",
      ["tree", "fork", "none"],
      () => settings.current.doubleEscapeAction,
      (action) => settings.setDoubleEscapeAction(action),
    ),
    row(
      "Tree filter",
      "The entries that /tree shows at first.",
      ["default", "no-tools", "user-only", "labeled-only", "all"],
      () => settings.current.treeFilterMode,
      (mode) => settings.setTreeFilterMode(mode),
    ),
    row<number>(
      "Editor padding",
      "Empty columns at each side of the editor.",
      [0, 1, 2, 3],
      () => settings.current.editorPaddingX,
      (columns) => settings.setEditorPaddingX(columns),
    ),
    row<number>(
      "Completion rows",
      "The height of the completion menu.",
      [3, 5, 7, 10, 15],
      () => settings.current.autocompleteMaxVisible,
      (rows) => settings.setAutocompleteMaxVisible(rows),
    ),
    row(
      "Quiet start",
      "Leaves out the greeting.",
      [false, true, "header"],
      () => settings.current.quietStartup,
      (quiet) => settings.setQuietStartup(quiet),
    ),
  ];
}

export async function changeSettings(app: App): Promise<void> {
  const rows = settingRows(app);
  const change = (row: SettingRow | undefined, step: number): void => {
    if (!row) return;
    const holds = row.step(step);
    app.reconfigure();
    if (!holds) app.notify(`This project's own settings decide "${row.label}" here.`, "warning");
    saved(app).catch((thrown) => app.notify(messageOf(thrown), "error"));
  };
  await pick<SettingRow>(app, {
    title: "Settings",
    items: (query) => fuzzyFilter(rows, query, ({ label }) => label),
    row: ({ label, shown }) => ({ label, detail: shown() }),
    about: ({ about }) => about,
    keys: [
      { key: "tui.select.confirm", hint: "change", run: (row) => change(row, 1) },
      { key: "tui.editor.cursorRight", notWhileSearching: true, run: (row) => change(row, 1) },
      { key: "tui.editor.cursorLeft", notWhileSearching: true, run: (row) => change(row, -1) },
    ],
  });
}
