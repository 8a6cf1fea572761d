import { closeSync, ftruncateSync, openSync, readFileSync, rmSync, statSync, utimesSync, writeSync } from "node:fs";
import { join } from "node:path";
import { orElse } from "../base/errors.ts";

const HEARTBEAT_MS = 250;

/** A file that names a run, and is kept fresh, while its command runs. After a kill, it tells whose command ran, and how long. */
export class CommandMarker {
  readonly #path: string;
  #fd: number | undefined;
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(storeFolder: string) {
    this.#path = join(storeFolder, "command");
  }

  set(runId: string): void {
    this.#fd ??= openSync(this.#path, "w", 0o600);
    writeSync(this.#fd, runId, 0);
    const touch = (): void => orElse(() => utimesSync(this.#path, new Date(), new Date()), undefined);
    this.#heartbeat ??= setInterval(touch, HEARTBEAT_MS).unref();
  }

  /** Between a run's commands the file stays, empty. */
  clear(): void {
    clearInterval(this.#heartbeat);
    this.#heartbeat = undefined;
    if (this.#fd !== undefined) ftruncateSync(this.#fd);
  }

  remove(): void {
    this.clear();
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
    rmSync(this.#path, { force: true });
  }

  /** `untilMs` is the latest time at which the process may have been alive. */
  read(): { runId: string; untilMs: number } | undefined {
    const stats = statSync(this.#path, { throwIfNoEntry: false });
    if (!stats?.size) return undefined;
    return { runId: readFileSync(this.#path, "utf8"), untilMs: stats.mtimeMs + 2 * HEARTBEAT_MS };
  }
}
