import { truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { THEME_TOKENS } from "../../src/tui/theme/tokens.ts";
import { world } from "../support/cli.ts";
import { openPty } from "../support/pty.ts";

function colorOfName(pty) {
  const row = pty
    .screen()
    .split("\n")
    .findIndex((line) => line.startsWith(" Pinion"));
  return pty.terminal.buffer.active.getLine(row).getCell(1).getFgColor();
}

test("a light background gives the light theme, and NO_COLOR none", async () => {
  const home = await world();
  const dark = await openPty(home);
  const light = await openPty(home, { args: ["--use-theme", "light"] });
  expect(colorOfName(dark)).not.toBe(colorOfName(light));
  dark.type("\x1b]10;rgb:0000/0000/0000\x07\x1b]11;rgb:ffff/ffff/ffff\x07");
  await dark.waitFor(() => colorOfName(dark) === colorOfName(light));
  expect((await openPty(home, { env: { NO_COLOR: "1" } })).raw()).not.toMatch(/[[;][34]8;[25];/);
});

test("a theme file is used, and an unknown name is reported", async () => {
  const home = await world();
  home.write("red.json", { name: "red", colors: Object.fromEntries(THEME_TOKENS.map((token) => [token, 196])) });
  expect(colorOfName(await openPty(home, { args: ["--theme", "red.json", "--use-theme", "red"] }))).toBe(196);
  await (await openPty(home, { args: ["--use-theme", "drak"] })).waitFor(/Unknown theme "drak".*dark/);
});

test("keybindings.json rebinds a key, and a wrong entry affects nothing else", async () => {
  const home = await world();
  home.agentFile("keybindings.json", '\uFEFF{ // mine\r\n"app.exit": "ctrl+q", "app.exti": "f2", "app.clear": 3 }');
  const pty = await openPty(home, { columns: 200 });
  await pty.waitFor(/"app.exti" is not an action.*app.exit[\s\S]*3 is not a key/);
  pty.press("ctrl+d", "still here");
  await pty.waitFor("still here");
  pty.press("ctrl+c", "ctrl+q");
  expect(await pty.exited).toBe(0);
});

test("a theme file past its limit is refused unread", async () => {
  const home = await world();
  truncateSync(home.write("huge.json", ""), 20 * 2 ** 30);
  const pty = await openPty(home, { args: ["--theme", "huge.json", "--use-theme", "huge"], columns: 300 });
  await pty.waitFor(/at most 1 MB/);
});
