import { messageOf } from "../base/errors.ts";
import { stripControls } from "../base/terminal-text.ts";
import { type BashOperations, createLocalBashOperations } from "./bash-operations.ts";
import type { ToolContext } from "./definition.ts";
import { localWorkspace } from "./local-workspace.ts";
import { type ShellEnvOptions, shellEnv } from "./shell-env.ts";
import { ShellOutput } from "./shell-output.ts";
import type { WorkspaceOptions } from "./workspace.ts";

export interface BashSpawnContext {
  command: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export type BashSpawnHook = (context: BashSpawnContext) => BashSpawnContext;

export interface BashToolOptions extends ShellEnvOptions, WorkspaceOptions {
  operations?: BashOperations;
  /** Runs before each command, in the same shell. */
  commandPrefix?: string;
  shellPath?: string;
  /** Has the last word on the command, its folder and its environment. */
  spawnHook?: BashSpawnHook;
}

export interface BashResult {
  /** The last page of it. */
  output: string;
  /** Absent when cancelled. */
  exitCode: number | undefined;
  cancelled: boolean;
  truncated: boolean;
  fullOutputPath?: string;
  fullOutputError?: string;
}

export interface ShellCall {
  signal?: AbortSignal;
  /** In seconds. */
  timeout?: number;
  ctx?: ToolContext;
  onText(text: string, output: ShellOutput): void;
}

export interface ShellOutcome {
  output: ShellOutput;
  exitCode?: number;
  stoppedBy?: "abort" | "timeout";
}

/** Runs a user's own command. Its output is for display, so control codes are removed. */
export async function runShell(
  command: string,
  cwd: string,
  options: BashToolOptions & { signal?: AbortSignal; onChunk?(text: string): void } = {},
): Promise<BashResult> {
  const { output, exitCode, stoppedBy } = await execute(command, cwd, options, {
    signal: options.signal,
    onText: (text) => options.onChunk?.(stripControls(text)),
  });
  const { content, truncated } = output.page();
  const { fullOutputPath, fullOutputError } = output;
  return {
    output: stripControls(content),
    exitCode,
    cancelled: stoppedBy !== undefined,
    truncated,
    ...(fullOutputPath && { fullOutputPath }),
    ...(fullOutputError && { fullOutputError }),
  };
}

/** Rejects only when the command could not be run. */
export async function execute(
  command: string,
  cwd: string,
  options: BashToolOptions,
  { signal, timeout, ctx, onText }: ShellCall,
): Promise<ShellOutcome> {
  const { commandPrefix, spawnHook, operations = createLocalBashOperations(options) } = options;
  const asked = { command: commandPrefix ? `${commandPrefix}\n${command}` : command, cwd, env: shellEnv(options, ctx) };
  const spawn = spawnHook?.(asked) ?? asked;
  const output = new ShellOutput(options.workspace ?? localWorkspace);
  let running = true;
  const report = (text: string): void => {
    if (text) onText(text, output);
  };
  const onData = (data: Buffer): void => {
    if (running) report(output.add(Buffer.isBuffer(data) ? data : Buffer.from(data)));
  };
  try {
    const { exitCode } = await operations.exec(spawn.command, spawn.cwd, { onData, signal, timeout, env: spawn.env });
    return signal?.aborted ? { output, stoppedBy: "abort" } : { output, exitCode: exitCode ?? undefined };
  } catch (error) {
    if (signal?.aborted || messageOf(error) === "aborted") return { output, stoppedBy: "abort" };
    if (messageOf(error).startsWith("timeout:")) return { output, stoppedBy: "timeout" };
    throw error;
  } finally {
    running = false;
    report(output.end());
  }
}
