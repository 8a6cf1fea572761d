import { existsSync, truncateSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { toolCall } from "../support/chat-server.ts";
import { TOKEN } from "../support/server.ts";
import {
  button,
  describeInBrowser,
  focused,
  idle,
  messageField,
  open,
  PHONE,
  say,
  shows,
  soon,
  tab,
} from "./browser.ts";

const edit = (path: string, oldText: string, newText: string) =>
  toolCall("edit", { path, edits: [{ oldText, newText }] });

/** In both colour schemes and at both sizes. `SCREENSHOTS=folder` keeps a picture of each. */
async function expectAccessible(page: Page, name: string) {
  await page.evaluate(axe.source);
  for (const [size, viewport] of Object.entries({ phone: PHONE.viewport, desk: { width: 1200, height: 860 } })) {
    for (const colorScheme of ["dark", "light"] as const) {
      await page.setViewportSize(viewport);
      await page.emulateMedia({ colorScheme });
      await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
      const { SCREENSHOTS } = process.env;
      if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, `${name}-${size}-${colorScheme}.png`) });
      const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'] })");
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      const found = serious.flatMap(({ id, nodes }) =>
        nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
      );
      expect.soft(found, `${name}, ${size}, ${colorScheme}`).toEqual([]);
    }
  }
}

