// If Pinion is killed, or leaves jobs behind, another process finishes the audit and removes the sandbox's files.
import { spawn } from "node:child_process";
import { readFileSync, readlinkSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { orElse } from "../../base/errors.ts";
import { isAlive, SYSTEM_ENV } from "../../base/process-tree.ts";
import { Audit } from "./audit.ts";
import type { PendingAudit } from "./auditor.ts";
import { holdCommonDir, removeCommonDir } from "./git.ts";
import { removeScratch } from "./scratch.ts";

const POLL_MS = 100;
/** Only a shell waits. Node starts if its input ends without a line. */
const STAND_BY = 'read -r dismissed || exec "$@"';

interface Leftovers {
  /** The sandbox's process 1. */
  pid: number;
  keepJobs?: boolean;
  recordPath: string;
  scratch: string;
  commonDirs: string[];
}

export interface Cleanup {
  /** All is cleaned up already. */
  dismiss(): void;
  /** Has it start now. */
  takeOver(): void;
}

export function standBy(leftovers: Leftovers): Cleanup {
  const script = createRequire(import.meta.url).resolve("#entry/lazy/sandbox-cleanup");
  const words = [process.execPath, script, JSON.stringify(leftovers), namespaceOf(leftovers.pid)];
  const child = spawn("/bin/sh", ["-c", STAND_BY, "pinion-cleanup", ...words], {
    cwd: "/",
    env: SYSTEM_ENV,
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  const input = child.stdin as Socket;
  for (const handle of [child, input]) (handle as NodeJS.EventEmitter).on("error", () => {});
  for (const handle of [child, input]) handle.unref();
  return { dismiss: () => void input.end("\n"), takeOver: () => void input.end() };
}

/** `namespace` tells the sandbox from a later process with the same id. */
export async function cleanUp(leftovers: Leftovers, namespace: string): Promise<void> {
  const { pid, keepJobs, recordPath, scratch, commonDirs } = leftovers;
  const isRunning = (): boolean => isAlive(pid) && namespaceOf(pid) === namespace;
  if (!keepJobs && isRunning()) orElse(() => process.kill(pid, "SIGKILL"), false);
  const record = orElse<PendingAudit | undefined>(() => JSON.parse(readFileSync(recordPath, "utf8")), undefined);
  let until = Infinity;
  const audit =
    record &&
    new Audit(
      record.scope,
      (time) => time >= record.activeSince && time <= until,
      () => {},
    );
  // Jobs that were kept still need these.
  const held = keepJobs ? commonDirs.flatMap((path) => orElse(() => [holdCommonDir(path)], [])) : [];
  for (let isLast = false; !isLast; ) {
    isLast = !isRunning();
    if (isLast) until = Date.now() + POLL_MS;
    const started = performance.now();
    audit?.checkMissing();
    for (const _step of audit?.pass() ?? []);
    if (!isLast) await sleep(Math.max(POLL_MS, (performance.now() - started) * 10));
  }
  rmSync(recordPath, { force: true });
  for (const hold of held) hold[Symbol.dispose]();
  commonDirs.forEach(removeCommonDir);
  await removeScratch(scratch);
}

function namespaceOf(pid: number): string {
  return orElse(() => readlinkSync(`/proc/${pid}/ns/pid`), "");
}
