import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { codeOf, messageOf, PinionError } from "../base/errors.ts";
import { killProcessTree, newTreeMark } from "../base/process-tree.ts";
import type { SpawnOptions } from "./workspace.ts";

/** How long to go on reading after the exit, when a child that was left behind holds the pipes open. */
const LINGER_MS = 100;

interface ProcessOptions extends SpawnOptions {
  /** Open files that the program gets as descriptors 3, 4 and so on. */
  fds?: (number | "ignore")[];
}

export async function runProcess(
  program: string,
  args: string[],
  options: ProcessOptions,
): Promise<{ exitCode: number }> {
  const { cwd, signal } = options;
  signal?.throwIfAborted();
  if (!existsSync(cwd)) throw new PinionError(`The working directory ${cwd} does not exist.`);
  const exitCode = await supervise(program, args, options).catch((error: unknown) => {
    const tooLong = "the command is longer than the system allows. Write it to a file and run that.";
    throw new PinionError(`Cannot run ${program}: ${codeOf(error) === "E2BIG" ? tooLong : messageOf(error)}`);
  });
  signal?.throwIfAborted();
  return { exitCode };
}

function supervise(program: string, args: string[], options: ProcessOptions): Promise<number> {
  const { cwd, env, signal, onStdout, onStderr, fds = [] } = options;
  return new Promise((resolve, reject) => {
    const mark = newTreeMark();
    const child = spawn(program, args, {
      cwd,
      env: { ...env, [mark]: "1" },
      stdio: ["ignore", "pipe", "pipe", ...fds],
      detached: process.platform !== "win32",
      windowsHide: true,
    });
    child.on("error", reject);
    const { pid, stdout, stderr } = child;
    if (pid === undefined || !stdout || !stderr) return;

    let linger: NodeJS.Timeout | undefined;
    const kill = (): void => {
      killProcessTree(pid, mark);
      // A process that we may not kill must not hold the caller.
      linger ??= setTimeout(finish, LINGER_MS);
    };
    const finish = (): void => {
      clearTimeout(linger);
      signal?.removeEventListener("abort", kill);
      // The pipes are drained rather than closed, or a server in the background would die of its next log line.
      for (const pipe of [stdout, stderr]) (pipe.removeAllListeners("data").resume() as Socket).unref();
      resolve(child.exitCode ?? 128 + constants.signals[child.signalCode ?? "SIGKILL"]);
    };
    signal?.addEventListener("abort", kill, { once: true });
    stdout.on("data", onStdout);
    stderr.on("data", onStderr);
    child.on("close", finish);
    child.on("exit", () => {
      // Timers run before pending reads, so a busy event loop gets one more turn.
      linger ??= setTimeout(() => setImmediate(finish), LINGER_MS);
    });
  });
}
