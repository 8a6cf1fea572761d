import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { type AssistantMessage, contentText } from "../../src/ai/types/messages.ts";
import { PINION_SCRIPT } from "../support/agents.ts";
import type { Task } from "./list.ts";

const CHECK_TIMEOUT_MS = 20_000;

export interface Attempt {
  solved: boolean;
  exitCode: number | null;
  replies: number;
  tokens: number;
  seconds: number;
  /** The run's events, as JSON lines. */
  events: string;
}

/** Gives one task to a new `pinion` process, in a folder of its own. */
export async function attempt(task: Task, flags: string[]): Promise<Attempt> {
  const cwd = mkdtempSync(join(tmpdir(), "pinion-task-"));
  try {
    for (const [path, content] of Object.entries(task.files)) {
      mkdirSync(dirname(join(cwd, path)), { recursive: true });
      writeFileSync(join(cwd, path), content);
    }
    const started = performance.now();
    const args = [PINION_SCRIPT, ...flags, "--no-session", "--mode", "json", "-p", task.prompt];
    const child = spawn(process.execPath, args, { cwd, stdio: ["ignore", "pipe", "inherit"] });
    const [events, [exitCode]] = await Promise.all([text(child.stdout), once(child, "close")]);
    const seconds = Math.round((performance.now() - started) / 1000);

    const replies = repliesIn(events);
    const solved =
      "answer" in task
        ? task.answer.test(contentText(replies.at(-1)?.content ?? []))
        : spawnSync("bash", ["-c", task.check], { cwd, timeout: CHECK_TIMEOUT_MS }).status === 0;
    const tokens = replies.reduce((sum, { usage }) => sum + usage.totalTokens, 0);
    return { solved, exitCode, replies: replies.length, tokens, seconds, events };
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

function repliesIn(events: string): AssistantMessage[] {
  return events
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line))
    .flatMap(({ type, message }) => (type === "message_end" && message.role === "assistant" ? message : []));
}
