import type { AgentSessionRuntime } from "../sdk/session-runtime.ts";

/** Serves commands from stdin until it closes or a signal comes, and disposes the runtime. Returns the exit code. */
export async function runRpcMode(runtime: AgentSessionRuntime): Promise<number> {
  return (await import("./rpc/rpc-mode.ts")).runRpcMode(runtime);
}
