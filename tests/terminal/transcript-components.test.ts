import { expect, test } from "vitest";
import { world } from "../support/cli.ts";
import { openPty } from "../support/pty.ts";

const EXTENSION = `import * as pi from "@earendil-works/pi-coding-agent";
import { Container, Text } from "@earendil-works/pi-tui";
export default (api) => api.on("session_start", (_, ctx) => ctx.ui.setWidget("w", (tui) => {
  class Mine extends pi.UserMessageComponent {}
  const content = [{ type: "thinking", thinking: "secretly" }, { type: "text", text: "**bold** \\x1b[8mreply" }];
  const reply = new pi.AssistantMessageComponent(undefined, true, pi.getMarkdownTheme(), "Hmm");
  reply.updateContent({ role: "assistant", content, stopReason: "error", errorMessage: "cut short" });
  const call = new pi.ToolExecutionComponent("bash", "1", {}, {}, undefined, tui, ctx.cwd);
  call.updateArgs({ command: "make" });
  call.updateResult({ content: [{ type: "text", text: "built" }], isError: false });
  const own = new pi.ToolExecutionComponent("x", "2", { a: 7 }, {}, { renderCall: ({ a }) => new Text("own " + a, 0, 0) }, tui, ctx.cwd);
  const shell = new pi.BashExecutionComponent("ls", tui);
  shell.appendOutput("a.txt");
  shell.setComplete(2, false);
  const summary = new pi.CompactionSummaryMessageComponent({ summary: "the gist", tokensBefore: 1200 });
  summary.render(40);
  summary.setExpanded(true);
  const all = new Container();
  all.children = [
    new Mine("asked", undefined, 1, [(text, { messageId }) => text + " " + messageId], "m1"), reply, call, own, shell, summary,
    new pi.BranchSummaryMessageComponent({ summary: "folded away" }),
    new pi.SkillInvocationMessageComponent({ name: "pdf", content: "folded away" }),
    new pi.CustomMessageComponent({ customType: "note", content: "hi" }, ({ content }) => new Text(content + "!", 0, 0)),
  ];
  return all;
}));`;

test("an extension draws with the transcript's own components", async () => {
  const home = await world();
  home.agentFile("extensions/parts.ts", EXTENSION);
  const pty = await openPty(home, { rows: 50 });
  await pty.waitFor("hi!");
  const shown = ["› asked m1", "Hmm", "bold reply", "✗ cut short", "✓.*make", "built", "own 7", "a.txt", "code 2"];
  expect(pty.screen()).toMatch(
    new RegExp([...shown, "1,200 tokens", "the gist", "branch", "Skill pdf"].join(".*"), "s"),
  );
  expect(pty.screen()).not.toMatch(/secretly|folded away/);
});
