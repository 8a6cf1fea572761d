// Runs `find` on what lies directly in many folders. It looks at a file in a third of the time that `lstat` takes from here.
import { execFile } from "node:child_process";
import { availableParallelism } from "node:os";
import { displayPath, type TreePath, toTreePath } from "./types.ts";

/** Below this, a process costs more than it saves. */
export const FIND_ABOVE_ENTRIES = 3000;
const MAX_ARGUMENT_BYTES = 100_000;
const BYTES_PER_ARGUMENT = 14;
const MAX_PARALLEL_FINDS = 8;

export interface FindResult {
  folders: TreePath[];
  /** Undefined if `find` failed, as it does when one of the folders is gone. */
  output: string | undefined;
}

export interface Query {
  expression: string[];
  /** Added to each folder's path. */
  suffix?: string;
}

/** `sizes` says how many names each folder holds, so that the work is shared evenly. */
export function findIn(root: string, sizes: [TreePath, number][], query: Query): Promise<FindResult[]> {
  const total = sizes.reduce((sum, [, size]) => sum + size, 0);
  const share = Math.max(total / Math.min(availableParallelism(), MAX_PARALLEL_FINDS), FIND_ABOVE_ENTRIES);
  const batches: TreePath[][] = [];
  const skipped: FindResult = { folders: [], output: undefined };
  let room = { bytes: 0, entries: 0 };
  for (const [folder, size] of sizes) {
    // Windows has another program of that name, and only text can be an argument.
    if (process.platform === "win32" || toTreePath(displayPath(folder)) !== folder) {
      skipped.folders.push(folder);
      continue;
    }
    if (room.bytes <= 0 || room.entries <= 0) {
      batches.push([]);
      room = { bytes: MAX_ARGUMENT_BYTES, entries: share };
    }
    room.bytes -= folder.length + BYTES_PER_ARGUMENT;
    room.entries -= size;
    batches.at(-1)?.push(folder);
  }
  return Promise.all([...batches.map((folders) => find(root, folders, query)), skipped]);
}

function find(cwd: string, folders: TreePath[], { expression, suffix = "" }: Query): Promise<FindResult> {
  const starts = folders.map((folder) => (folder ? `./${displayPath(folder)}` : ".") + suffix);
  const options = { cwd, encoding: "latin1", maxBuffer: Infinity } as const;
  return new Promise((done) =>
    execFile("find", [...starts, "-maxdepth", "1", ...expression], options, (error, stdout) =>
      done({ folders, output: error ? undefined : stdout }),
    ),
  );
}
