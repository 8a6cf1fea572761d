import { join } from "node:path";
import { getDefaultSessionDir } from "../../src/history/locations.ts";
import type { world } from "../support/cli.ts";
import type { startPty } from "../support/pty.ts";

export type Home = Awaited<ReturnType<typeof world>>;
export type Pty = ReturnType<typeof startPty>;

/** Sends a line, and waits for what it shows. */
export async function run(pty: Pty, line: string, shows: string | RegExp) {
  pty.paste(line);
  pty.press("enter");
  await pty.waitFor(shows);
}

/** Sends a prompt, and waits until its run is over. */
export async function talk(pty: Pty, prompt: string, answer: string) {
  await run(pty, prompt, answer);
  await pty.waitForGone(/working/i);
}

/** Moves down to a row, and presses Enter. */
export async function choose(pty: Pty, label: string) {
  await pty.waitFor(() => pty.screen().includes(label));
  const lines = pty.screen().split("\n");
  const steps =
    lines.findLastIndex((line) => line.includes(label)) - lines.findLastIndex((line) => line.includes("→ "));
  pty.press(...Array(Math.abs(steps)).fill(steps < 0 ? "up" : "down"), "enter");
}

export const agentJson = (home: Home, name: string) => JSON.parse(home.read(join(home.agentDir, name)));

/** A stored session in which the user and the model take turns to say `texts`. */
export function storeSession(home: Home, id: string, texts: string[], cwd = home.cwd) {
  const timestamp = "2026-01-01T00:00:00.000Z";
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
  const usage = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0, totalTokens: 2, cost };
  const reply = { role: "assistant", api: "openai-completions", provider: "mock", model: "wren-1", usage };
  const entries = texts.map((text, at) => ({
    type: "message",
    id: `e${at}`,
    parentId: at ? `e${at - 1}` : null,
    timestamp,
    message: {
      ...(at % 2 ? { ...reply, stopReason: "stop" } : { role: "user" }),
      content: [{ type: "text", text }],
      timestamp: Date.parse(timestamp),
    },
  }));
  const lines = [{ type: "session", version: 3, id, timestamp, cwd }, ...entries].map((line) => JSON.stringify(line));
  return home.write(join(getDefaultSessionDir(cwd, home.agentDir), `2026_${id}.jsonl`), `${lines.join("\n")}\n`);
}
