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
/** A call in these pieces takes a second to arrive, as some 50 tokens do. */
const SLOW_CALL = { pieces: 10, gapMs: 100 };
const MAX_TIMES_GIT_STATUS = 2.5;

const { values } = parseArgs({
  options: { files: { type: "string", default: "50000" }, commands: { type: "string", default: "15" } },
});

let calls: [name: string, input: object][] = [];
let askedAt: number[] = [];
let isFirstCallSlow = false;
const server = await scriptedServer(() => {
  const [name, input] = calls[askedAt.push(performance.now()) - 1] ?? [];
  if (!name) return { deltas: [{ content: "Done." }] };
  const call = { index: 0, id: `call_${askedAt.length}`, function: { name, arguments: JSON.stringify(input) } };
  const { pieces, gapMs } = isFirstCallSlow && askedAt.length === 1 ? SLOW_CALL : { pieces: 1, gapMs: 0 };
  const rest = Array.from({ length: pieces - 1 }, () => ({ index: 0, function: { arguments: " " } }));
  return { deltas: [call, ...rest].map((piece) => ({ tool_calls: [piece] })), gapMs, finish: "tool_calls" };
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
  const added = median((await timeCalls(commands)).slice(1)) - median(await timeCalls(commands, "--no-undo"));
  const addedToFirst = async (): Promise<number> => {
    const samples: number[] = [];
    while (samples.length < 5) {
      const [off = 0] = await timeCalls(commands.slice(0, 1), "--no-undo");
      const [on = 0] = await timeCalls(commands.slice(0, 1));
      samples.push(on - off);
    }
    return median(samples);
  };
  const report = (what: string, ms: number): void =>
    verdict(
      ms <= MAX_TIMES_GIT_STATUS * status,
      `${what} gains ${ms.toFixed(0)} ms, ${(ms / status).toFixed(1)} times git status.`,
    );
  console.log(`git status takes ${status.toFixed(0)} ms.`);
  report("A process's first command, if its call arrives at once,", await addedToFirst());
  isFirstCallSlow = true;
  report("The same, if its call takes a second to arrive,", await addedToFirst());
  report("Each later command", added);
} finally {
  server.close();
  home.remove();
}
