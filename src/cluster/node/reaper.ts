import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { TREE_MARK_PREFIX } from "../../base/process-tree.ts";

const BEATS_PER_LEASE = 5;

/** It acts when no line comes for `$2` seconds, or its input closes. It looks until none is left, since one may fork. */
const SCRIPT = `while :; do
  timeout "$2" sh -c 'read -r _' && continue
  status=$?
  while found=$(grep -lsF "$1" /proc/[0-9]*/environ | cut -d/ -f3) && [ -n "$found" ] && kill -9 $found; do :; done
  case $status in 1 | 126 | 127) exit ;; esac
done`;

/**
 * Starts a process that ends this node's commands when the node is killed, or paused for as long as its lease, so that
 * none goes on beside the node that takes over. It needs Linux.
 */
export function startReaper(leaseMs: number, warn: (message: string) => void): void {
  if (process.platform !== "linux") return;
  const reaper = spawn("/bin/sh", ["-c", SCRIPT, "pinion-reaper", TREE_MARK_PREFIX, String(leaseMs / 1000)], {
    detached: true,
    cwd: "/",
    env: { PATH: process.env.PATH },
    stdio: ["pipe", "ignore", "ignore"],
  });
  const complain = ({ message }: Error): void => warn(`Commands may outlive this node if it is killed: ${message}`);
  const input = (reaper.stdin as Socket).on("error", complain).unref();
  reaper.on("error", complain).unref();
  setInterval(() => input.writable && input.write("\n"), leaseMs / BEATS_PER_LEASE).unref();
}
