import { readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { orElse } from "../base/errors.ts";

const HEARTBEAT_MS = 250;

/** A file that is there, and is kept fresh, while a command runs. After a kill, it tells whose command ran, and how long. */
export class CommandMarker {
  readonly #path: string;
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(storeFolder: string) {
    this.#path = join(storeFolder, "command");
  }

  set(runId: string): void {
    writeFileSync(this.#path, runId, { mode: 0o600 });
    const touch = (): void => orElse(() => utimesSync(this.#path, new Date(), new Date()), undefined);
    this.#heartbeat ??= setInterval(touch, HEARTBEAT_MS).unref();
  }

  clear(): void {
    clearInterval(this.#heartbeat);
    this.#heartbeat = undefined;
    rmSync(this.#path, { force: true });
  }

  /** `untilMs` is the latest time at which the process may have been alive. */
  read(): { runId: string; untilMs: number } | undefined {
    const stats = statSync(this.#path, { throwIfNoEntry: false });
    return stats && { runId: readFileSync(this.#path, "utf8"), untilMs: stats.mtimeMs + 2 * HEARTBEAT_MS };
  }
}
