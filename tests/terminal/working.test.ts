import { expect, test } from "vitest";
import { gate } from "../support/chat-server.ts";
import { world } from "../support/cli.ts";
import { openPty } from "../support/pty.ts";
import { choose, run } from "./commands-support.ts";

test("a prompt is answered, a command runs, and quitting leaves the conversation printed", async () => {
  const home = await world(["The **answer**"]);
  const pty = await openPty(home, { columns: 160 });
  pty.submit("hello");
  await pty.waitFor("The answer");
  pty.submit("/session");
  await pty.waitFor(".jsonl");
  expect(await pty.exit()).toBe(0);
  expect(pty.scrollback()).toMatch(/Pinion[\s\S]*hello[\s\S]*The answer[\s\S]*pinion --session/);
  expect(pty.scrollback().match(/\/hotkeys/g)).toHaveLength(1);
});

async function busy(...later) {
  const held = gate();
  const home = await world([{ text: "First answer", until: held.opened }, ...later]);
  const pty = await openPty(home);
  pty.submit("start");
  await pty.waitFor(() => home.requests.length === 1 && pty.screen().includes("Working"));
  pty.submit("turn left");
  pty.type("then rest");
  pty.press("alt+enter");
  await pty.waitFor(/Steering: turn left\n Follow-up: then rest/);
  return { home, pty, release: held.open };
}

test("Enter steers and Alt+Enter follows up, in that order", async () => {
  const { home, pty, release } = await busy("Turned", "Rested");
  release();
  await pty.waitFor("Rested");
  await pty.waitForGone(/Working|Steering|Follow-up/);
  expect(home.requests.map(({ text }) => [text.includes("turn left"), text.includes("then rest")])).toEqual([
    [false, false],
    [true, false],
    [true, true],
  ]);
});

test.for(["alt+up", "escape"])("%s puts the queue back before the draft", async (key) => {
  const { home, pty, release } = await busy();
  pty.type("draft");
  pty.press(key);
  await pty.waitFor(/turn left\n\nthen rest\n\ndraft/);
  if (key === "alt+up") release();
  await pty.waitForGone(/Working|Steering/);
  expect(pty.screen().includes("First answer")).toBe(key === "alt+up");
  expect(home.requests).toHaveLength(1);
});

test("/compact stops the run, and gives the queue back", async () => {
  const { pty } = await busy();
  await run(pty, "/compact", /─\nturn left\n\nthen rest\n─/);
  await pty.waitForGone(/Working|Steering/);
});

test("/fork keeps the queue after the chosen prompt", async () => {
  const { pty } = await busy();
  await run(pty, "/fork", "Fork from before");
  pty.press("enter");
  await pty.waitFor(/─\nstart\n\nturn left\n\nthen rest\n─/);
});

test("/tree takes no queue to another branch", async () => {
  const { pty } = await busy();
  await run(pty, "/tree", /→.*start/);
  pty.press("enter");
  await choose(pty, "No summary");
  await pty.waitFor(/─\nstart\n\nturn left\n\nthen rest\n─/);
  await pty.waitForGone(/Working|Steering/);
});

test.for(["/reload", "/undo"])("%s during a run says which key stops it", async (command) => {
  const { pty } = await busy();
  await run(pty, command, "Stop the run first, with esc.");
});

test("a folded paste shows the ! that makes it a command", async () => {
  const pty = await openPty(await world());
  pty.paste(`!${"true\n".repeat(11)}echo ran$((1+1))`);
  await pty.waitFor("![paste #1 +12 lines]");
  pty.press("enter");
  await pty.waitFor("ran2");
});

test("Ctrl+D gives the queue back, and quits only once there is none", async () => {
  const { pty } = await busy();
  pty.press("ctrl+d");
  await pty.waitFor(/─\nturn left\n\nthen rest\n─/);
  expect(await pty.exit()).toBe(0);
});

test("the model reads the output of ! and not of !!, and Esc stops a command", async () => {
  const home = await world(["Seen"]);
  const pty = await openPty(home);
  pty.submit("!echo open$((1+1))");
  await pty.waitFor(/! \$ echo.*\s+open2/);
  pty.submit("!!echo secret$((1+2)); sleep 100");
  await pty.waitFor("secret3");
  pty.press("escape");
  await pty.waitFor(/cancelled/i);
  pty.submit("well?");
  await pty.waitFor("Seen");
  expect(home.requests[0].text).toContain("open2");
  expect(home.requests[0].text).not.toContain("secret");
});

test("the command line's prompts and files are sent in turn", async () => {
  const home = await world(["Answer one", "Answer two"]);
  home.write("notes.txt", "a heron's notes");
  const pty = await openPty(home, { args: ["@notes.txt", "first", "second"] });
  await pty.waitFor("Answer two");
  expect(home.requests[0].text).toContain("a heron's notes");
  expect(home.requests[0].text).not.toContain('"second"');
});

test("the footer shows no price for a plan", async () => {
  const home = await world([{ text: "Done", usage: { prompt_tokens: 12_000, completion_tokens: 500 } }]);
  const model = {
    id: "wren-1",
    name: "M",
    input: ["text"],
    cost: { input: 1, output: 1 },
    contextWindow: 99_000,
    maxTokens: 99,
  };
  const provider = JSON.stringify({ baseUrl: home.url, api: "openai-completions", models: [model] });
  const oauth = "{ name: 'Club', isSubscription: true, login() {}, refreshToken() {}, getApiKey: (c) => c.access }";
  home.write("club.js", `export default (pi) => pi.registerProvider("club", { ...${provider}, oauth: ${oauth} });`);
  const club = { type: "oauth", access: "token", refresh: "r", expires: Date.now() + 3_600_000 };
  home.agentFile("pinion/sign-ins/auth.json", { version: 1, signIns: { club } });
  const pty = await openPty(home, { args: ["-e", "./club.js", "--model", "club/wren-1"] });
  pty.submit("go");
  await pty.waitFor(/↑12k ↓500 plan \d/);
  await pty.waitForGone("Working");
  expect(pty.screen()).not.toContain("$");
});

test("the footer follows the branch, the model, the thinking level and what was spent", async () => {
  const home = await world([{ text: "Done", usage: { prompt_tokens: 12_000, completion_tokens: 500 } }]);
  home.write(".git/HEAD", "ref: refs/heads/trunk\n");
  const pty = await openPty(home, { args: ["--thinking", "low"] });
  await pty.waitFor("(trunk)");
  home.write(".git/HEAD", "ref: refs/heads/fix/it\n");
  await pty.waitFor("(fix/it)");
  pty.submit("go");
  await pty.waitFor(/↑12k ↓500 \$0\.029 9\.8%\/128k +wren-1 · low/);
  pty.press("shift+tab");
  await pty.waitFor("wren-1 · medium");
  pty.press("ctrl+p");
  await pty.waitFor("heron-2");
});
