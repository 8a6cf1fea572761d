import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { TREE_MARK_PREFIX } from "../../../base/process-tree.ts";

const HEARTBEATS_PER_LEASE = 5;

/**
 * It acts when no line comes for `$2` seconds, or its input closes. It looks until none is left, since one may fork, and
 * again before it ends, since a process shows no environment while it loads a program.
 */
const SCRIPT = `reap() {
  while found=$(grep -lsF "$1" /proc/[0-9]*/environ | cut -d/ -f3) && [ -n "$found" ]; do
    kill -9 $found || sleep 0.01
  done
}
while :; do
  timeout "$2" sh -c 'read -r _' && continue
  status=$?
  reap "$1"
  case $status in 1 | 126 | 127) sleep 1; reap "$1"; exit ;; esac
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
  setInterval(() => input.writable && input.write("\n"), leaseMs / HEARTBEATS_PER_LEASE).unref();
}
