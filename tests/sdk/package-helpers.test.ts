import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { copyToClipboard, isRetryableAssistantError, registerSessionResourceCleanup } from "../../src/index.ts";
import { scratch } from "../support/scratch.ts";
import { scriptedSession } from "../support/sdk.ts";

test("disposing of a session frees what providers keep for it", async () => {
  const { session } = await scriptedSession([]);
  const cleanup = vi.fn();
  onTestFinished(registerSessionResourceCleanup(cleanup));
  await session[Symbol.asyncDispose]();
  expect(cleanup.mock.calls).toEqual([[session.sessionId]]);
});

test.each([
  ["error", "transient", true],
  ["error", "quota", false],
  ["aborted", "transient", false],
])("a reply that ends with %s, of the kind %s, is retryable: %s", (stopReason, kind, expected) => {
  expect(isRetryableAssistantError({ stopReason, failure: { kind } })).toBe(expected);
});

test("copyToClipboard feeds the system's program, and fails where there is none", async () => {
  const { cwd } = scratch();
  writeFileSync(join(cwd, "xclip"), `#!/bin/sh\n/bin/cat > '${cwd}/copied'\n`);
  chmodSync(join(cwd, "xclip"), 0o755);
  vi.stubEnv("PATH", cwd);
  vi.stubEnv("SSH_CONNECTION", "yes");
  vi.stubEnv("DISPLAY", ":0");
  await copyToClipboard("héllo");
  expect(readFileSync(join(cwd, "copied"), "utf8")).toBe("héllo");
  vi.stubEnv("DISPLAY", "");
  await expect(copyToClipboard("x")).rejects.toThrow("no clipboard program");
});
