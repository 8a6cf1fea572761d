import { spawnSync } from "node:child_process";
import { describe, test } from "vitest";

export const onPath = (program: string) => spawnSync("sh", ["-c", 'command -v "$0"', program]).status === 0;

/** A suite that needs another program or a download. Without it, it is skipped by name, or fails in CI. */
export function describeWith(
  need: { what: string; present: boolean; install: string },
  name: string,
  suite: () => void,
) {
  if (need.present) return describe(name, suite);
  const reason = `${name}: needs ${need.what}. Install it with: ${need.install}`;
  if (process.env.CI === "true")
    return test(name, () => {
      throw new Error(reason);
    });
  process.stderr.write(`skipped ${reason}\n`);
  return test.skip(reason);
}
