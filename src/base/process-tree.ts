import { existsSync, readdirSync, readFileSync } from "node:fs";

interface ProcessRow {
  pid: number;
  parent: number;
  /** The session where the system tells it, otherwise the process group. */
  leader: number;
  startTicks: number;
}

/** How all of this process's marks begin. A pid alone would also fit those of an earlier process. */
export const TREE_MARK_PREFIX = `PINION_TREE_${process.pid}_${randomLetters()}_`;

/** A name for an environment variable. Descendants inherit it, so it finds those that have left the tree. */
export function newTreeMark(): string {
  return TREE_MARK_PREFIX + randomLetters();
}

function randomLetters(): string {
  return Math.random().toString(36).slice(2).toUpperCase();
}

/** Kills a process that was spawned `detached`, and all that descend from it. It returns once the signals are sent. */
export function killProcessTree(root: number, mark?: string): void {
  if (process.platform === "win32") {
    process.getBuiltinModule("node:child_process").spawnSync("taskkill", ["/F", "/T", "/PID", String(root)]);
    return;
  }
  // All are stopped before any is killed: a stopped process cannot fork, and its children keep their parent.
  const tree = new Set([root]);
  send(-root, "SIGSTOP");
  try {
    let known: number;
    do {
      known = tree.size;
      stopDescendants(tree, root, mark);
    } while (tree.size > known);
  } finally {
    tree.delete(root);
    for (const pid of [-root, ...tree]) send(pid, "SIGKILL");
  }
}

/** One look at the system's processes. Those that belong to the tree are stopped, and added to it. */
function stopDescendants(tree: Set<number>, root: number, mark: string | undefined): void {
  const rows = listProcesses();
  const eldest = rows.find(({ pid }) => pid === root) ?? rows.find(({ pid }) => pid === process.pid);
  const isMarked = ({ pid, startTicks }: ProcessRow): boolean =>
    !!mark && startTicks >= (eldest?.startTicks ?? 0) && carries(pid, mark);
  for (const row of rows) {
    if (tree.has(row.pid)) continue;
    const belongs = tree.has(row.parent) || tree.has(row.leader) || isMarked(row);
    // One that we may not stop could fork for ever, and this search with it.
    if (belongs && send(row.pid, "SIGSTOP")) tree.add(row.pid);
  }
}

function send(pid: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false; // It has ended, or belongs to another user.
  }
}

function listProcesses(): ProcessRow[] {
  if (!existsSync("/proc/self/stat")) return listWithPs();
  return readdirSync("/proc").flatMap((name) => {
    const stat = /^\d+$/.test(name) && readProc(name, "stat");
    if (!stat) return [];
    // The fields follow the program's name, which may itself hold spaces and brackets.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return { pid: Number(name), parent: Number(fields[1]), leader: Number(fields[3]), startTicks: Number(fields[19]) };
  });
}

function listWithPs(): ProcessRow[] {
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const table = spawnSync("ps", ["-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid="], { encoding: "utf8" }).stdout ?? "";
  return [...table.matchAll(/(\d+) +(\d+) +(\d+)/g)].map(([, pid, parent, group]) => ({
    pid: Number(pid),
    parent: Number(parent),
    leader: Number(group),
    startTicks: 0,
  }));
}

function carries(pid: number, mark: string): boolean {
  return readProc(pid, "environ").includes(`${mark}=`);
}

function readProc(pid: number | string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "latin1");
  } catch {
    return "";
  }
}
