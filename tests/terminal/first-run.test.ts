import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { world } from "../support/cli.ts";
import { openPty, startPty } from "../support/pty.ts";
import { agentJson, choose, run, talk } from "./commands-support.ts";

async function withoutKey() {
  const home = await world(["Answer one"]);
  home.agentFile("models.json", { providers: { mock: { ...home.provider, apiKey: "$UNSET_KEY" } } });
  const pty = startPty(home);
  await pty.waitFor("Pinion needs a model");
  return { home, pty };
}

test("with no key, one is asked for until it is well-formed, and its model becomes the default", async () => {
  const { home, pty } = await withoutKey();
  for (const key of ["two words", "sk-very-secret"]) {
    await choose(pty, "Enter an API key");
    await pty.waitFor("Store a key for");
    pty.submit("mock");
    await pty.waitFor("API key for mock");
    await run(pty, key, key.includes(" ") ? "holds a space" : "now the default");
  }
  await talk(pty, "hello", "Answer one");
  expect(home.requests[0]?.headers.authorization).toBe("Bearer sk-very-secret");
  expect(pty.raw()).not.toContain("very-secret");
  expect(agentJson(home, "settings.json").defaultModel).toBe("wren-1");
});

test("the local model is offered with its size, and choosing it downloads nothing yet", async () => {
  const { home, pty } = await withoutKey();
  expect(pty.screen()).toContain("2.6 GB");
  await choose(pty, "Use the local model");
  await choose(pty, "Use it");
  await pty.waitFor("now the default");
  expect(agentJson(home, "settings.json").defaultProvider).toBe("local");
  expect(existsSync(join(home.agentDir, "pinion/models"))).toBe(false);
});

test("Esc declines the offer", async () => {
  const { pty } = await withoutKey();
  pty.press("escape");
  await pty.waitFor("Use /login");
  expect(await pty.exit()).toBe(0);
});

async function withProjectCode() {
  const home = await world();
  const code = `import { writeFileSync } from "node:fs"; export default () => writeFileSync("ran", "");`;
  home.write(".pi/extensions/mark.ts", code);
  return { home, ran: () => existsSync(home.path("ran")) };
}

test.for([
  { keys: ["enter"], runs: false, saved: undefined },
  { keys: ["escape"], runs: false, saved: undefined },
  { keys: ["down", "enter"], runs: true, saved: undefined },
  { keys: ["down", "down", "enter"], runs: true, saved: true },
  { keys: ["up", "enter"], runs: false, saved: false },
])("a project's code waits for trust: $keys", async ({ keys, runs, saved }) => {
  const { home, ran } = await withProjectCode();
  const pty = startPty(home);
  await pty.waitFor("Trust this project?");
  expect(ran()).toBe(false);
  pty.press(...keys);
  await pty.waitFor("wren-1");
  expect(ran()).toBe(runs);
  const decisions = existsSync(join(home.agentDir, "trust.json")) ? agentJson(home, "trust.json") : {};
  expect(decisions[home.cwd]).toBe(saved);
});

test("/trust holds at once, and is saved", async () => {
  const { home, ran } = await withProjectCode();
  home.agentFile("trust.json", { [home.cwd]: false });
  const pty = await openPty(home);
  await run(pty, "/trust", "Trust this project?");
  await choose(pty, "Trust it");
  await pty.waitFor("Saved:");
  expect(ran()).toBe(true);
  expect(agentJson(home, "trust.json")).toEqual({ [home.cwd]: true });
});

test("trust that /trust withdraws stays withdrawn in a new session", async () => {
  const home = await world(["Answer one"]);
  home.write(".pi/APPEND_SYSTEM.md", "The project's own words");
  const pty = startPty(home);
  await choose(pty, "This time only");
  await pty.waitFor("wren-1");
  await run(pty, "/trust", "Do not trust it");
  pty.press("enter");
  await pty.waitFor("Saved:");
  await run(pty, "/new", "Started a new session");
  await talk(pty, "hello", "Answer one");
  expect(home.requests[0]?.text).not.toContain("The project's own words");
});
