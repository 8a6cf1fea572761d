import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gate, toolCall } from "../support/chat-server.ts";
import { TOKEN } from "../support/server.ts";
import { button, describeInBrowser, messageField, open, say, shows, soon, tab } from "./browser.ts";

const command = (body: string) => `pi.registerCommand("ask", { handler: async (_, { ui }) => { ${body} } });`;

describeInBrowser("dialogs on the page", () => {
  test("all four are answered by keyboard, and one that is half filled in outlives a reload", async () => {
    const extension = command(`ui.notify(JSON.stringify([
      await ui.select("Colour?", ["red", "<i>blue</i>"]),
      await ui.confirm("Sure?", "Really"),
      await ui.input("Name?"),
      await ui.editor("Text?", "first"),
      await ui.input("Skip?"),
    ]))`);
    const { page } = await open([], { extension });
    const press = async (title: string, ...keys: string[]) => {
      await page.getByRole("dialog", { name: title }).waitFor();
      for (const key of keys) await page.keyboard.press(key);
    };
    await say(page, "/ask");
    await press("Colour?", "Tab", "Tab", "Enter");
    await press("Sure?", "Tab", "Tab", "Enter");
    await press("Name?", "A", "l", "Enter");
    await press("Text?", "Control+End", "Enter", "x");
    await page.reload();
    await press("Text?", "Control+Enter");
    await press("Skip?", "Escape");
    await shows(page, JSON.stringify(["<i>blue</i>", true, "Al", "first\nx", null]));
    expect(await messageField(page).inputValue()).toBe("");
  });

  test("an extension's status and widget outlive a reload", async () => {
    const extension = command(`ui.setStatus("s", "On duty"); ui.setWidget("w", ["Three tasks"]);`);
    const { page } = await open([], { extension });
    await say(page, "/ask");
    await page.getByText("Three tasks").waitFor();
    await page.reload();
    await page.getByText("On duty").waitFor();
    await page.getByText("Three tasks").waitFor();
  });

  test("an approval hides nothing, takes no stray key, and closes when another tab answers", async () => {
    const held = gate();
    const { page, cwd } = await open(
      [
        { ...toolCall("bash", { command: "touch no #\u202e" }), until: held.opened },
        toolCall("bash", { command: "touch yes" }),
        "Over.",
      ],
      { args: ["--ask", "bash"] },
    );
    await say(page, "Go");
    await messageField(page).fill("typing");
    held.open();
    await page.getByRole("dialog", { name: "Allow bash?" }).getByText("touch no #\\u{202e}").waitFor();
    await page.keyboard.type(" on");
    expect(await messageField(page).inputValue()).toBe("typing on");
    await button(page, "Deny").click();
    await page.getByRole("dialog").getByText("touch yes").waitFor();

    const other = await tab(`${page.url()}&token=${TOKEN}`);
    await button(other, "Allow").click();
    await shows(page, "Over.");
    expect(await page.getByRole("dialog").count()).toBe(0);
    expect(["no", "yes"].filter((name) => existsSync(join(cwd, name)))).toEqual(["yes"]);
  });

  test("an extension's notices are shown", async () => {
    const extension = command(`
      ui.notify("Mind the gap", "warning"); ui.setStatus("s", "\\x1b[32mgreen\\x1b[0m"); ui.setWidget("w", ["to do"]);
      ui.setTitle("Titled"); ui.setEditorText("offered");`);
    const { page } = await open([], { extension });
    await say(page, "/ask");
    await soon(() => messageField(page).inputValue()).toBe("offered");
    await shows(page, "Mind the gap");
    for (const text of ["green", "to do"]) await page.getByText(text, { exact: true }).waitFor();
    expect(await page.title()).toBe("Titled · Pinion");
  });
});
