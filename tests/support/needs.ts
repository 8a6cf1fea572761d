import { spawnSync } from "node:child_process";
import { describe, test } from "vitest";

export const onPath = (program: string) => spawnSync("sh", ["-c", 'command -v "$0"', program]).status === 0;

export interface Need {
  what: string;
  present: boolean;
  install: string;
}

/** For `test.runIf`. In CI it is always true, so a test that lacks what it needs fails there and is not skipped. */
export const presentOrCI = (present: boolean) => present || process.env.CI === "true";

/** Only Linux lets a test mount a small disk of its own, and a container may forbid it. */
export const smallDisk = (): Need => ({
  what: "user and mount namespaces, to mount a small disk",
  present: spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "tmpfs", "."]).status === 0,
  install: "apt-get install util-linux, on a Linux that allows unprivileged user namespaces",
});

/** A suite that needs another program or a download. Without it, it is skipped by name, or fails in CI. */
export function describeWith(need: Need, name: string, suite: () => void) {
  if (need.present) return describe(name, suite);
  const reason = `${name}: needs ${need.what}. Install it with: ${need.install}`;
  if (process.env.CI === "true")
    return test(name, () => {
      throw new Error(reason);
    });
  process.stderr.write(`skipped ${reason}\n`);
  return test.skip(reason);
}
