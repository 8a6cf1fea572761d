import { expect, test } from "vitest";
import { formatReadLineRange } from "../../src/index.ts";
import { type ChatReply, toolCall } from "../support/chat-server.ts";
import { world } from "../support/cli.ts";
import { openPty } from "../support/pty.ts";

/** Runs one prompt with an extension, in whose body `line(text)` makes a component and `tool(name, more)` a tool. */
async function runWith(body: string, replies: ChatReply[]) {
  const home = await world([...replies, "Finished."]);
  home.agentFile(
    "extensions/drawing.ts",
    `export default (pi) => {
      const line = (text) => ({ render: () => [text], invalidate() {} });
      const says = (text) => async () => ({ content: [{ type: "text", text }], details: { text } });
      const tool = (name, more) =>
        pi.registerTool({ name, label: name, description: name, parameters: { type: "object" }, execute: says("raw output"), ...more });
      ${body}
    };`,
  );
  const pty = await openPty(home);
  pty.submit("Go");
  await pty.waitFor("Finished.");
  return pty;
}

test("a tool's renderers share state, follow the folding, and get no control codes", async () => {
  const pty = await runWith(
    `tool("count", {
      execute: says("sheep\\x1b[5m"),
      renderCall: (args, theme, { state }) => ((state.n = args.n), line("counting")),
      renderResult: ({ details }, { expanded }, theme, { state }) => line(state.n + " " + details.text + (expanded ? " in full" : "")),
    });
    tool("bare", { renderShell: "self", renderCall: () => line("no frame"), renderResult: () => line("at all") });`,
    [toolCall("count", { n: 3 }), toolCall("bare")],
  );
  expect(pty.scrollback()).toMatch(/✓ counting.*\n {3}3 sheep\n\nno frame\nat all/);
  expect(pty.raw()).not.toContain("\x1b[5m");
  pty.press("ctrl+o");
  await pty.waitFor("3 sheep in full");
});

test("a renderer that is left out, throws or cannot draw gets the default renderer", async () => {
  const pty = await runWith(
    `tool("read", { renderResult: () => line("my result") });
    tool("broken", { renderCall() { throw new Error("no"); }, renderResult: () => ({ render() { throw new Error("no"); } }) });`,
    [toolCall("read", { path: "a.txt", offset: 2 }), toolCall("broken", { n: 1 })],
  );
  expect(pty.scrollback()).toMatch(/✓ read a\.txt:2.*my result.*✓ broken n: 1.*raw output/s);
});

test("a resolver can wrap the built-in renderer", async () => {
  const pty = await runWith(
    `pi.registerToolRenderer((name, next) => ({ ...next(), renderCall: (...all) => line("wrapped " + next().renderCall(...all).render(40)) }));`,
    [toolCall("bash", { command: "echo $((40+2))" })],
  );
  expect(pty.scrollback()).toMatch(/✓ wrapped \$ echo.*42/s);
});

test("messages and entries are drawn by their renderers, and Markdown is transformed", async () => {
  const pty = await runWith(
    `pi.registerMessageRenderer("drawn", (message) => line("message " + message.content));
    pi.registerMessageRenderer("broken", () => { throw new Error("no"); });
    pi.registerEntryRenderer("card", (entry) => line("entry " + entry.data));
    pi.registerMarkdownTransformer((text, { messageType }) => text.replace(/^Go$/, "Go, says the " + messageType));
    pi.on("session_start", () => {
      for (const customType of ["drawn", "broken"]) pi.sendMessage({ customType, content: "**one**", display: true });
      pi.sendMessage({ customType: "drawn", content: "unseen", display: false });
      pi.appendEntry("card", 2);
      pi.appendEntry("state", "unseen");
    });`,
    [],
  );
  for (const shown of ["message **one**", "◆ broken\n   one", "entry 2", "Go, says the user"])
    expect(pty.scrollback()).toContain(shown);
  expect(pty.scrollback()).not.toContain("unseen");
});

test("a 10 MB output is a few lines, and bounded when expanded", async () => {
  const pty = await runWith(`tool("flood", { execute: says("x".repeat(5e6) + "\\nline".repeat(1e6)) });`, [
    toolCall("flood"),
  ]);
  expect(pty.scrollback()).toContain("999,996 more lines");
  pty.press("ctrl+o");
  await pty.waitFor("998,001 more lines");
  expect(pty.raw().length).toBeLessThan(1e6);
});

test("formatReadLineRange names the lines of a read", () => {
  const ranges = [[], [3], [3, 5], [undefined, 5], ["3", "5"], [null, null], ["x", 2]];
  const named = ranges.map(([offset, limit]) => formatReadLineRange(offset, limit));
  expect(named).toEqual(["", ":3", ":3-7", ":1-5", ":3-7", "", ""]);
});
