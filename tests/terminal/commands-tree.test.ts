import { expect, test } from "vitest";
import { SessionManager } from "../../src/history/session-manager.ts";
import { toolCall } from "../support/chat-server.ts";
import { world } from "../support/cli.ts";
import { openPty } from "../support/pty.ts";
import { choose, run, storeSession, talk } from "./commands-support.ts";

const TALK = ["Plant apples", "Apples planted", "Plant pears", "Pears planted"];

test("a prompt is asked another way, and both branches are drawn, filtered, folded and labelled", async () => {
  const home = await world([toolCall("bash", { command: "echo dig" }), "Plums planted"]);
  const file = storeSession(home, "orchard", TALK);
  const pty = await openPty(home, { args: ["-c"], rows: 30 });
  await run(pty, "/tree", "→ • model: Pears planted");
  await choose(pty, "you: Plant pears");
  await choose(pty, "No summary");
  await pty.waitFor(/─\nPlant pears\n─/);
  await talk(pty, " or plums", "Plums planted");
  expect(home.requests[0]?.text).not.toContain("Pears planted");

  await run(pty, "/tree", "Session tree");
  await pty.waitFor(
    [
      "   • you: Plant apples",
      "   • model: Apples planted",
      "     ├─ you: Plant pears",
      "     │  model: Pears planted",
      "   • └─ you: Plant pears or plums",
      "   •    bash: echo dig",
      " → •    model: Plums planted",
    ].join("\n"),
  );
  pty.press("ctrl+t");
  await pty.waitForGone("bash: echo dig");
  pty.press("\x1b[1;5D", "\x1b[1;5D");
  await pty.waitFor("→ • └─ + you: Plant pears or plums\n\n");
  pty.press("up", "L");
  await pty.waitFor("Label");
  await run(pty, "ripe", "[ripe] model: Pears planted");
  pty.press("ctrl+l");
  await pty.waitFor(/labelled +1\/1/);
  expect(SessionManager.open(file).getLabel("e3")).toBe("ripe");
});

test("a summary of the branch comes along, and Esc during it returns to the tree", async () => {
  const home = await world([{ text: "Half", hang: true }, "Pears were tried", "Noted"]);
  storeSession(home, "orchard", TALK);
  const pty = await openPty(home, { args: ["-c"] });
  await run(pty, "/tree", "Session tree");
  await choose(pty, "model: Apples planted");
  await choose(pty, "with instructions");
  await pty.waitFor("What should the summary keep?");
  pty.submit("the fruit");
  await home.received(1);
  expect(home.requests[0]?.text).toContain("the fruit");
  pty.press("escape");
  await pty.waitFor("• model: Pears planted");

  pty.press("enter");
  await pty.waitFor("No summary");
  pty.press("down", "enter");
  await pty.waitFor("Summary of the branch");
  await talk(pty, "go on", "Noted");
  expect(home.requests[2]?.text).toMatch(/Apples planted.*Pears were tried.*go on/);
});

test("an entry among 5,000 is found by its words", async () => {
  const home = await world();
  const texts = Array.from({ length: 5000 }, (_, at) => `Step number${at}.`);
  storeSession(home, "long", texts);
  const pty = await openPty(home, { args: ["-c"] });
  await run(pty, "/tree", "5000/5000");
  pty.type("number17.");
  await pty.waitFor(/1\/1\n[\s\S]*→ • model: Step number17\./);
});
