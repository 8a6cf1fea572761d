import { closeSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { PinionError } from "../../base/errors.ts";
import { newTreeMark, type ProcessRow } from "../../base/process-tree.ts";
import type { OutputPipe, PipePool } from "../local/output-pipe.ts";
import { KILLED, ProcessOutput } from "../local/process-output.ts";
import type { ProcessTree, SpawnOptions } from "../workspace.ts";
import { CONTROL_FOLDER, type Scratch } from "./scratch.ts";
import { quote, type Supervisor } from "./supervisor.ts";

const POLL_MS = 250;
/** A sandbox that does not start or kill a command in this time has been jammed by another. */
const UNRESPONSIVE_MS = 5000;

/** Opens the pipes that a command prints to: one, or one for each stream. */
export async function openPipes(pool: PipePool, { mergeOutput }: SpawnOptions): Promise<OutputPipe[]> {
  const opened = await Promise.all([pool.open(), ...(mergeOutput ? [] : [pool.open()])]);
  const pipes = opened.filter((pipe) => pipe !== undefined);
  if (pipes.length === opened.length) return pipes;
  for (const { writeFd } of pipes) closeSync(writeFd);
  throw new PinionError("The sandbox cannot make a pipe. It needs mkfifo, and room in the temporary folder.");
}

/** A command in a sandbox, with all that it starts. Its process ids are those that the sandbox's other commands see. */
export class SandboxedCommand implements ProcessTree {
  readonly exitCode: Promise<number>;
  /** Resolves when the command runs, or never will. */
  readonly started: Promise<void>;
  /** The process that waits for the command. It is Pinion's own, and not the command's. */
  runner: number | undefined;
  isInBackground = false;
  readonly #supervisor: Supervisor;
  readonly #output: ProcessOutput;
  readonly #mark = newTreeMark();
  readonly #watch: NodeJS.Timeout;
  #pid: number | undefined;
  #hasExited = false;

  constructor(supervisor: Supervisor, scratch: Scratch, pipes: OutputPipe[], words: string[], options: SpawnOptions) {
    this.#supervisor = supervisor;
    pipes[0]?.reader.on("data", options.onStdout);
    pipes[1]?.reader.on("data", options.onStderr);
    this.#output = new ProcessOutput(pipes.map(({ reader }) => reader));
    this.exitCode = this.#output.exitCode;

    let onStarted = (): void => {};
    // Until the command has opened the pipes, they would seem to have ended.
    this.started = new Promise<void>((resolve) => {
      onStarted = resolve;
    }).then(() => {
      for (const { writeFd } of pipes) closeSync(writeFd);
    });
    const name = scratch.save(scriptOf(words, { ...options.env, [this.#mark]: "1" }, options.cwd, pipes));
    const onExit = (code: number): void => {
      this.#hasExited = true;
      onStarted();
      stopListening();
      clearInterval(this.#watch);
      rmSync(join(scratch.own, "control", name), { force: true });
      // `kill PID` is meant for the job, and not only for its shell.
      if (code > 128 && this.isInBackground) void this.kill();
      this.#output.onExit(code);
    };
    const onStart = (pid: number, runner: number): void => {
      this.#pid = pid;
      this.runner = runner;
      onStarted();
    };
    const stopListening = supervisor.run(name, { onStart, onExit });

    // A runner that was killed reports nothing. One that has just ended gets time for its report to arrive.
    let silentMs = 0;
    this.#watch = setInterval(() => {
      silentMs = supervisor.processes().some(({ pid }) => pid === this.runner) ? 0 : silentMs + POLL_MS;
      if (!supervisor.isAlive || (this.runner && silentMs > POLL_MS)) onExit(KILLED);
      else if (silentMs > UNRESPONSIVE_MS) void supervisor.stop();
    }, POLL_MS);
  }

  isRunning(): boolean {
    return (!this.#hasExited && this.#supervisor.isAlive) || this.#output.isOpen || this.#members().length > 0;
  }

  pids(): number[] {
    if (!this.#hasExited && this.#pid) return [this.#pid];
    const members = this.#members();
    return members.filter(({ parent }) => !members.some(({ pid }) => pid === parent)).map(({ pid }) => pid);
  }

  async detach(logPath: string): Promise<void> {
    this.isInBackground = true;
    this.#watch.unref();
    this.#output.sendTo(logPath);
    await this.exitCode;
    while (this.isRunning()) await sleep(POLL_MS, undefined, { ref: false });
  }

  async kill(): Promise<void> {
    this.#watch.ref();
    await this.started;
    for (let waited = 0, members = this.#members(); members.length > 0; waited += 10, members = this.#members()) {
      if (waited > UNRESPONSIVE_MS) await this.#supervisor.stop();
      // The whole group dies at one stroke, so that none of it acts on the death of another.
      const group = members.some(({ leader }) => leader === this.#pid) && this.#pid ? [-this.#pid] : [];
      this.#supervisor.kill([...group, ...members.map(({ pid }) => pid)]);
      await sleep(10);
    }
    await this.exitCode;
    for (let waited = 0; waited < 1000 && this.isRunning(); waited += 10) await sleep(10);
  }

  #members(): ProcessRow[] {
    const tree = new Set([this.#pid]);
    return this.#supervisor.processes().filter(({ pid, parent, leader }) => {
      if (pid === this.runner) return false;
      const belongs = [pid, parent, leader].some((id) => tree.has(id)) || this.#supervisor.carries(pid, this.#mark);
      return belongs && tree.add(pid);
    });
  }
}

/** The runner's script. `$1` names it in its reports, and `$2` is `setsid`. Values stay out of any command line. */
function scriptOf(words: string[], env: NodeJS.ProcessEnv, cwd: string, pipes: OutputPipe[]): string {
  const [stdout, stderr = stdout] = pipes.map(({ name }) => `${CONTROL_FOLDER}/${name}`);
  const variables = Object.entries(env).flatMap(([name, value]) =>
    value !== undefined && /^[a-z_]\w*$/i.test(name) ? `${name}=${quote(value)}` : [],
  );
  return `trap : HUP INT TERM
(
exec >${stdout} 2>${stderr}
read -r pid rest </proc/self/stat; echo "$1 start $pid $$" >&3
cd ${quote(cwd)} || exit; unset OLDPWD PATH
export ${variables.join(" ")}
exec "$2" ${words.map(quote).join(" ")} 3>&-
)
echo "$1 exit $?" >&3
`;
}
