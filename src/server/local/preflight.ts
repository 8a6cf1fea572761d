import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { SessionManager } from "../../history/session-manager.ts";
import type { FileHostOptions } from "./local-host.ts";

/** Builds one session and drops it, so that what would spoil every session stops the server from starting. */
export async function preflight({
  createRuntime,
  cwd,
  agentDir,
  workspaces,
  onWarning,
}: FileHostOptions): Promise<void> {
  if (workspaces) mkdirSync(workspaces, { recursive: true, mode: 0o700 });
  const scratch = workspaces && mkdtempSync(join(workspaces, "trial-"));
  try {
    const sessionManager = SessionManager.inMemory(scratch || cwd);
    const { session, diagnostics } = await createRuntime({ cwd: sessionManager.getCwd(), agentDir, sessionManager });
    for (const { message } of diagnostics) onWarning(message);
    await session[Symbol.asyncDispose]();
  } finally {
    if (scratch) rmSync(scratch, { recursive: true, force: true });
  }
}
