// Node gives a child sockets, not pipes. On Linux a socket cannot be opened as /dev/stdout, and it is full after a few
// hundred small writes, so a program that does not wait for its output loses the rest when it exits. A file would lose
// what came before each `> /dev/stdout`. So commands print to a real pipe.
import { spawn } from "node:child_process";
import { closeSync, constants, openSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { uuidv7 } from "../../base/ids.ts";
import { SYSTEM_ENV } from "../../base/process-tree.ts";

const READ = constants.O_RDONLY | constants.O_NONBLOCK;
const MAX_IDLE_PIPES = 2;
/** `F_SETPIPE_SZ`, for which Node has no call: 1 MB in place of 64 KB. */
const ENLARGE = ["-e", "fcntl STDIN, 1031, 1 << 20"];
/** Linux shrinks all of a user's new pipes once they hold 64 MB together. */
const MAX_LARGE_PIPES = 8;
const largePipes = new Set<number>();

export interface OutputPipe {
  reader: Socket;
  /** The caller closes it. */
  writeFd: number;
  /** Its name in the pool's folder. */
  name: string;
}

/** A descriptor that keeps a pipe open, and is never read. */
interface Anchor {
  fd: number;
  path: string;
}

/** Making a pipe takes a process, so one that all its writers have closed is used again. */
export class PipePool {
  readonly #folder: string | undefined;
  readonly #idle: Anchor[] = [];
  #isClosed = false;

  /** With a folder, the pipes keep their names there, for writers that cannot be given a descriptor. */
  constructor(folder?: string) {
    this.#folder = folder;
  }

  /** Gives nothing outside Linux, or if the folder cannot be written. */
  async open(): Promise<OutputPipe | undefined> {
    if (process.platform !== "linux") return undefined;
    const anchor = this.#idle.pop() ?? (await this.#create());
    if (anchor === undefined) return undefined;
    let reader: Socket | undefined;
    try {
      const path = `/proc/self/fd/${anchor.fd}`;
      reader = new Socket({ fd: openSync(path, READ), readable: true, writable: false });
      const writeFd = openSync(path, constants.O_WRONLY);
      reader.on("close", () => this.#release(anchor, reader?.readableEnded === true));
      return { reader, writeFd, name: basename(anchor.path) };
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

  #release(anchor: Anchor, isDrained: boolean): void {
    if (isDrained && !this.#isClosed && this.#idle.length < MAX_IDLE_PIPES) this.#idle.push(anchor);
    else closePipe(anchor);
  }

  async #create(): Promise<Anchor | undefined> {
    const path = join(this.#folder ?? tmpdir(), `pinion-pipe-${uuidv7()}`);
    if (!(await succeeds("mkfifo", ["-m", "600", path]))) return undefined;
    const fd = openSync(path, READ);
    if (!this.#folder) rmSync(path);
    if (largePipes.size < MAX_LARGE_PIPES) {
      largePipes.add(fd);
      await succeeds("perl", ENLARGE, fd);
    }
    return { fd, path };
  }
}

function closePipe({ fd, path }: Anchor): void {
  largePipes.delete(fd);
  closeSync(fd);
  rmSync(path, { force: true });
}

function succeeds(program: string, args: string[], stdin: number | "ignore" = "ignore"): Promise<boolean> {
  return new Promise((resolve) => {
    spawn(program, args, { cwd: "/", env: SYSTEM_ENV, stdio: [stdin, "ignore", "ignore"] })
      .on("error", () => resolve(false))
      .on("exit", (code) => resolve(code === 0));
  });
}
