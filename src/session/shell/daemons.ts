import { killProcessTree, newTreeMark } from "../../base/process-tree.ts";

/** The marks of sessions that are still open, for a process that exits without disposing of them. */
const open = new Set<string>();

function killAll(): void {
  for (const mark of open) killProcessTree(undefined, mark);
}

/** Finds all that a session's commands have started on this machine, also what has left their process groups. */
export class Daemons {
  readonly #mark = newTreeMark();

  /** The variables that a command must have, for what it starts to be found. */
  mark(): Record<string, string> {
    if (open.size === 0) process.on("exit", killAll);
    open.add(this.#mark);
    return { [this.#mark]: "1" };
  }

  kill(): void {
    if (!open.delete(this.#mark)) return;
    if (open.size === 0) process.off("exit", killAll);
    killProcessTree(undefined, this.#mark);
  }
}
