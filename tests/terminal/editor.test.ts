import { expect, test } from "vitest";
import { world } from "../support/cli.ts";
import { openPty } from "../support/pty.ts";
import { PIXEL } from "../support/samples.ts";

test("the real cursor is at the insertion point, after wide characters too", async () => {
  const pty = await openPty(await world());
  pty.type("one");
  pty.press("shift+enter", "日本語", "left");
  const { active } = pty.terminal.buffer;
  await pty.waitFor(
    () => active.getLine(active.cursorY).translateToString().includes("日本語") && active.cursorX === 4,
  );
  expect(pty.screen()).toContain("one\n日本語");
});

test("Up recalls the prompts of a continued session", async () => {
  const home = await world(["Answer one"]);
  await home.run("-p", "an old prompt");
  const pty = await openPty(home, { args: ["-c"] });
  await pty.waitFor("Answer one");
  pty.press("up");
  await pty.waitFor(/─\nan old prompt\n─/);
});

test("commands, @files and paths are completed", async () => {
  const home = await world();
  home.write("src/deep/kestrel.ts", "");
  const pty = await openPty(home);
  pty.type("/hotk");
  await pty.waitFor("Show the keys");
  pty.press("ctrl+u", "@kest");
  await pty.waitFor("kestrel.ts");
  pty.press("tab");
  await pty.waitFor("@src/deep/kestrel.ts");
  pty.press("sr", "tab");
  await pty.waitFor("kestrel.ts src/");
});

test("a 1 MB paste is folded, and sent whole as one prompt", async () => {
  const home = await world(["Got it"], { contextWindow: 2_000_000 });
  const pty = await openPty(home);
  const text = `${"a line of the log\n".repeat(60_000)}end`;
  pty.paste(text);
  await pty.waitFor(/\[paste/i);
  pty.press("enter");
  await pty.waitFor("Got it");
  expect(home.requests).toHaveLength(1);
  expect(home.requests[0].text.includes(JSON.stringify(text))).toBe(true);
});

test.for([
  { command: "sed -i.bak s/cat/dog/", shows: /─\nthe dog\n─/ },
  { command: "false", shows: /ended with code 1[\s\S]*─\nthe cat\n─/ },
])("the external editor $command", async ({ command, shows }) => {
  const pty = await openPty(await world(), { env: { EDITOR: command } });
  pty.press("the cat", "ctrl+g");
  await pty.waitFor(shows);
  expect(await pty.exit()).toBe(0);
});

test.for(["@shot.png", "'my shot.png'", "my\\ shot.png,"])("the image %s goes with the prompt", async (path) => {
  const home = await world(["A dot"]);
  for (const name of ["shot.png", "my shot.png"]) home.write(name, Buffer.from(PIXEL, "base64"));
  const pty = await openPty(home);
  pty.paste(`compare ${path} with missing.png`);
  pty.press("enter");
  await pty.waitFor("A dot");
  expect(home.requests[0].text.match(/data:image\/png/g)).toHaveLength(1);
});

test("the real cursor shows at the insertion point", async () => {
  const pty = await openPty(await world());
  pty.press("漢字x", "left");
  await pty.waitFor(() => pty.screen().includes("漢字x") && pty.terminal.buffer.active.cursorX === 4);
  await pty.waitFor(() => pty.raw().lastIndexOf("[?25h") > pty.raw().lastIndexOf("[?25l"));
});

test("a key typed after /login is neither shown nor recalled", async () => {
  const pty = await openPty(await world());
  pty.submit("/login openai sk-hush");
  await pty.waitFor("not a provider");
  pty.press("up");
  await pty.waitFor(/^\/login$/m);
  expect(pty.scrollback()).not.toContain("sk-hush");
});
