import { messageOf } from "../../../base/errors.ts";
import { fuzzyFilter } from "../../../tui/text/fuzzy.ts";
import type { App } from "../app.ts";
import { type SettingRow, settingRows } from "./settings-table.ts";
import { pick, saved } from "./shared.ts";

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
