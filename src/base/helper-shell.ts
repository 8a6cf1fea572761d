import type { ChildProcess } from "node:child_process";
import type { Socket } from "node:net";
import { SYSTEM_ENV } from "./process-tree.ts";

export interface HelperShell {
  child: ChildProcess;
  /** It closes when this process ends, however that comes. */
  input: Socket;
}

/** Starts a shell that outlives this process, and does not keep it alive. Nothing if it could not be started. */
export function startHelperShell(
  script: string,
  args: [name: string, ...rest: string[]],
  onError: (error: Error) => void = () => {},
): HelperShell | undefined {
  const child = process.getBuiltinModule("node:child_process").spawn("/bin/sh", ["-c", script, ...args], {
    detached: true,
    cwd: "/",
    env: SYSTEM_ENV,
    stdio: ["pipe", "ignore", "ignore"],
  });
  child.on("error", onError).unref();
  if (child.pid === undefined) return undefined;
  return { child, input: (child.stdin as Socket).on("error", onError).unref() };
}
