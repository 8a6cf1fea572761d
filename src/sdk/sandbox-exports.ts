import { getAgentDir } from "../config/paths.ts";

/** Rejects with a `UsageError` that names the fix, unless this folder can be sandboxed on this machine. */
export async function checkSandbox(cwd: string = process.cwd(), agentDir: string = getAgentDir()): Promise<void> {
  await (await import("../workspace/sandbox/sandbox.ts")).checkSandbox(cwd, [agentDir]);
}