describeInBrowser("reviewing work on the page", () => {
  test("a whole task is approved, verified, read and undone, with no serious fault of accessibility", async () => {
    const path = "src/billing/total.js";
    const before =
      "export function total(items) {\n  const sum = items.reduce((all, item) => all + item.price, 0);\n  return sum;\n}\n";
    const check =
      'import { total } from "./src/billing/total.js";\nconst got = total([{ price: 0.1, count: 3 }]);\nconsole.log("total:", got);\nprocess.exit(got === 0.3 ? 0 : 1);\n';
    const { page, read, requests } = await open(
      [
        toolCall("bash", { command: "rm check.js" }),
        edit(path, "item.price", "item.price * item.count"),
        "The total now counts each item.",
        edit(path, "return sum", "return Math.round(sum * 100) / 100"),
        "The total now multiplies each price by its **count**, and rounds to whole cents.",
      ],
      {
        args: ["--ask", "bash,edit", "--verify", "node check.js"],
        files: { [path]: before, "check.js": check, "package.json": '{ "type": "module" }' },
      },
    );
    await say(page, "Invoices with several of one item come out too low. Fix the total.");
    await page.getByLabel("Reason for denying").fill("Keep the check");
    await button(page, "Deny").click();
    const approval = page.getByRole("dialog", { name: "Allow edit?" });
    await soon(() => approval.locator(".diff-row.added").allTextContents()).toEqual([
      expect.stringMatching(/^2\+.*item\.count/),
    ]);
    expect(await approval.textContent()).not.toContain("oldText");
    expect(requests[1]?.text).toContain("Keep the check");
    await expectAccessible(page, "approval");
    await button(page, "Allow for the session").click();

    const result = page.getByRole("region", { name: /^Result/ });
    await button(result, "Undo").waitFor();
    await page.reload();
    await result.getByRole("button", { name: "Verified node check.js 2 rounds" }).waitFor();
    expect(await result.locator("header").textContent()).toMatch(/^1 file changed\$0\.0015/);
    await result.getByRole("button", { name: /total\.js \+2 −2/ }).click();
    await soon(() => result.locator(".diff-row.added").count()).toBe(2);
    await expectAccessible(page, "result");
    await page.getByRole("button", { name: /^denied bash/, expanded: false }).click();
    await shows(page, "Denied: Keep the check");
    expect(await page.getByRole("log").textContent()).not.toMatch(/did not run|do not weaken/);

    await button(result, "Undo").click();
    await button(result, "Redo").waitFor();
    expect(read(path)).toBe(before);
    await page.reload();
    await button(result, "Redo").click();
    await button(result, "Undo").waitFor();
    expect(read(path)).toContain("Math.round");
    await say(page, "/undo");
    await result.getByText("undone").waitFor();
    expect(read(path)).toBe(before);
    await messageField(page).fill("/");
    await expectAccessible(page, "undone");
    await button(page, "Files").click();
    await button(page, "Open src").waitFor();
    await expectAccessible(page, "files");
  });

  test("a run's warnings are shown, also when it changed nothing", async () => {
    const { page } = await open(["Done."], { args: ["--protect", "<b>specs/**"] });
    await say(page, "Go");
    await shows(page, 'The protected pattern "<b>specs/**" matched no file');
  });

  test("/diff shows each file, and an undo that would lose the user's work asks first", async () => {
    const command =
      "echo new > '新 file.txt'; printf '\\0' > a.bin; mkdir sub; echo deep > sub/a.txt; echo two > a.txt";
    const { page, write, read, cwd } = await open([toolCall("bash", { command }), "Done.", "Sure."], {
      files: { "a.txt": "one\n" },
    });
    await say(page, "Go");
    await button(page, "Undo").waitFor();
    await say(page, "/diff");
    await soon(() => page.locator(".diff-row").allTextContents()).toEqual(["1-one", "1+two", "1+deep", "1+new"]);
    await shows(page, "binary");
    await say(page, "Thanks");
    await shows(page, "Sure.");
    write("a.txt", "mine\n");
    await button(page, "Undo").click();
    await page.getByText(/Nothing was undone.*a\.txt/).waitFor();
    expect(read("a.txt")).toBe("mine\n");
    await button(page, "Undo anyway").click();
    await page.getByText("undone", { exact: true }).waitFor();
    expect([read("a.txt"), existsSync(join(cwd, "a.bin"))]).toEqual(["one\n", false]);
  });

  test("/tree goes back to a prompt or to another branch, with or without the files, in every tab", async () => {
    const second = "Now <b>count</b> on to three, and take as long over it as a narrow screen cannot show";
    const { page, read, requests } = await open(
      [edit("a.txt", "one", "two"), "It is two.", edit("a.txt", "two", "three"), "It is three.", "Another way."],
      { files: { "a.txt": "one\n" } },
    );
    const tree = page.getByRole("dialog");
    const replies = (where = page) => where.getByRole("article", { name: "Pinion" }).allInnerTexts();
    expect(await button(page, "Session tree").count()).toBe(0);
    for (const [prompt, reply] of [
      ["Count to two", "It is two."],
      [second, "It is three."],
    ] as const) {
      await say(page, prompt);
      await shows(page, reply);
      await idle(page);
    }
    const other = await tab(`${page.url()}&token=${TOKEN}`);
    await shows(other, "It is three.");

    await say(page, "/tree");
    await soon(() => focused(page)).toBe(`you ${second}`);
    await page.keyboard.press("ArrowUp");
    expect(await focused(page)).toBe("you Count to two");
    for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
    await tree.getByText("1 file changed after that point: a.txt").waitFor();
    await expectAccessible(page, "tree-question");
    for (const key of ["Enter", "Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    await shows(page, "Undid the changes to a.txt.");
    for (const where of [page, other]) await soon(() => replies(where)).toEqual(["It is two."]);
    expect([read("a.txt"), await messageField(page).inputValue(), await focused(page)]).toEqual([
      "two\n",
      second,
      "Message",
    ]);
    await page.reload();
    await shows(page, "Undid the changes to a.txt.");
    expect(await page.getByRole("region", { name: /^Result/ }).count()).toBe(0);

    await say(page, "Try something else");
    await shows(page, "Another way.");
    expect(requests.at(-1)?.text).not.toContain("It is three.");
    await button(page, "Session tree").click();
    await tree.getByText("you are here").waitFor();
    await expectAccessible(page, "tree");
    await button(tree, "you Count to two").click();
    await button(tree, "Keep the files as they are").click();
    await page.getByText("These files stay changed: a.txt").waitFor();
    await soon(replies).toEqual([]);
    expect(read("a.txt")).toBe("two\n");

    await button(page, "Session tree").click();
    await button(tree, "model It is three.").click();
    await button(tree, "Keep the files as they are").click();
    await soon(replies).toEqual(["It is two.", "It is three."]);
  });

  test("/tree moves where changes are not tracked, and an extension's move shows too", async () => {
    const extension = `pi.registerCommand("back", { handler: (_, context) =>
      context.navigateTree(context.sessionManager.getEntries().find((one) => one.message?.role === "assistant").id) });`;
    const { page } = await open(["One.", { status: 400, error: "No good" }], { extension, settings: { undo: false } });
    await say(page, "First");
    await shows(page, "One.");
    await idle(page);
    await say(page, "Second");
    await button(page, "Continue").waitFor();
    await say(page, "/back");
    await soon(() => page.getByRole("log").innerText()).toMatch(/^First\s+One\.\s*$/);
    await say(page, "/tree");
    await button(page, "you First").click();
    await soon(() => messageField(page).inputValue()).toBe("First");
    await page.getByText("What shall we work on?").waitFor();
  });

  test("/undo offers no force where the only file was too large to keep", async () => {
    const { page, cwd } = await open([toolCall("bash", { command: "rm big" }), "Done."], { files: { big: "" } });
    truncateSync(join(cwd, "big"), 200_000_000);
    await say(page, "Go");
    await shows(page, "Done.");
    await idle(page);
    await say(page, "/undo");
    await page.getByText(/^There is nothing to undo\..*too large/).waitFor();
    expect(await button(page, "Undo anyway").count()).toBe(0);
  });

  test("a file's name cannot hide or reorder a part of itself", async () => {
    const { page } = await open([toolCall("write", { path: "a\u202etxt.sh", content: "a" }), "Done."]);
    await say(page, "Go");
    await button(page, "Undo").waitFor();
    await button(page, "Files").click();
    await page.getByRole("dialog").getByText("a\\u{202e}txt.sh").waitFor();
    expect(await page.locator(".file-name").allTextContents()).toEqual(Array(2).fill("a\\u{202e}txt.sh"));
  });

  test("an unknown command is not sent unasked, a path is, and an extension's /diff wins", async () => {
    const extension = `pi.registerCommand("diff", { handler: (_, { ui }) => ui.notify("My own diff.") });`;
    const { page, requests } = await open(["One.", "Two."], { extension });
    await say(page, "/diff");
    await shows(page, "My own diff.");
    await say(page, "/udno");
    await page.getByText('There is no command /udno. Did you mean "/undo"?').waitFor();
    expect([await messageField(page).inputValue(), requests.length]).toEqual(["/udno", 0]);
    await messageField(page).fill("/etc/hosts is odd");
    await page.getByText("There is no command").waitFor({ state: "detached" });
    await messageField(page).press("Enter");
    await shows(page, "One.");
    await idle(page);
    await say(page, "/tmp is full");
    await button(page, "Send as text").click();
    await shows(page, "Two.");
    expect(requests[1]?.text).toContain("/tmp is full");
  });

  test("a running job shows its log, and can be stopped", async () => {
    const command = "echo $((6 * 7))th; until [ -e go ]; do sleep 0.1; done; echo $((6 * 8))th; sleep 600";
    const { page, write } = await open([toolCall("bash", { command }), "Started.", "Still going."], {
      settings: { shellYieldSeconds: 1 },
    });
    await say(page, "Go");
    await shows(page, "Still going.");
    expect(await page.getByRole("log").locator(".notice").textContent()).not.toMatch(/pid|Log:/);
    const jobs = page.getByRole("list", { name: "Running jobs" });
    await jobs.getByRole("button", { name: /^Job 1/ }).click();
    write("go", "");
    await jobs.getByText("48th").waitFor();
    await expectAccessible(page, "job");
    await button(jobs, "Stop job 1").click();
    await jobs.waitFor({ state: "detached" });
  });

  test("a subtask is folded under its call, live and after a reload", async () => {
    const { page } = await open(
      [
        toolCall("task", { prompt: "Look around" }),
        { text: "Reading it.", ...toolCall("read", { path: "a.txt" }) },
        toolCall("bash", { command: "rm a.txt" }),
        "It says one.",
        "Done.",
      ],
      { args: ["--tools", "+task", "--deny", "bash(rm *)"], files: { "a.txt": "one" } },
    );
    await say(page, "Go");
    await shows(page, "Done.");
    for (const isLive of [true, false]) {
      const task = page.getByRole("button", { name: /^done task/, expanded: false });
      await task.waitFor();
      expect(await page.locator(".tool").count()).toBe(1);
      await task.click();
      await page
        .locator(".nested")
        .getByRole("button", { name: /^done read a\.txt/ })
        .waitFor();
      await page
        .locator(".nested")
        .getByRole("button", { name: /^denied bash rm/ })
        .waitFor();
      if (isLive) {
        await shows(page, "It says one.");
        await expectAccessible(page, "subtask");
        await page.reload();
      }
    }
  });

  test("on a phone, each card names its file, and Chinese is readable", async () => {
    const paths = ["invoice-list.tsx", "payment-form.tsx"].map((name) => `src/components/settings/billing/${name}`);
    const table = `|name|说明|more|\n|-|-|-|\n|${"a".repeat(30)}|这是一段比较长的中文说明文字|${"b".repeat(30)}|`;
    const text = `**注意：**这里见https://example.com/a。下一句，（https://example.com/文档）。\n\n${table}`;
    const { page } = await open([...paths.map((path) => edit(path, "a", "b")), text], {
      browser: PHONE,
      files: Object.fromEntries(paths.map((path) => [path, "a\n"])),
    });
    await messageField(page).fill("Go");
    await button(page, "Send").tap();
    await button(page, "Undo").waitFor();
    const isWhole = (name: Element) =>
      name.getBoundingClientRect().right <= (name.parentElement?.getBoundingClientRect().right ?? 0) + 1;
    for (const name of ["invoice-list.tsx", "payment-form.tsx"])
      expect(await page.locator(".tool").getByText(name, { exact: true }).evaluate(isWhole)).toBe(true);
    expect(await page.locator(".reply strong").textContent()).toBe("注意：");
    expect(await page.locator(".reply a").allTextContents()).toEqual([
      "https://example.com/a",
      "https://example.com/文档",
    ]);
    expect((await page.getByRole("cell", { name: /^这是/ }).boundingBox())?.height).toBeLessThan(60);
    expect(await page.getByRole("table").evaluate((box) => box.scrollWidth > box.clientWidth)).toBe(true);
    await expectAccessible(page, "chinese");
  });

  test("a model with no price shows no figure, and no button is offered that cannot work", async () => {
    const { page } = await open([toolCall("write", { path: "a", content: "a" }), "Done."], {
      model: { cost: undefined, input: ["text"] },
      // Less than the context, which counts the instructions too, and more than the messages.
      settings: { compaction: { keepRecentTokens: 100 } },
    });
    await say(page, "Go");
    await button(page, "Undo").waitFor();
    // Left first, or the answer to the old page could be caught, and its body lost in the reload.
    const address = page.url();
    await page.goto("about:blank");
    const asked = page.waitForResponse((response) => response.request().postData()?.includes("can_compact") ?? false);
    await page.goto(address);
    expect(await (await asked).json()).toMatchObject({ data: { canCompact: false } });
    await page.getByText(/^110 of /).waitFor();
    expect(await page.locator("main").textContent()).not.toMatch(/\$|unknown/);
    for (const name of ["Compact", "Attach images", "Continue"]) expect(await button(page, name).count()).toBe(0);
    expect(await button(page, "Send").isDisabled()).toBe(true);
  });
});
