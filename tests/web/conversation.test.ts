import { expect, test } from "vitest";
import { toolCall } from "../support/chat-server.ts";
import { TOKEN } from "../support/server.ts";
import { button, describeInBrowser, dictated, idle, messageField, open, say, shows, soon, tab } from "./browser.ts";

describeInBrowser("a conversation on the page", () => {
  test("thinking and Markdown stream in, and a reload in mid-answer loses nothing", async () => {
    const answer = dictated();
    const { page } = await open([answer.reply]);
    await say(page, "Explain it");
    await answer.think("Let me see.");
    await shows(page, "Let me see.");
    await answer.write("A **bold** start.\n\n```js\nlet a;\n\n");
    await page.locator("strong", { hasText: "bold" }).waitFor();
    await messageField(page).fill("half a thought");

    await page.reload();
    await shows(page, "let a;");
    expect(await messageField(page).inputValue()).toBe("half a thought");
    await answer.write("let b;\n```\n\nThe end.");
    await shows(page, "The end.");
    const whole = "<p>A <strong>bold</strong> start.</p><pre><code>let a;let b;</code></pre><p>The end.</p>";
    const drawn = async () => (await page.locator(".reply .markdown").innerHTML()).replace(/\n| class=".*?"/g, "");
    expect(await drawn()).toBe(whole);

    await answer.end();
    await idle(page);
    expect(await drawn()).toBe(whole);
    await button(page, "Thinking").click();
    await shows(page, "Let me see.");
    await page.getByText("$0.0003").waitFor();
    await page.getByText(/^110 of /).waitFor();
  });

  test("a task list's box is on the line of its text", async () => {
    const { page } = await open(["- [x] done\n- plain"]);
    await say(page, "Plan");
    await shows(page, "plain");
    await idle(page);
    const [task = 0, plain = 0] = await page
      .locator(".markdown li")
      .evaluateAll((items) => items.map((item) => item.clientHeight));
    expect(task).toBeLessThan(plain * 1.5);
  });

  test("a command that cannot use the text after it leaves that in the box", async () => {
    const answer = dictated();
    const { page } = await open([answer.reply]);
    const staysAfter = async (text: string, why: RegExp) => {
      await say(page, text);
      await page.getByText(why).first().waitFor();
      await soon(() => messageField(page).inputValue()).toBe(text);
    };
    await staysAfter("/undo only a.txt", /takes no text/);
    await staysAfter("/compact keep the names", /nothing to (compact|summarise)/i);
    await say(page, "Go");
    await answer.write("Half");
    await shows(page, "Half");
    await staysAfter("/compact keep the names", /Stop the run before/);
  });

  test("a tool's output shows while it runs, also after a reload, and an edit shows its diff", async () => {
    const { page, write } = await open(
      [
        toolCall("bash", { command: "echo $((6 * 7))th; until [ -e go ]; do sleep 0.05; done" }),
        toolCall("edit", { path: "a.txt", edits: [{ oldText: "two", newText: "<b>2</b>" }] }),
        toolCall("read", { path: "missing.txt" }),
        "Done.",
      ],
      { files: { "a.txt": "one\ntwo\n" } },
    );
    await say(page, "Go");
    await shows(page, "42th");
    await page.reload();
    await shows(page, "42th");
    write("go", "");
    await shows(page, "Done.");
    for (const _ of ["live", "stored"]) {
      await soon(() => page.locator(".diff-row").allTextContents()).toEqual(["1 one", "2-two", "2+<b>2</b>"]);
      await page.getByRole("button", { name: /^done bash/ }).waitFor();
      await page.getByRole("button", { name: /^failed read/, expanded: true }).waitFor();
      await page.reload();
    }
  });

  test("steering comes before a follow-up, and stopping hands waiting messages back", async () => {
    const first = dictated();
    const { page, requests } = await open([first.reply, "Steered.", { text: "Following", hang: true }]);
    await say(page, "Start");
    await first.write("Busy");
    await shows(page, "Busy");
    await say(page, "later", "Alt+Enter");
    await say(page, "sooner");
    const waiting = page.getByLabel("Waiting messages").getByRole("listitem");
    await soon(() => waiting.allTextContents()).toEqual(["Steer sooner", "Follow-up later"]);
    await first.end();
    await shows(page, "Following");
    expect(await page.getByRole("article", { name: "You" }).allTextContents()).toEqual(["Start", "sooner", "later"]);

    await say(page, "never sent");
    await soon(() => waiting.allTextContents()).toEqual(["Steer never sent"]);
    await button(page, "Stop").click();
    await idle(page);
    await soon(() => messageField(page).inputValue()).toBe("never sent");
    expect(await page.locator(".notice").allTextContents()).toEqual(["Stopped."]);
    expect(requests).toHaveLength(3);
  });

  test("a retry shows while it lasts, with the time waited, and a failed run is one error that a reload keeps", async () => {
    const answer = dictated();
    const { page } = await open([
      { status: 503, error: "Overloaded" },
      answer.reply,
      { status: 400, error: "No good" },
    ]);
    await say(page, "One");
    await shows(page, /waited [3-9] s/);
    for (const _ of ["live", "reloaded"]) {
      await shows(page, "Trying again (1 of");
      expect(await page.locator(".activity").textContent()).toContain("waited");
      expect(await page.locator(".notice.warning").allTextContents()).toEqual([expect.stringContaining("Overloaded")]);
      await page.reload();
    }
    await shows(page, "Overloaded");
    await answer.write("Recovered.");
    await answer.end();
    await shows(page, "Recovered.");
    expect(await page.locator(".notice").count()).toBe(0);
    await idle(page);
    await say(page, "Two");
    await shows(page, "No good");
    await idle(page);
    expect(await page.getByRole("alert").count()).toBe(1);
    await page.reload();
    await soon(() => page.getByRole("alert").allTextContents()).toEqual([expect.stringContaining("No good")]);
  });

  test("a compaction shows while it runs, and leaves its summary", async () => {
    const summary = dictated();
    const settings = { compaction: { keepRecentTokens: 1 } };
    const { page } = await open(["First.", "Second.", summary.reply, "More gist."], { settings });
    for (const reply of ["First.", "Second."]) {
      await say(page, "Tell me more. ".repeat(50));
      await shows(page, reply);
      await idle(page);
    }
    await button(page, "Compact").click();
    await shows(page, "Compacting");
    await summary.write("The gist.");
    await summary.end();
    await page.getByRole("button", { name: /^Compacted from/ }).click();
    await shows(page, "The gist.");

    await page.reload();
    await button(page, "Show earlier messages").click();
    await shows(page, "First.");
    expect(await page.getByRole("article", { name: "Pinion" }).allInnerTexts()).toEqual(["First.", "Second."]);
    expect(await button(page, "Show earlier messages").count()).toBe(0);
  });

  test("the chosen model and thinking level are used, show in another tab, and outlive a reload", async () => {
    const { page, requests } = await open(["Hello."]);
    const other = await tab(`${page.url()}&token=${TOKEN}`);
    await soon(() => other.getByLabel("Model").inputValue()).toBe("mock/wren-1");
    await page.getByLabel("Model").selectOption("mock/heron-2");
    await soon(() => other.getByLabel("Model").inputValue()).toBe("mock/heron-2");
    await page.getByLabel("Thinking level").selectOption("high");
    await say(page, "Hi");
    await shows(page, "Hello.");
    expect(requests[0]?.body).toMatchObject({ model: "heron-2", reasoning_effort: "high" });
    await page.reload();
    expect(await page.getByLabel("Model").inputValue()).toBe("mock/heron-2");
    expect(await page.getByLabel("Thinking level").inputValue()).toBe("high");
  });

  test("whatever a model or a tool writes stays text, streamed or stored", async () => {
    const markup = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script><style>*{}</style>`;
    const links =
      "[a](javascript:alert(1)) [b](JaVa&#115;cript:x) <data:text/html,x> ![c](https://example.invalid/c.png)";
    const answer = dictated();
    const { page } = await open([{ thinking: markup, ...toolCall(markup, { [markup]: markup }) }, answer.reply]);
    const staysText = async () => {
      await shows(page, "Last.");
      expect(await page.locator("body :is(script, style), main img").count()).toBe(0);
      const addresses = await page.locator("main a").evaluateAll((all) => all.map((a) => a.getAttribute("href")));
      expect(addresses).toEqual(["https://example.invalid/c.png"]);
      expect(await page.locator(".reply").textContent()).toContain(markup);
    };
    await say(page, markup);
    for (const piece of `${markup}\n\n${links}\n\nLast.`.match(/.{1,9}/gs) ?? []) await answer.write(piece);
    await staysText();
    await answer.end();
    await idle(page);
    await page.reload();
    await staysText();
  });

  test("a piece of a reply changes only its own last block, and a long session is drawn from its end", async () => {
    const answer = dictated();
    const calls = Array.from({ length: 130 }, (_, index) => ({ name: "read", arguments: { path: `${index}.txt` } }));
    const { page } = await open([{ toolCalls: calls }, answer.reply]);
    await say(page, "Read them all");
    await answer.write("Settled.\n\nAlso settled.\n\nGrowing");
    await shows(page, "Growing");
    expect(await page.locator(".tool").count()).toBe(99);
    const changed = await page.getByRole("log").evaluateHandle((log) => {
      const texts: unknown[] = [];
      new MutationObserver((records) => {
        for (const { type, target, addedNodes } of records)
          texts.push(...(type === "childList" ? [...addedNodes] : [target]).map((node) => node.textContent?.trim()));
      }).observe(log, { subtree: true, childList: true, characterData: true, attributes: true });
      return texts;
    });
    await answer.write(" still");
    await shows(page, "Growing still");
    expect((await changed.jsonValue()).filter(Boolean)).toEqual(["Growing still"]);

    await button(page, "Show earlier messages").click();
    await soon(() => page.locator(".scroller").evaluate((box) => box.scrollTop)).toBeGreaterThan(1000);
    await page.getByRole("log").getByText("Read them all").scrollIntoViewIfNeeded();
    const top = () => page.locator(".scroller").evaluate((box) => box.scrollTop);
    await answer.write("\n\nThe reader is not dragged here.");
    await shows(page, "not dragged");
    await page.evaluate(() => new Promise(requestAnimationFrame));
    expect(await top()).toBeLessThan(1000);
    await button(page, "Go to the end").click();
    await soon(() => page.locator(".tool").count()).toBe(99);
  });
});
