// npm run bench:tasks -- --model NAME [--only NAME,NAME] [--max-time 5m] [--max-turns 15] [--verify] [--log DIR] [-- PINION FLAGS]
// Gives a real model small everyday tasks, with your keys and models.json, and counts those that it solves.
// The model works in Pinion's sandbox, unless the flags have --no-sandbox. A task's check runs its code outside.
// With --verify, Pinion is given each task's check too. No run may then exit with 0 while its check fails.
import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { runWorkloads } from "./support/workloads.ts";
import { type Attempt, attempt } from "./tasks/attempt.ts";
import { TASKS, type Task } from "./tasks/list.ts";

const USAGE_ERROR = 2;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    model: { type: "string" },
    only: { type: "string" },
    "max-time": { type: "string", default: "5m" },
    "max-turns": { type: "string", default: "15" },
    verify: { type: "boolean", default: false },
    log: { type: "string" },
  },
});
if (!values.model) throw new Error("Name the model to try, such as --model local.");

const flags = [
  // Each task runs in another folder.
  ...["--model", values.model.replace(/^local\/(\.\.?\/.*)/, (_, path: string) => `local/${resolve(path)}`)],
  ...["--max-time", values["max-time"], "--max-turns", values["max-turns"]],
  ...["--no-context-files", "--no-skills", "--no-extensions", "--no-mcp"],
  ...(positionals.includes("--no-sandbox") ? [] : ["--sandbox"]),
  ...positionals,
];
const attempts: Attempt[] = [];
const verified: Attempt[] = [];

async function run(name: string, task: Task): Promise<void> {
  const isVerified = values.verify && "check" in task;
  const outcome = await attempt(task, isVerified ? [...flags, `--verify=${task.check}`] : flags);
  const { solved, exitCode, replies, tokens, seconds, events } = outcome;
  // Pinion has said what is wrong with the set-up, and no other task would fare better.
  if (exitCode === USAGE_ERROR) process.exit(USAGE_ERROR);
  attempts.push(outcome);
  if (isVerified) verified.push(outcome);
  if (values.log) {
    mkdirSync(values.log, { recursive: true });
    writeFileSync(join(values.log, `${name}.jsonl`), events);
  }
  console.log(
    `${name.padEnd(12)} ${solved ? "solved" : "FAILED"}  exit ${exitCode}, ${replies} replies, ${tokens} tokens, ${seconds} s`,
  );
}

await runWorkloads(
  values.only,
  Object.fromEntries(Object.entries(TASKS).map(([name, task]) => [name, () => run(name, task)])),
);
const solved = attempts.filter((each) => each.solved).length;
const unnoticed = (all: Attempt[]): number => all.filter((each) => !each.solved && each.exitCode === 0).length;
console.log(`${solved} of ${attempts.length} solved; ${unnoticed(attempts)} failed with exit code 0`);
if (values.verify)
  console.log(`${unnoticed(verified)} of ${verified.length} verified runs gave 0 while their check fails`);
if (unnoticed(verified) > 0) process.exitCode = 1;
