// If Pinion is killed, or leaves jobs behind, another process cleans up after its sandboxes. They share that process, since
// a server may have a thousand, and as many starts of Node at once would stall the machine.
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { startHelperShell } from "../../base/helper-shell.ts";
import { type Leftovers, namespaceOf, type StandbyLine } from "./cleanup.ts";

/** Only a shell waits, and gathers its input. Node starts unless the last line is a full stop alone. */
const STAND_BY = `list=$(cat); case $list in *'\n.') exit;; esac; printf '%s\\n' "$list" | "$@"`;
/** The shell forgets nothing, so a new one takes the later sandboxes. */
const SANDBOXES_PER_STANDBY = 200;

export interface Cleanup {
  /** All is cleaned up already. */
  dismiss(): void;
  /** Has it start now. */
  takeOver(): void;
}

let latest: Standby | undefined;

export function standBy(sandbox: Omit<Leftovers, "namespace">): Cleanup {
  const leftovers = { ...sandbox, namespace: namespaceOf(sandbox.pid) };
  if (!latest?.hasRoom) latest = new Standby();
  const shared = latest;
  const id = shared.add(leftovers);
  return {
    dismiss: () => shared.remove(id),
    takeOver(): void {
      const own = new Standby();
      own.add(leftovers);
      own.start();
      shared.remove(id);
    },
  };
}

class Standby {
  readonly #input: Socket | undefined;
  readonly #ids = new Set<number>();
  #added = 0;

  constructor() {
    const script = createRequire(import.meta.url).resolve("#entry/lazy/sandbox-cleanup");
    this.#input = startHelperShell(STAND_BY, ["pinion-cleanup", process.execPath, script])?.input;
  }

  get hasRoom(): boolean {
    return this.#input?.writable === true && this.#added < SANDBOXES_PER_STANDBY;
  }

  add(leftovers: Leftovers): number {
    const id = this.#added++;
    this.#ids.add(id);
    this.#send({ id, leftovers });
    return id;
  }

  remove(id: number): void {
    if (!this.#ids.delete(id)) return;
    if (this.#ids.size > 0) this.#send({ id });
    else this.#input?.end(".");
  }

  start(): void {
    this.#input?.end();
  }

  #send(line: StandbyLine): void {
    this.#input?.write(`${JSON.stringify(line)}\n`);
  }
}
