import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { watch } from "node:fs";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { PINION_SCRIPT } from "../support/agents.ts";
import { Home } from "../support/home.ts";
import { scriptedServer } from "../support/scripted-server.ts";

const SET_UP = "mkdir d; for n in $(seq 40); do seq $n 2000 > d/$n; done; seq 9 | tee a b > c; ln c twin; ln -s a link";
const CALLS: [name: string, input: object][] = [
  ["bash", { command: "sed -i s/1/one/ d/1?; rm d/2?; chmod 600 a; echo more >> c" }],
  ["write", { path: "new/file", content: "written\n" }],
  ["bash", { command: "rm b link; mkdir b; mv d/3? b; echo file > link" }],
];
const FINGERPRINT =
  "find . -mindepth 1 ! -name '.pinion-*.tmp' -printf '%p %y %m %l\\n' | sort; cat a c twin d/* 2>&1 | cksum";
const MAX_DELAY_MS = 40;
/** Killing the agent does not kill its command, which needs this long to end. */
const COMMAND_ENDS_MS = 150;

export interface UndoKillCounts {
  /** Of runs, in a call or the tracking around it. */
  kills: number;
  undoKills: number;
  faults: string[];
}

/** Kills a run, and then the undo of it. One more undo must leave the folder as it was before the run. */
export async function* killUndos(random: () => number): AsyncGenerator<UndoKillCounts> {
  const counts: UndoKillCounts = { kills: 0, undoKills: 0, faults: [] };
  let turn = 0;
  let onCall: ((turn: number) => void) | undefined;
  const server = await scriptedServer(() => {
    onCall?.(turn);
    const [name, input] = CALLS[turn++] ?? [];
    const call = { index: 0, id: `call_${turn}`, function: { name, arguments: JSON.stringify(input) } };
    return name ? { deltas: [{ tool_calls: [call] }], finish: "tool_calls" } : { deltas: [{ content: "Done." }] };
  });
  try {
    for (let round = 1; ; round++) {
      const home = new Home(server.url);
      const { cwd, env } = home;
      const shell = (script: string): string =>
        execFileSync("bash", ["-c", script], { cwd, encoding: "utf8", stdio: "pipe" });
      const pinion = async (
        args: string[],
        arm?: (kill: () => void) => void,
      ): Promise<{ code: number | null; stderr: string }> => {
        const child = spawn(process.execPath, [PINION_SCRIPT, ...args], {
          cwd,
          env,
          stdio: ["ignore", "ignore", "pipe"],
        });
        arm?.(() => child.kill("SIGKILL"));
        const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, "close")]);
        return { code, stderr };
      };
      shell(SET_UP);
      const before = shell(FINGERPRINT);

      const [fatalCall, delayMs, undoDelayMs] = [CALLS.length, MAX_DELAY_MS, 4].map((most) =>
        Math.floor(random() * most),
      );
      turn = 0;
      // The first call also loads the tracker and takes the snapshot.
      const run = await pinion(["-p", "Go."], (kill) => {
        onCall = (at) => at === fatalCall && setTimeout(kill, at === 0 ? 4 * (delayMs ?? 0) : delayMs);
      });
      await sleep(COMMAND_ENDS_MS);
      const watcher = watch(cwd);
      const first = await pinion(["undo"], (kill) => watcher.once("change", () => setTimeout(kill, undoDelayMs)));
      watcher.close();
      const last = first.code === null && shell(FINGERPRINT) !== before ? await pinion(["undo"]) : first;

      counts.kills += Number(run.code === null);
      counts.undoKills += Number(first.code === null);
      if (shell(FINGERPRINT) !== before)
        counts.faults.push(`round ${round}: the folder is not as it was. ${last.stderr}`);
      home.remove();
      yield counts;
    }
  } finally {
    server.close();
  }
}
