import { expect, test } from "vitest";
import { world } from "../support/cli.ts";
import { openPty } from "../support/pty.ts";

test("a prompt is answered, a command runs, and quitting leaves the conversation printed", async () => {
  const home = await world(["The **answer**"]);
  const pty = await openPty(home, { columns: 160 });
  pty.submit("hello");
  await pty.waitFor("The answer");
  pty.submit("/session");
  await pty.waitFor(".jsonl");
  expect(await pty.exit()).toBe(0);
  expect(pty.scrollback()).toMatch(/Pinion[\s\S]*hello[\s\S]*The answer[\s\S]*pinion --session/);
  expect(pty.scrollback().match(/\/hotkeys/g)).toHaveLength(1);
});
