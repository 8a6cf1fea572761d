// Node gives a child sockets, not pipes. On Linux a socket cannot be opened as /dev/stdout, and it is full after a few
// hundred small writes, so a program that does not wait for its output loses the rest when it exits. A file would lose
// what came before each `> /dev/stdout`. So commands print to a real pipe.
import { spawn } from "node:child_process";
import { closeSync, constants, openSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

const READ = constants.O_RDONLY | constants.O_NONBLOCK;
const MAX_IDLE_PIPES = 2;
/** `F_SETPIPE_SZ`, for which Node has no call: 1 MB in place of 64 KB. */
const ENLARGE = ["-e", "fcntl STDIN, 1031, 1 << 20"];
/** Linux shrinks all of a user's new pipes once they hold 64 MB together. */
const MAX_LARGE_PIPES = 8;
const largePipes = new Set<number>();

/** Making a pipe takes a process, so one that all its writers have closed is used again. */
export class PipePool {
  /** Each descriptor keeps a pipe open, and is never read. */
  readonly #idle: number[] = [];
  #isClosed = false;

  /** The caller closes `writeFd`. Gives nothing outside Linux, or if the temporary folder cannot be written. */
  async open(): Promise<{ reader: Socket; writeFd: number } | undefined> {
    if (process.platform !== "linux") return undefined;
    const anchor = this.#idle.pop() ?? (await createPipe());
    if (anchor === undefined) return undefined;
    let reader: Socket | undefined;
    try {
      const path = `/proc/self/fd/${anchor}`;
      reader = new Socket({ fd: openSync(path, READ), readable: true, writable: false });
      const writeFd = openSync(path, constants.O_WRONLY);
      reader.on("close", () => this.#release(anchor, reader?.readableEnded === true));
      return { reader, writeFd };
    } catch {
      reader?.destroy();
      closePipe(anchor);
      return undefined;
    }
  }

  close(): void {
    this.#isClosed = true;
    for (const anchor of this.#idle.splice(0)) closePipe(anchor);
  }

  #release(anchor: number, isDrained: boolean): void {
    if (isDrained && !this.#isClosed && this.#idle.length < MAX_IDLE_PIPES) this.#idle.push(anchor);
    else closePipe(anchor);
  }
}

async function createPipe(): Promise<number | undefined> {
  const path = join(tmpdir(), `pinion-pipe-${crypto.randomUUID()}`);
  if (!(await succeeds("mkfifo", ["-m", "600", path]))) return undefined;
  const anchor = openSync(path, READ);
  rmSync(path);
  if (largePipes.size < MAX_LARGE_PIPES) {
    largePipes.add(anchor);
    await succeeds("perl", ENLARGE, anchor);
  }
  return anchor;
}

function closePipe(anchor: number): void {
  largePipes.delete(anchor);
  closeSync(anchor);
}

/** The user's PATH may lead into a sandbox's workspace, so helper programs come from the system's folders alone. */
export const SYSTEM_ENV = { PATH: "/usr/bin:/bin:/run/current-system/sw/bin" };

function succeeds(program: string, args: string[], stdin: number | "ignore" = "ignore"): Promise<boolean> {
  return new Promise((resolve) => {
    spawn(program, args, { cwd: "/", env: SYSTEM_ENV, stdio: [stdin, "ignore", "ignore"] })
      .on("error", () => resolve(false))
      .on("exit", (code) => resolve(code === 0));
  });
}
