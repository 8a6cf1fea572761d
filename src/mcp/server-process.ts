import type { ChildProcess, ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { pause } from "../base/async/abort.ts";
import { codeOf, messageOf, PinionError } from "../base/errors.ts";
import { isFolder } from "../base/fs/is-folder.ts";
import { startHelperShell } from "../base/helper-shell.ts";
import { MAX_RECORD_BYTES, MEGABYTE } from "../base/limits.ts";
import { killProcessTree, newTreeMark } from "../base/process-tree.ts";
import { spawnProgram, terminate } from "../base/programs.ts";
import { LineSplitter } from "../base/text/lines.ts";
import { expandHome, resolvePath } from "../config/paths.ts";
import { shellEnv } from "../tools/bash/env.ts";
import type { McpStdioServerConfig } from "./config.ts";
import { type McpHost, resolveValues } from "./host.ts";

const STDERR_TAIL_CHARS = 2000;
/** How long a server gets to end by itself, after its stdin closes and again after SIGTERM. */
const GRACE_MS = 200;
const POSIX = process.platform !== "win32";

interface Launch {
  command: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export async function startServer(
  config: McpStdioServerConfig,
  host: McpHost,
  signal: AbortSignal,
): Promise<ServerProcess> {
  const cwd = resolvePath(config.cwd ?? ".", host.cwd);
  if (!isFolder(cwd)) throw new PinionError(`Its "cwd", ${cwd}, is not a folder.`);
  const env = shellEnv({
    secretVariables: () => host.modelRegistry.getSecretVariables(),
    env: await resolveValues(config.env, "env"),
  });
  signal.throwIfAborted();
  const server = new ServerProcess();
  await server.start({ command: expandHome(config.command), args: (config.args ?? []).map(expandHome), cwd, env });
  return server;
}

/** A server's process and all that it starts. It needs nothing of the protocol's client, so it can start while that loads. */
export class ServerProcess {
  onEnd?: () => void;
  onLine?: (line: string) => void;
  /** Why the server is gone. */
  ending: string | undefined;
  stderrTail = "";

  readonly #mark = newTreeMark();
  readonly #gone = new AbortController();
  #child: ChildProcessWithoutNullStreams | undefined;
  #watchdog: ChildProcess | undefined;

  async start({ command, args, cwd, env }: Launch): Promise<void> {
    const options = { cwd, env: { ...env, [this.#mark]: "1" }, detached: POSIX, windowsHide: true };
    const child = spawnProgram(command, args, options) as ChildProcessWithoutNullStreams;
    if (child.pid === undefined) {
      const [error] = await once(child, "error");
      const missing = 'there is no such program. "command" is one program, and its arguments go in "args".';
      throw new PinionError(`Cannot run ${command}: ${codeOf(error) === "ENOENT" ? missing : messageOf(error)}`);
    }
    this.#child = child;
    if (POSIX) this.#watchdog = startWatchdog(child.pid);
    const lines = new LineSplitter({
      onLine: (line) => this.onLine?.(line.toString()),
      limit: {
        bytes: MAX_RECORD_BYTES,
        onExceeded: () => this.end(`It sent a message of over ${MAX_RECORD_BYTES / MEGABYTE} MB.`),
      },
    });
    child.stdout.on("data", (chunk: Buffer) => lines.push(chunk));
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.stderrTail = (this.stderrTail + text).slice(-STDERR_TAIL_CHARS);
    });
    // A broken pipe is followed by the exit, which says more.
    child.stdin.on("error", () => {});
    child.on("exit", (code, signal) => {
      const finish = (): void => this.end(signal ? `It was ended by ${signal}.` : `It exited with code ${code}.`);
      child.on("close", finish);
      // A process that it left behind may hold the pipes open.
      void pause(GRACE_MS, this.#gone.signal).then(finish);
    });
    // An idle server does not keep the host alive. An open request does, through its timer.
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) (handle as Socket).unref();
  }

  write(text: string): void {
    this.#child?.stdin.write(text);
  }

  async close(): Promise<void> {
    const child = this.#child;
    if (child) {
      child.stdin.end();
      await pause(GRACE_MS, this.#gone.signal);
      terminate(child);
      await pause(GRACE_MS, this.#gone.signal);
    }
    this.end("It was stopped.");
  }

  end(ending: string): void {
    if (this.ending) return;
    this.ending = ending;
    if (this.#child && !POSIX) terminate(this.#child);
    else if (this.#child?.pid) killProcessTree(this.#child.pid, this.#mark);
    this.#child?.stdout.destroy();
    this.#watchdog?.kill("SIGKILL");
    this.#gone.abort();
    this.onEnd?.();
  }
}

/** Kills a process group once this process is gone, however it went: the system then closes the watchdog's stdin. */
function startWatchdog(group: number): ChildProcess | undefined {
  // Where there is no shell, the server still ends with its session.
  return startHelperShell(`read _; kill -s KILL -- -${group}`, ["pinion-watchdog"])?.child;
}
