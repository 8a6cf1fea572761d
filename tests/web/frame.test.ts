import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { serve } from "@hono/node-server";
import { expect, onTestFinished, test } from "vitest";
import { createAgentServer } from "../../src/server.ts";
import { toolCall } from "../support/chat-server.ts";
import { world } from "../support/cli.ts";
import { TOKEN } from "../support/server.ts";
import {
  button,
  describeInBrowser,
  idle,
  messageField,
  open,
  PHONE,
  say,
  server,
  shows,
  soon,
  tab,
} from "./browser.ts";

describeInBrowser("the page's frame", () => {
  test("the token leaves the address bar, and a missing or wrong one is asked for", async () => {
    const { url } = await server();
    const page = await tab(url);
    await page.getByLabel("Token").waitFor();
    expect(await page.getByRole("alert").count()).toBe(0);
    await page.goto(`${url}/#token=wrong`);
    await page.getByText("did not accept").waitFor();
    expect(page.url()).toBe(`${url}/`);
    await page.getByLabel("Token").fill(` ${url}/#token=${TOKEN} `);
    await page.keyboard.press("Enter");
    await messageField(page).waitFor();
    await page.reload();
    await messageField(page).waitFor();
    expect(page.url()).toMatch(/\/#session=[\w-]+$/);
  });

  test("the policy allows nothing inline and nothing from elsewhere", async () => {
    const { url } = await server();
    const policy = (await fetch(url)).headers.get("content-security-policy") ?? "";
    const sources = policy.split("; ").flatMap((directive) => directive.split(" ").slice(1));
    expect(policy).toMatch(/^default-src 'none';.* frame-ancestors 'none'/);
    expect(new Set(sources)).toEqual(new Set(["'none'", "'self'", "data:"]));
  });

  test("it works under a host's path, with the host's own authentication", async () => {
    const { cwd, agentDir } = await world(["Mounted."]);
    const authenticate = ({ headers }: Request) => headers.get("x-user") === "ada";
    const agent = await createAgentServer({ cwd, agentDir, authenticate, basePath: "/tools/agent" });
    const host = serve({ fetch: agent.fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false }) as Server;
    onTestFinished(() => agent.close().then(() => host.close().closeAllConnections()));
    await once(host, "listening");
    const url = `http://127.0.0.1:${(host.address() as AddressInfo).port}/tools/agent`;
    const page = await tab(url, { extraHTTPHeaders: { "x-user": "ada" } });
    await say(page, "Hi");
    await shows(page, "Mounted.");
  });

  test("a hidden tab lets go of its connection, and catches up when it is seen, though a first try fails", async () => {
    const extension = `pi.registerCommand("note", { handler: (_, { ui }) => ui.notify("Noted.") });`;
    const { page, metric, run } = await open(["Meanwhile."], { extension });
    const setHidden = async (value: boolean) => {
      await page.evaluate((value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
      }, value);
      await soon(() => metric("pinion_watchers")).toBe(value ? 0 : 1);
    };
    await setHidden(true);
    await run(page.url().split("=")[1] ?? "", "From elsewhere");
    await page.route("**/events*", (route) => route.abort(), { times: 1 });
    await setHidden(false);
    await shows(page, "Meanwhile.");

    await say(page, "/note");
    await shows(page, "Noted.");
    await setHidden(true);
    await setHidden(false);
    await say(page, "/note");
    await soon(() => page.getByText("Noted.").count()).toBe(2);
  });

  test("sessions are made, switched, paged and deleted, and each keeps its draft", async () => {
    const { page, create } = await open(["Hello."]);
    const links = page.getByRole("navigation").getByRole("link");
    await say(page, "The first");
    await shows(page, "Hello.");
    await messageField(page).fill("a draft");
    await button(page, "New session").click();
    await page.getByText("What shall we work on?").waitFor();
    expect(await messageField(page).inputValue()).toBe("");
    await links.getByText("The first").click();
    await shows(page, "Hello.");
    expect(await messageField(page).inputValue()).toBe("a draft");

    const deleted = page.url();
    await button(page, "Delete The first").press("Enter");
    await button(page, "Delete").click();
    await page.getByText("What shall we work on?").waitFor();
    expect(await links.count()).toBe(1);
    await page.goto(deleted);
    await page.getByText("This session no longer exists.").waitFor();

    await Promise.all(Array.from({ length: 30 }, () => create()));
    await page.reload();
    await soon(() => links.count()).toBe(30);
    await button(page, "Show older sessions").click();
    await soon(() => links.count()).toBe(31);
  });

  test("Enter sends, but not with Shift or inside an input method", async () => {
    const { page, requests } = await open(["Sent."]);
    await page.keyboard.type("a");
    await messageField(page).dispatchEvent("keydown", { key: "Enter", isComposing: true });
    await messageField(page).dispatchEvent("keydown", { key: "Enter", keyCode: 229 });
    for (const key of ["Shift+Enter", "b", "Enter"]) await page.keyboard.press(key);
    await shows(page, "Sent.");
    expect(await page.getByRole("article", { name: "You" }).allTextContents()).toEqual(["a\nb"]);
    expect(requests).toHaveLength(1);
  });

  test("it finds its way back after the server is killed", async () => {
    const { page, kill, restart } = await open(["Before.", "After."]);
    await say(page, "One");
    await shows(page, "Before.");
    await idle(page);
    await kill();
    await page.getByText("Reconnecting").waitFor();
    await say(page, "Two");
    await restart();
    await soon(() => page.getByRole("article").allInnerTexts()).toEqual(["One", "Before.", "Two", "After."]);
  });

  test("a message that never reached the server is the draft after a reload", async () => {
    const { page } = await open();
    await page.route("**/commands", (route) => route.abort());
    await say(page, "Precious");
    expect(await messageField(page).inputValue()).toBe("");
    await page.reload();
    expect(await messageField(page).inputValue()).toBe("Precious");
  });

  test("on a phone nothing sticks out, the list is a drawer, and the colours follow the system", async () => {
    const long = "x".repeat(300);
    const text = `${long}\n\n\`\`\`\n${long}\n\`\`\`\n\n|${long}|\n|-|\n|a|\n\nThe end.`;
    const { page } = await open([toolCall("read", { path: long }), text], { browser: PHONE });
    await messageField(page).fill(long);
    await button(page, "Send").tap();
    await shows(page, "The end.");
    const overflows = await page
      .locator("html, main, .scroller, .dock")
      .evaluateAll((boxes) => boxes.map((box) => box.scrollWidth - box.clientWidth));
    expect(overflows).toEqual([0, 0, 0, 0]);

    expect(await page.getByRole("navigation").isVisible()).toBe(false);
    await button(page, "Show sessions").tap();
    await button(page, "New session").tap();
    await page.getByRole("navigation").waitFor({ state: "hidden" });

    const red = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
    expect(await red()).toBeGreaterThan(200);
    await page.emulateMedia({ colorScheme: "dark" });
    expect(await red()).toBeLessThan(50);
  });
});
