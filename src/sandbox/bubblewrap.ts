import { accessSync, constants, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UsageError } from "../base/errors.ts";
import { runProcess } from "../tools/local-process.ts";
import type { SpawnOptions } from "../tools/workspace.ts";
import { Layout } from "./layout.ts";
import { type Handle, isWithin, openExactly, orElse, statsOf, trace } from "./paths.ts";
import { leaseFolderOf, reserve } from "./placeholder.ts";
import { pathFolders, SYSTEM_FOLDERS } from "./system.ts";

const ISOLATION = [
  ...["--unshare-all", "--cap-drop", "ALL", "--new-session", "--die-with-parent", "--as-pid-1"],
  // In a namespace of its own making, a command could rename what is a mount point here.
  ...["--unshare-user", "--disable-userns"],
];
/**
 * Process 1. Unlike bubblewrap's own, it is waited for, so nothing is left running when the guards are lifted. Its
 * remarks, such as "Killed", are dropped.
 */
const INIT = ["/bin/sh", "-c", 'exec 3>&2 2>/dev/null; (exec "$@" 2>&3 3>&-); exit $?', "sandbox"];
const FIRST_FREE_FD = 3;

/** Facts about the machine, so that a server's sessions do not each start a process to learn them. */
const working = new Set<string>();

/** Finds a bubblewrap that works. The error names the mend. One inside `cwd` could have been planted, and is passed over. */
export async function findBubblewrap(cwd: string): Promise<string> {
  if (process.platform !== "linux") throw unavailable("it needs Linux. Run Pinion in a Linux container");
  const program = pathFolders()
    .map((folder) => trace(join(folder, "bwrap")))
    .filter(({ real, links }) => ![real, ...links.map(({ path }) => path)].some((path) => isWithin(path, cwd)))
    .find(({ real }) => orElse(() => accessSync(real, constants.X_OK) === undefined, false))?.real;
  if (!program) throw unavailable("bubblewrap is not installed. Install it with `apt-get install bubblewrap`");
  if (working.has(program)) return program;

  const layout = new Layout();
  for (const folder of SYSTEM_FOLDERS) layout.grant(folder, "read");
  let said = "";
  const listen = (data: Buffer): void => {
    said += data;
  };
  const options = { cwd: "/", env: {}, onStdout: listen, onStderr: listen };
  const { exitCode } = await runConfined({ program, layout }, ["/bin/sh", "-c", ":"], options).catch((error) => {
    said = messageOf(error);
    return { exitCode: 1 };
  });
  if (exitCode !== 0) {
    const mend = said.includes("Unknown option")
      ? "Upgrade bubblewrap to 0.10 or later"
      : "Allow it to make user namespaces, as docs/security.md describes";
    throw unavailable(`bubblewrap failed (${said.trim() || `exit code ${exitCode}`}). ${mend}`);
  }
  working.add(program);
  return program;
}

function unavailable(why: string): UsageError {
  return new UsageError(`No sandbox is available: ${why}, or pass --no-sandbox to give the model all your rights.`);
}

/** Runs a command in new namespaces that hold only what the layout shows. */
export async function runConfined(
  { program, layout, network }: { program: string; layout: Layout; network?: boolean },
  command: string[],
  options: SpawnOptions,
): Promise<{ exitCode: number }> {
  const releases: (() => void)[] = [];
  const handles: Handle[] = [];
  try {
    const mounts = new Map(layout.mounts.map((mount) => [mount.path, mount]));
    for (const reservation of layout.reservations.values()) {
      const release = reserve(reservation);
      const leases = leaseFolderOf(reservation);
      if (release) {
        releases.push(release);
        mounts.set(leases, { path: leases, source: leases, access: "none" });
      }
      for (const path of [reservation.path, leases]) if (!statsOf(path)) mounts.delete(path);
    }

    const args = [...ISOLATION, ...(network ? ["--share-net"] : []), "--proc", "/proc", "--dev", "/dev"];
    const emptied = ["/"];
    for (const { path, source, access } of mounts.values()) {
      if (access !== "none") {
        // By descriptor, since another command could turn the path into a link before bubblewrap gets to it.
        const fd = FIRST_FREE_FD + handles.push(openExactly(source)) - 1;
        args.push(access === "write" ? "--bind-fd" : "--ro-bind-fd", String(fd), path);
      } else if (statSync(source, { throwIfNoEntry: false })?.isDirectory() === false) {
        args.push("--ro-bind", "/dev/null", path);
      } else {
        args.push("--tmpfs", path);
        emptied.push(path);
      }
    }
    for (const [path, target] of layout.links) args.push("--symlink", target, path);
    for (const path of emptied) args.push("--remount-ro", path);
    args.push("--chdir", options.cwd, "--", ...INIT, ...command);
    const fds = handles.map(({ fd }) => fd);
    return await runProcess(program, args, { ...options, cwd: "/", fds });
  } finally {
    for (const handle of handles) handle[Symbol.dispose]();
    for (const release of releases.reverse()) release();
  }
}
