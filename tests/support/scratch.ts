import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { onTestFinished, vi } from "vitest";

/** A project folder and a home folder that last for one test. Relative paths are in the project. */
export function scratch() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "pinion-test-")));
  // A process that is still exiting may add a file, which `maxRetries` would not look for.
  onTestFinished(async () => {
    vi.useRealTimers();
    await vi.waitFor(() => rmSync(root, { recursive: true, force: true }), { timeout: 10_000 });
  });
  const cwd = join(root, "project");
  const home = join(root, "home");
  const agentDir = join(home, ".pi/agent");
  mkdirSync(cwd);
  mkdirSync(agentDir, { recursive: true });
  const path = (name: string) => resolve(cwd, name);
  return {
    root,
    cwd,
    home,
    agentDir,
    path,
    /** Anything but text or bytes is written as JSON. Returns the full path. */
    write(name: string, content: unknown) {
      mkdirSync(dirname(path(name)), { recursive: true });
      writeFileSync(
        path(name),
        typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content),
      );
      return path(name);
    },
    read: (name: string) => readFileSync(path(name), "utf8"),
    bytes: (name: string) => readFileSync(path(name)),
  };
}
