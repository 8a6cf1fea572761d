import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync } from "node:fs";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { onAbort } from "../../base/async/abort.ts";
import { codeOf, messageOf, PinionError } from "../../base/errors.ts";
import { MAX_SPILL_BYTES } from "../../base/limits.ts";
import { findProcessTree, hasProcessGroup, isAlive, killProcessTree, newTreeMark } from "../../base/process-tree.ts";
import type { ProcessHandle, ProcessTree, SpawnOptions } from "../workspace.ts";
import { PipePool, SYSTEM_ENV } from "./output-pipe.ts";

/** How long to go on reading after the exit, when a child that was left behind holds the pipes open. */
const LINGER_MS = 100;
/** Nothing announces the end of a process that is not our child. */
const POLL_MS = 250;

/** Copies its input to the file `$1`, which starts over at its limit. It never stops reading, as that would end the job. */
const LOG_WRITER = `umask 077; trap '' XFSZ; ulimit -f ${MAX_SPILL_BYTES / 512}
until cat >>"$1"; do echo '[The log was full, and starts over here.]' >"$1" || exec cat >/dev/null; done`;

const sharedPipes = new PipePool();

export interface ProcessOptions extends SpawnOptions {
  /**
   * Open files that the program gets as descriptors 3, 4 and so on. A program that wraps a command, and may outlast it,
   * takes a `pipe` first, and writes the command's exit code there.
   */
  fds?: (number | "ignore" | "pipe")[];
  pipes?: PipePool;
}

export async function startProcess(
  program: string,
  args: string[],
  { cwd, env, signal, mergeOutput, onStdout, onStderr, fds = [], pipes = sharedPipes }: ProcessOptions,
): Promise<ProcessHandle & { tree: LocalProcess }> {
  signal?.throwIfAborted();
  if (!existsSync(cwd)) throw new PinionError(`The working directory ${cwd} does not exist.`);
  const pipe = mergeOutput ? await pipes.open() : undefined;
  const output = pipe?.writeFd ?? "pipe";
  const mark = newTreeMark();
  try {
    const child = spawn(program, args, {
      cwd,
      env: { ...env, [mark]: "1" },
      stdio: ["ignore", output, output, ...fds],
      detached: process.platform !== "win32",
      windowsHide: true,
    });
    if (child.pid === undefined) throw (await once(child, "error"))[0];
    const readers = pipe ? [pipe.reader] : ([child.stdout, child.stderr] as Socket[]);
    readers[0]?.on("data", onStdout);
    readers[1]?.on("data", onStderr);
    const tree = new LocalProcess(child, child.pid, mark, readers);
    const stopListening = onAbort(signal, () => void tree.kill());
    return { tree, exitCode: tree.exitCode.finally(stopListening).finally(() => signal?.throwIfAborted()) };
  } catch (error) {
    pipe?.reader.destroy();
    const tooLong = "the command is longer than the system allows. Write it to a file and run that.";
    throw new PinionError(`Cannot run ${program}: ${codeOf(error) === "E2BIG" ? tooLong : messageOf(error)}`);
  } finally {
    if (pipe) closeSync(pipe.writeFd);
  }
}

/** A child of this process, with all that it starts. */
export class LocalProcess implements ProcessTree {
  readonly pid: number;
  /** Resolves when the output has ended too, or soon after the exit. */
  readonly exitCode: Promise<number>;
  /** Resolves when the child itself is gone. */
  readonly exited: Promise<void>;
  readonly #child: ChildProcess;
  readonly #mark: string;
  readonly #readers: Socket[];
  /** The readers, or the log writers that took their place, that have not come to the end of the output. */
  #openOutputs = 0;
  #code: number | undefined;
  #linger: NodeJS.Timeout | undefined;
  #resolve: (exitCode: number) => void = () => {};
  /** Unset once the group is empty, as the system may then give its id to another. */
  #group: number | undefined;
  #survivors: number[] = [];
  #isDetached = false;

  constructor(child: ChildProcess, pid: number, mark: string, readers: Socket[]) {
    this.pid = pid;
    this.#group = pid;
    this.#child = child;
    this.#mark = mark;
    this.#readers = readers;
    this.exitCode = new Promise((resolve) => {
      this.#resolve = resolve;
    });
    this.exited = new Promise((resolve) => child.on("exit", () => resolve()));
    for (const reader of readers) this.#watchOutput(reader);
    child.stdio[3]?.on("error", () => {}).once("data", (code) => this.#onExit(Number(String(code))));
    child.on("exit", (code, signal) => {
      // `kill PID` is meant for the job, and not only for its shell.
      if (signal && this.#isDetached) killProcessTree(this.#liveGroup(), mark);
      this.#onExit(code ?? 128 + constants.signals[signal ?? "SIGKILL"]);
    });
  }

  isRunning(): boolean {
    if (this.#isChildAlive || this.#openOutputs > 0) return true;
    // This is asked after each command, and nearly always ends here, with no search.
    if (!this.#isDetached && this.#liveGroup() === undefined) return false;
    return this.#survivors.some(isAlive) || this.pids().length > 0;
  }

  pids(): number[] {
    if (this.#isChildAlive) return [this.pid];
    this.#survivors = findProcessTree(this.#liveGroup(), this.#mark);
    return this.#survivors;
  }

  async detach(logPath: string): Promise<void> {
    this.#isDetached = true;
    this.#child.unref();
    this.#stopReading();
    for (const reader of this.#readers.filter(({ readable }) => readable)) {
      const writer = spawn("sh", ["-c", LOG_WRITER, "pinion-log", logPath], {
        cwd: "/",
        env: SYSTEM_ENV,
        stdio: [reader, "ignore", "ignore"],
        detached: true,
      });
      writer.on("error", () => reader.resume()).unref();
      if (writer.pid === undefined) continue;
      this.#watchOutput(writer);
      reader.destroy();
    }
    await this.exitCode;
    while (this.isRunning()) await sleep(POLL_MS, undefined, { ref: false });
  }

  async kill(): Promise<void> {
    killProcessTree(this.#liveGroup(), this.#mark);
    // A process that we may not kill must not hold the caller.
    this.#finishSoon();
    for (let waited = 0; waited < 1000 && this.isRunning(); waited += 10) await sleep(10);
  }

  get #isChildAlive(): boolean {
    return this.#child.exitCode === null && this.#child.signalCode === null;
  }

  #liveGroup(): number | undefined {
    if (this.#group !== undefined && !this.#isChildAlive && !hasProcessGroup(this.#group)) this.#group = undefined;
    return this.#group;
  }

  #watchOutput(output: NodeJS.EventEmitter): void {
    this.#openOutputs++;
    output.on("close", () => {
      if (--this.#openOutputs === 0 && this.#code !== undefined) this.#finish();
    });
  }

  #onExit(code: number): void {
    this.#code ??= code;
    if (this.#openOutputs === 0) this.#finish();
    else this.#finishSoon();
  }

  #finishSoon(): void {
    // Timers run before pending reads, so a busy event loop gets one more turn.
    this.#linger ??= setTimeout(() => setImmediate(() => this.#finish()), LINGER_MS);
  }

  #finish(): void {
    clearTimeout(this.#linger);
    this.#stopReading();
    this.#resolve(this.#code ?? 128 + constants.signals.SIGKILL);
  }

  /** The pipes are drained rather than closed, or a server in the background would die of its next log line. */
  #stopReading(): void {
    for (const reader of this.#readers) if (!reader.destroyed) reader.removeAllListeners("data").resume().unref();
    const status = this.#child.stdio[3] as Socket | undefined;
    if (status && !status.destroyed) status.unref();
  }
}
