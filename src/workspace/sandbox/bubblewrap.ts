import { accessSync, constants, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf, orElse, UsageError } from "../../base/errors.ts";
import type { PipePool } from "../local/output-pipe.ts";
import { startProcess } from "../local/process.ts";
import type { ProcessHandle, SpawnOptions } from "../workspace.ts";
import { Layout } from "./layout.ts";
import { isWithin, openVerified, type PinnedFile, resolveLinks, statsOf } from "./paths.ts";
import { leaseFolderOf, leasePlaceholder } from "./placeholder.ts";
import { pathFolders, SYSTEM_FOLDERS } from "./system.ts";

const ISOLATION = [
  ...["--unshare-all", "--cap-drop", "ALL", "--new-session", "--as-pid-1"],
  // In a namespace that it created, a command could rename what is a mount point here.
  ...["--unshare-user", "--disable-userns"],
];
/**
 * Process 1. Unlike bubblewrap's own, it is waited for, so nothing is left running when the placeholders go. Its
 * messages, such as "Killed", are dropped.
 */
const INIT = 'exec 4>&2 2>/dev/null; (exec "$@" 2>&4 3>&- 4>&-); code=$?';
/** The sandbox ends with process 1. While others are left, that stays, and reports the exit code on descriptor 3. */
const AWAIT_JOBS = `others() { kill -s 0 -- -1; }
if others && command -p sleep 0.02 && others; then echo $code >&3; while others && command -p sleep 0.2; do :; done; fi`;
/** Bubblewrap's own limit. */
const MAX_ARGUMENTS = 9000;
const FIRST_FREE_FD = 3;
const O_CLOEXEC = 0o2000000;

/** Facts about the machine and the process, which a server's sessions need not each find out. */
const working = new Set<string>();
let inherited: number[] | undefined;

/** Finds a bubblewrap that works. The error says how to fix it. One inside `cwd` could have been planted, and is skipped. */
export async function findBubblewrap(cwd: string): Promise<string> {
  if (process.platform !== "linux") throw unavailable("it needs Linux. Run Pinion in a Linux container");
  const program = pathFolders()
    .map((folder) => resolveLinks(join(folder, "bwrap")))
    .filter(({ real, links }) => ![real, ...links.map(({ path }) => path)].some((path) => isWithin(path, cwd)))
    .map(({ real }) => real)
    .find((path) => orElse<unknown>(() => accessSync(path, constants.X_OK), false) !== false);
  if (!program) throw unavailable("bubblewrap is not installed. Install it with `apt-get install bubblewrap`");
  if (working.has(program)) return program;

  const layout = new Layout();
  for (const folder of SYSTEM_FOLDERS) layout.grant(folder, "read");
  let output = "";
  const listen = (data: Buffer | string): void => {
    output += data;
  };
  const options = { cwd: "/", env: {}, onStdout: listen, onStderr: listen };
  const exitCode = await spawnInSandbox({ program, layout }, ["/bin/sh", "-c", ":"], options)
    .then((handle) => handle.exitCode)
    .catch((error) => listen(messageOf(error)));
  if (exitCode !== 0) {
    const fix = output.includes("Unknown option")
      ? "Upgrade bubblewrap to 0.10 or later"
      : "Allow it to make user namespaces, as docs/security.md describes";
    throw unavailable(`bubblewrap failed (${output.trim() || `exit code ${exitCode}`}). ${fix}`);
  }
  working.add(program);
  return program;
}

function unavailable(why: string): UsageError {
  return new UsageError(`No sandbox is available: ${why}, or pass --no-sandbox to give the model all your rights.`);
}

interface SandboxSetup {
  program: string;
  layout: Layout;
  network?: boolean;
  pipes?: PipePool;
  /** Lets the command outlive this process. */
  keepJobs?: boolean;
}

/** Runs a command in new namespaces that hold only what the layout shows. */
export async function spawnInSandbox(
  { program, layout, network, pipes, keepJobs }: SandboxSetup,
  command: string[],
  options: SpawnOptions,
): Promise<Required<ProcessHandle>> {
  const releases: (() => void)[] = [];
  const handles: PinnedFile[] = [];
  const releasePlaceholders = (): void => {
    for (const release of releases.splice(0).reverse()) release();
  };
  try {
    const mounts = new Map(layout.mounts.map((mount) => [mount.path, mount]));
    for (const placeholder of layout.placeholders.values()) {
      const release = leasePlaceholder(placeholder);
      const leases = leaseFolderOf(placeholder);
      if (release) {
        releases.push(release);
        mounts.set(leases, { path: leases, source: leases, access: "none" });
      }
      for (const path of [placeholder.path, leases]) if (!statsOf(path)) mounts.delete(path);
    }

    const args = [...ISOLATION, ...(network ? ["--share-net"] : []), "--proc", "/proc", "--dev", "/dev"];
    if (!keepJobs) args.push("--die-with-parent");
    const fds: (number | "pipe")[] = options.allowJobs ? ["pipe"] : [];
    const emptied = ["/"];
    for (const { path, source, access } of mounts.values()) {
      if (access !== "none") {
        // By descriptor, since another command could turn the path into a link before bubblewrap gets to it.
        const fd = FIRST_FREE_FD + fds.length;
        const handle = openVerified(source);
        handles.push(handle);
        fds.push(handle.fd);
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
    const init = [INIT, ...(options.allowJobs ? [AWAIT_JOBS] : []), "exit $code"].join("\n");
    args.push("--chdir", options.cwd, "--", "/bin/sh", "-c", init, "sandbox", ...command);
    if (args.length >= MAX_ARGUMENTS) {
      throw new UsageError(
        `The sandbox cannot guard ${mounts.size} paths, as the workspace holds too many repositories or .pi folders. Start in one project's folder.`,
      );
    }
    using nothing = openVerified("/dev/null");
    for (const fd of inheritedDescriptors()) fds[fd - FIRST_FREE_FD] ??= nothing.fd;
    const outside = { ...options, cwd: "/", pipes, fds: Array.from(fds, (fd) => fd ?? ("ignore" as const)) };
    const { tree, exitCode } = await startProcess(program, args, outside);
    // These leases hold for as long as the sandbox runs, whatever becomes of this process.
    if (keepJobs)
      releases.push(...[...layout.placeholders.values()].flatMap((each) => leasePlaceholder(each, tree.pid) ?? []));
    // Each command has process ids of its own, which other commands cannot use.
    const pids = (): number[] => [];
    return {
      exitCode: exitCode.finally(() =>
        tree.isRunning() ? void tree.exited.then(releasePlaceholders) : releasePlaceholders(),
      ),
      tree: { pids, isRunning: () => tree.isRunning(), detach: (log) => tree.detach(log), kill: () => tree.kill() },
    };
  } catch (error) {
    releasePlaceholders();
    throw error;
  } finally {
    for (const handle of handles) handle[Symbol.dispose]();
  }
}

/** What whoever started Pinion left open. A child would get these too, and they may lead anywhere. */
function inheritedDescriptors(): number[] {
  const flagsOf = (fd: number): number =>
    Number.parseInt(/^flags:\s*(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${fd}`, "utf8"))?.[1] ?? "", 8);
  inherited ??= readdirSync("/proc/self/fd")
    .map(Number)
    .filter((fd) => fd >= FIRST_FREE_FD && orElse(() => (flagsOf(fd) & O_CLOEXEC) === 0, false));
  return inherited;
}
