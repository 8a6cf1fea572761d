import { expect, test } from "vitest";
import { toolCall } from "../support/chat-server.ts";
import { BIN, world } from "../support/cli.ts";
import { openPty } from "../support/pty.ts";

const items = Array.from({ length: 60 }, (_, at) => `item ${at} ends`);
const LONG = items.map((item) => `- ${item}`).join("\n");
const itemsIn = (pty) => pty.scrollback().match(/item \d+ ends/g);
const earlier = Array.from({ length: 40 }, (_, at) => `earlier ${at + 1}`).join("\n");

async function afterOtherWork(replies, extension = "export default () => {};") {
  const home = await world(replies);
  home.agentFile("extensions/it.ts", extension);
  const script = `seq -f 'earlier %g' 40; node "${BIN}"`;
  const pty = await openPty(home, { command: ["bash", "-c", script] });
  pty.submit("go");
  return pty;
}

test("folding a short conversation redraws it in place", async () => {
  const pty = await afterOtherWork([{ thinking: "Pondering", text: "Done" }]);
  await pty.waitFor("Done");
  pty.press("ctrl+t");
  await pty.waitFor("Thinking…");
  expect(pty.scrollback()).toContain(`${earlier}\n`);
  expect(pty.scrollback().match(/Pinion|Pondering|Done/g)).toEqual(["Pinion", "Done"]);
});

test("unfolding, a new width and a new session keep what the terminal held before", async () => {
  const pty = await afterOtherWork([toolCall("bash", { command: "seq -f 'row %g.' 50" }), LONG]);
  await pty.waitFor("item 59");
  pty.press("ctrl+o");
  await pty.waitFor(/row 1\.[\s\S]*item 59/);
  await pty.resize(50);
  await pty.waitFor(/^─{50}\n\n─{50}$/m);
  pty.submit("/new");
  await pty.waitFor(() => /^\s*Pinion/.test(pty.screen()));
  expect(pty.screen()).not.toContain("item");
  expect(pty.scrollback()).toContain(earlier);
});

test("a new theme, /reload and a new height print no line twice, and lose none", async () => {
  const pty = await afterOtherWork([LONG]);
  await pty.waitFor("item 59");
  await pty.waitForGone("Working");
  const before = pty.raw().length;
  pty.type("\x1b]10;rgb:0000/0000/0000\x07\x1b]11;rgb:ffff/ffff/ffff\x07");
  await pty.waitFor(() => pty.raw().includes("item 59", before));
  pty.submit("/reload");
  await pty.waitFor("Reloaded");
  for (const rows of [14, 30]) {
    const seen = pty.raw().length;
    await pty.resize(80, rows);
    await pty.waitFor(() => pty.raw().includes("wren-1", seen));
  }
  pty.type("typed");
  await pty.waitFor("typed");
  expect(itemsIn(pty)).toEqual(items);
  expect(pty.scrollback()).toContain(earlier);
});

test("the conversation comes back down when a tall list closes", async () => {
  const pty = await afterOtherWork([LONG]);
  await pty.waitFor("item 59");
  await pty.waitForGone("Working");
  // Two fewer than the screen has, if the spinner was drawn under the whole answer.
  const rows = pty.screen().split("\n").length;
  expect([22, 24]).toContain(rows);
  pty.submit("/settings");
  await pty.waitFor("Type to search");
  pty.press("escape");
  await pty.waitForGone("Type to search");
  expect(pty.screen().split("\n")).toHaveLength(rows);
  expect(itemsIn(pty)).toEqual(items);
});

test("a card that grows after it was printed costs no second copy of the conversation", async () => {
  const extension = `export default (pi) => {
    let redraw, rows = ["drafted"];
    pi.registerCommand("grow", { handler: () => { rows = ["one", "two", "three"]; redraw(); } });
    pi.registerTool({ name: "late", label: "", description: "", parameters: { type: "object" },
      execute: async () => ({ content: [] }),
      renderResult: (_, __, ___, { invalidate }) => ((redraw = invalidate), { render: () => rows, invalidate() {} }) });
  };`;
  const pty = await afterOtherWork([{ text: LONG, ...toolCall("late") }, "Done"], extension);
  await pty.waitFor("Done");
  pty.submit("/grow");
  await pty.waitFor(/three[\s\S]*Done/);
  expect(itemsIn(pty)).toEqual(items);
});
