import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { onAbort } from "../../base/async/abort.ts";
import { MAX_TIMER_MS } from "../../base/limits.ts";
import { expandHome } from "../../config/paths.ts";
import { localWorkspace } from "../../workspace/local/local-workspace.ts";
import type { ProcessTree, Workspace, WorkspaceOptions } from "../../workspace/workspace.ts";
import { commandEnv } from "./env.ts";

export interface BashOperations {
  /** Rejects with the message `aborted` or `timeout:<seconds>`, once the command has been killed. */
  exec(
    command: string,
    cwd: string,
    options: {
      onData: (data: Buffer) => void;
      signal?: AbortSignal;
      timeout?: number;
      env?: NodeJS.ProcessEnv;
      onStart?: (tree: ProcessTree) => void;
    },
  ): Promise<{ exitCode: number | null }>;
}

export function createLocalBashOperations(options: { shellPath?: string } & WorkspaceOptions = {}): BashOperations {
  const { shellPath, workspace = localWorkspace } = options;
  return {
    async exec(command, cwd, { onData, signal, timeout, env = commandEnv({ workspace }), onStart }) {
      const shell = expandHome(shellPath ?? "") || (await findShell(workspace));
      // One pipe keeps output and errors in the order in which they were written.
      const script = /(^|\/)(ba|da|z|k)?sh$/.test(shell) ? `exec 2>&1; ${command}` : command;
      const stop = new AbortController();
      const expire = (): void => stop.abort(new Error(`timeout:${timeout}`));
      const timer = timeout && timeout > 0 ? setTimeout(expire, Math.min(timeout * 1000, MAX_TIMER_MS)) : undefined;
      timer?.unref();
      const stopListening = onAbort(signal, () => stop.abort(new Error("aborted")));
      try {
        const output = { onStdout: onData, onStderr: onData, mergeOutput: true };
        const spawnOptions = { cwd, env, signal: stop.signal, allowJobs: onStart !== undefined, ...output };
        const { tree, exitCode } = await workspace.spawn(shell, ["-c", script], spawnOptions);
        if (tree) onStart?.(tree);
        return { exitCode: await exitCode };
      } finally {
        clearTimeout(timer);
        stopListening();
      }
    },
  };
}

async function findShell(workspace: Workspace): Promise<string> {
  for (const path of bashPaths(workspace.env)) {
    if (await workspace.stat(path).catch(() => undefined)) return path;
  }
  return "sh";
}

export interface ShellConfig {
  shell: string;
  /** The command goes after these. */
  args: string[];
}

/** The shell that runs commands on this machine, for an extension that starts it itself. */
export function getShellConfig(shellPath?: string): ShellConfig {
  return { shell: expandHome(shellPath ?? "") || (bashPaths().find(existsSync) ?? "sh"), args: ["-c"] };
}

function bashPaths(env = process.env): string[] {
  const folders = ["/bin", ...(env.PATH ?? "").split(delimiter).filter(isAbsolute)];
  return folders.map((folder) => join(folder, process.platform === "win32" ? "bash.exe" : "bash"));
}
