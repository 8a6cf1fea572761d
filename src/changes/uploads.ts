// A server's clients may write to the working folder while a command runs there, also through another process. The
// writer leaves a note with each active run, which then does not take the change for its own.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { appendJsonLine, hasStore, readJsonLines } from "./location.ts";
import { activeRuns } from "./shared-folder.ts";
import { pathBelow } from "./tree.ts";
import { type FileState, parentOf, type StateChange, type TreePath } from "./types.ts";

/** Starts the name of a folder in which an upload waits until it is whole. */
export const STAGING_PREFIX = ".pinion-upload-";
const NOTES_NAME = "uploads.jsonl";

export interface Upload {
  path: string;
  /** What it leaves there. Nothing if it removes the path, with all below it. */
  after?: Pick<FileState, "kind" | "stamp">;
}

/** Call it just before the change. The paths are absolute, and hold no link. */
export function noteUploads(changesFolder: string, uploads: Upload[]): void {
  for (const { root, store } of activeRuns(changesFolder)) {
    const notes = uploads.map(({ path, after }) => ({ path: pathBelow(root, path), after })).filter(({ path }) => path);
    if (notes.length > 0 && hasStore(store)) appendJsonLine(join(store, NOTES_NAME), notes);
  }
}

/** The notes that were left with one session's run. */
export class UploadNotes {
  readonly #path: string;
  /** The notes whose changes the snapshot already holds. */
  #spent = 0;

  constructor(storeFolder: string) {
    this.#path = join(storeFolder, NOTES_NAME);
  }

  /** A note serves for one scan, so that it cannot hide what the run does to the path later. */
  async during(scan: () => Promise<void>): Promise<void> {
    const count = this.#read().length;
    await scan();
    this.#spent = count;
  }

  /** Leaves out what is as an upload left it. What the run has changed again since is both's work, and is `isMixed`. */
  separate<Found extends StateChange>(found: Found[]): { own: Found[]; isMixed(one: StateChange): boolean } {
    const notes = this.#read().slice(this.#spent);
    if (notes.length === 0) return { own: found, isMixed: () => false };
    const latest = new Map(notes.map(({ path, after }) => [path, after]));
    const removed = new Set(notes.flatMap(({ path, after }) => (after ? [] : path)));
    const wasRemoved = (path: TreePath): boolean => path !== "" && (removed.has(path) || wasRemoved(parentOf(path)));
    const isUpload = ({ path, after }: StateChange): boolean => {
      const left = latest.get(path);
      return left ? left.kind === after?.kind && left.stamp === after.stamp : !after && wasRemoved(path);
    };
    return { own: found.filter((one) => !isUpload(one)), isMixed: ({ path }) => latest.has(path) || wasRemoved(path) };
  }

  clear(): void {
    rmSync(this.#path, { force: true });
    this.#spent = 0;
  }

  #read(): Upload[] {
    return readJsonLines<Upload[]>(this.#path).flat();
  }
}
