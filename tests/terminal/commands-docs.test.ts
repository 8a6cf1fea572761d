import { expect, test } from "vitest";
import { COMMANDS } from "../../src/modes/interactive/commands/index.ts";
import { keysIn, MAIN_KEY_GROUPS } from "../../src/modes/interactive/commands/reports.ts";
import { KEYBINDINGS } from "../../src/tui/keys/default-bindings.ts";
import { expectGenerated, table } from "../support/generated.ts";

const GROUPS = {
  ...MAIN_KEY_GROUPS,
  "In any list": /^tui\.select/,
  "In `/model`, `/thinking` and `/scoped-models`": /^app\.(models|thinking\.save)/,
  "In `/resume`": /^app\.session\.(toggle|rename|delete)/,
  "In `/tree`": /^app\.tree/,
};

test("the manual lists every command", async () => {
  const rows = COMMANDS.map(({ name, argumentHint = "", description }) => [
    `\`${`/${name} ${argumentHint}`.trim()}\``,
    description,
  ]);
  await expectGenerated("docs/terminal.md", "commands", table(["command", "effect"], rows));
});

test("the manual lists every key once", async () => {
  const listed = Object.values(GROUPS).flatMap(keysIn);
  // Only extensions' components act on "tui.input.copy".
  expect([...listed, "tui.input.copy"].sort()).toEqual(Object.keys(KEYBINDINGS).sort());

  const sections = Object.entries(GROUPS).map(([title, group]) => {
    const rows = keysIn(group).map((action) => {
      const { defaultKeys, description = "" } = KEYBINDINGS[action as keyof typeof KEYBINDINGS];
      const keys = [defaultKeys].flat().map((key) => `\`${key}\``);
      return [keys.join(", ") || "none", description, `\`${action}\``];
    });
    return `### ${title}\n\n${table(["keys", "effect", "action"], rows)}`;
  });
  await expectGenerated("docs/terminal.md", "keys", sections.join("\n\n"));
});
