// A sandbox is one bubblewrap, in which a small shell loop starts each command. Commands can disturb that loop, so no
// guard depends on it: its reports are only numbers, and the sandbox is watched and ended from outside.
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { constants, openSync } from "node:fs";
import type { AddressInfo, Server, Socket } from "node:net";
import { text } from "node:stream/consumers";
import { orElse, PinionError } from "../../base/errors.ts";
import { carries, type ProcessRow, processesIn, readProc } from "../../base/process-tree.ts";
import { type Confinement, OWN_SHELL, spawnBubblewrap } from "./bubblewrap.ts";
import { type PinnedFile, pin } from "./paths.ts";
import { CONTROL_FOLDER } from "./scratch.ts";

const PROXY_HOST = "127.0.0.1";
/** Unusual, so that no server of the project wants it. */
const PROXY_PORT = 18_118;
export const PROXY_ADDRESS: Pick<AddressInfo, "address" | "port"> = { address: PROXY_HOST, port: PROXY_PORT };
const MAX_REPORT_CHARS = 100;

/** Opens the proxy's socket in the sandbox's network, and hands it out. No process stays behind to relay. */
const HAND_OUT_SOCKET = `const server = net.createServer().listen(${PROXY_PORT}, "${PROXY_HOST}", () => process.send("", server));
process.on("disconnect", () => process.exit())`;

/** Process 1, which no command can signal. It reaps orphans, and starts the loop again if a command has killed it. */
const SERVE = `exec 2>/dev/null 3>&1; echo 1000 >/proc/self/oom_score_adj; SETSID=$(command -v setsid); echo ready
until (while read -r line; do eval "$line"; done; exit 0); do :; done`;
const AWAIT_JOBS = "while kill -s 0 -- -1 && sleep 0.2; do :; done";

export const quote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

export interface SupervisorSetup extends Confinement {
  /** The most processes and threads. The kernel holds all users but root to it. */
  processes?: number;
  /** Serves the proxy's socket, and returns what ends that. */
  proxy?(listener: Server): () => void;
}

export interface CommandListener {
  /** `runner` is the process that waits for the command. */
  onStart(pid: number, runner: number): void;
  onExit(code: number): void;
}

/** A running sandbox, as seen from outside. */
export class Supervisor {
  /** This machine's id of the sandbox's process 1. */
  readonly pid: number;
  /** The sandbox's /tmp. It can still be read once the sandbox has ended, and whoever takes it closes it. */
  readonly tmp: PinnedFile;
  readonly ended: Promise<void>;
  readonly #child: ChildProcess;
  readonly #proc: PinnedFile;
  readonly #listeners = new Map<string, CommandListener>();
  #isAlive = true;

  static async start(setup: SupervisorSetup): Promise<Supervisor> {
    const { processes, proxy, keepJobs } = setup;
    const script = [
      proxy ? `${quote(process.execPath)} -e ${quote(HAND_OUT_SOCKET)} </dev/null || exit` : "",
      "unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE",
      // The option has another letter in dash.
      processes ? `{ ulimit -u ${processes} || ulimit -p ${processes}; } 2>/dev/null` : "",
      SERVE,
      keepJobs ? AWAIT_JOBS : "",
    ];
    const child = spawnBubblewrap(setup, script.join("\n"), proxy !== undefined);
    const [stdin, stdout, stderr, , info] = child.stdio as unknown as [Socket, Socket, Socket, unknown, Socket];
    stdin.on("error", () => {});
    child.once("message", (_, listener) => {
      const stopProxy = proxy?.(listener as Server);
      child.once("exit", () => stopProxy?.());
      // The channel is closed before any command could write to it.
      child.disconnect();
    });
    const errors = text(stderr);
    const failure = once(child, "exit").then(async () => {
      throw new PinionError(`The sandbox could not start: ${(await errors).trim()}`);
    });
    const [facts] = await Promise.race([Promise.all([once(info, "data"), once(stdout, "data")]), failure]);
    for (const stream of [stderr, info]) stream.unref();
    return new Supervisor(child, Number(/"child-pid": *(\d+)/.exec(String(facts))?.[1]));
  }

  private constructor(child: ChildProcess, pid: number) {
    this.pid = pid;
    this.#child = child;
    const open = (path: string): PinnedFile => pin(openSync(`/proc/${pid}/root${path}`, constants.O_DIRECTORY));
    this.#proc = open("/proc");
    this.tmp = open("/tmp");
    let unfinished = "";
    child.stdout?.on("data", (data) => {
      const lines = (unfinished + data).split("\n");
      unfinished = lines.pop()?.slice(0, MAX_REPORT_CHARS) ?? "";
      for (const line of lines) this.#onReport(line);
    });
    this.ended = once(child, "exit").then(() => {
      this.#isAlive = false;
      this.#proc[Symbol.dispose]();
    });
    this.keepProcessAlive(false);
  }

  get isAlive(): boolean {
    return this.#isAlive;
  }

  /** An idle sandbox does not keep Node from exiting. */
  keepProcessAlive(keeps: boolean): void {
    const { stdin, stdout } = this.#child;
    for (const handle of [this.#child, stdin as Socket, stdout as Socket]) handle[keeps ? "ref" : "unref"]();
  }

  /** Starts a script of the control folder. Returns a function that stops the reports. */
  run(name: string, listener: CommandListener): () => void {
    this.#listeners.set(name, listener);
    // In the background of a shell, a command would ignore SIGINT. `setsid -f` detaches it without that.
    this.#send(
      `"$SETSID" -f ${OWN_SHELL} ${CONTROL_FOLDER}/${name} ${name} "$SETSID" </dev/null >/dev/null || echo ${name} exit 126`,
    );
    return () => this.#listeners.delete(name);
  }

  /** By the ids that the sandbox knows. A negative one is a process group. */
  kill(pids: number[]): void {
    if (pids.length > 0) this.#send(`kill -s KILL -- ${pids.join(" ")}`);
  }

  /** All that runs there, but for the supervisor itself. No command can join its session. */
  processes(): ProcessRow[] {
    const all = this.#isAlive ? orElse(() => processesIn(this.#proc.path), []) : [];
    return all.filter(({ leader, isZombie, threads = 1 }) => leader !== 1 && (!isZombie || threads > 1));
  }

  carries(pid: number, mark: string): boolean {
    return carries(pid, mark, this.#proc.path);
  }

  /** The memory that a process holds and the kernel cannot drop, in bytes. */
  memoryOf(pid: number): number {
    const figures = readProc(pid, "status", this.#proc.path).matchAll(/^(?:RssAnon|RssShmem|VmSwap):\s*(\d+)/gm);
    return [...figures].reduce((sum, [, kilobytes]) => sum + Number(kilobytes) * 1024, 0);
  }

  /** Lets the sandbox end by itself, when its last process does. */
  release(): void {
    this.#child.stdin?.end();
  }

  /** The kernel kills all of a sandbox's processes with its first, and bubblewrap exits when they are gone. */
  stop(): Promise<void> {
    this.keepProcessAlive(true);
    if (this.#isAlive) orElse(() => process.kill(this.pid, "SIGKILL"), false);
    return this.ended;
  }

  #send(line: string): void {
    this.#child.stdin?.write(`${line}\n`);
  }

  #onReport(line: string): void {
    const [, name = "", kind, first, second] = /^(\d+) (start|exit) (\d{1,9})(?: (\d{1,9}))?$/.exec(line) ?? [];
    const listener = this.#listeners.get(name);
    if (kind === "start") listener?.onStart(Number(first), Number(second));
    else listener?.onExit(Number(first));
  }
}
