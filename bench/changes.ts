// npm run bench:changes -- [--files N] [--commands N]
// What the tracking of changes adds to a command in a large repository, beside `git status`, and what it stores.
import { execFile, execFileSync } from "node:child_process";
import { join } from "node:path";
import { parseArgs, promisify } from "node:util";
import { PINION_SCRIPT } from "./support/agents.ts";
import { Home } from "./support/home.ts";
import { scriptedServer } from "./support/scripted-server.ts";
import { median, verdict } from "./support/workloads.ts";

const FILES_PER_FOLDER = 20;
const MAX_TIMES_GIT_STATUS = 2.5;

const { values } = parseArgs({
  options: { files: { type: "string", default: "50000" }, commands: { type: "string", default: "15" } },
});

let calls: [name: string, input: object][] = [];
let askedAt: number[] = [];
const server = await scriptedServer(() => {
  const [name, input] = calls[askedAt.push(performance.now()) - 1] ?? [];
  if (!name) return { deltas: [{ content: "Done." }] };
  const call = { index: 0, id: `call_${askedAt.length}`, function: { name, arguments: JSON.stringify(input) } };
  return { deltas: [{ tool_calls: [call] }], finish: "tool_calls" };
});
const home = new Home(server.url);
const { cwd, env } = home;
const shell = (script: string): string => execFileSync("bash", ["-ec", script], { cwd, env, encoding: "utf8" });

/** The time from each request to the next, which is what its call took. */
async function timeCalls(list: typeof calls, ...flags: string[]): Promise<number[]> {
  [calls, askedAt] = [list, []];
  const running = promisify(execFile)(process.execPath, [PINION_SCRIPT, "-p", "Go.", ...flags], { cwd, env });
  running.child.stdin?.end();
  await running;
  return askedAt.slice(1).map((time, at) => time - (askedAt[at] ?? 0));
}

try {
  const source = (n: number): string => `export const value${n} = ${n};\n`.repeat(40);
  for (let n = 0; n < Number(values.files); n++) {
    const folder = Math.floor(n / FILES_PER_FOLDER);
    home.write(`p${folder % 50}/m${folder}/f${n}.ts`, source(n));
  }
  shell("git init -q; git add .; git -c user.name=A -c user.email=a@example.test -c gc.auto=0 commit -qm 1; git gc -q");
  // Git reads every file that is as new as its index, so the index is written once more, a second later.
  shell("sleep 1; git status");
  const status = median(
    Array.from({ length: 9 }, () => {
      const start = performance.now();
      execFileSync("git", ["status"], { cwd, env });
      return performance.now() - start;
    }),
  );

  await timeCalls([["edit", { path: "p0/m0/f0.ts", edits: [{ oldText: source(0), newText: source(1) }] }]]);
  const stored = shell(`find "${join(env.HOME, ".pi/agent/pinion/changes")}" -type f -exec cat {} + | wc -c`).trim();
  console.log(`One edit of a file of ${source(0).length} bytes stores ${stored} bytes.`);

  const commands = Array.from({ length: Number(values.commands) }, (_, n): (typeof calls)[number] => [
    "bash",
    { command: `echo ${n} >> p1/m1/f20.ts` },
  ]);
  const [firstOff = 0, ...off] = await timeCalls(commands, "--no-undo");
  const [first = 0, ...on] = await timeCalls(commands);
  const added = median(on) - median(off);
  const figure = (ms: number): string => `${ms.toFixed(0)} ms, ${(ms / status).toFixed(1)} times git status`;
  console.log(`git status takes ${status.toFixed(0)} ms. A process's first command gains ${figure(first - firstOff)}.`);
  verdict(added <= MAX_TIMES_GIT_STATUS * status, `Each later command gains ${figure(added)}.`);
} finally {
  server.close();
  home.remove();
}
