import { readFileSync } from "node:fs";

/** A zombie, which nothing has reaped yet, counts as ended. */
export function isRunning(pid: number) {
  try {
    if (process.platform === "linux") return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
