// Where the shells are, and how each is given a command.
import { dirname, join } from "node:path";
import { PinionError } from "../../base/errors.ts";
import { isPresent, pathFolders, systemProgram, variableOf } from "../../base/programs.ts";
import { expandHome } from "../../config/paths.ts";
import type { Workspace } from "../../workspace/workspace.ts";

const WINDOWS = process.platform === "win32";
const POSIX_SHELL = /(^|[\\/])(ba|da|z|k)?sh(\.exe)?$/i;
/** The `bash.exe` in these starts WSL, which has other paths and programs than the file tools see. */
const WSL_FOLDER = /\\(?:System32|WindowsApps)\\?$/i;
const COMMAND_VARIABLE = "PINION_COMMAND";
const POWERSHELL_ARGS = ["-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-Command"];
/** PowerShell would print in the console's code page. */
const PRINT_UTF8 = "try { [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false) } catch {}; ";

export interface ShellConfig {
  shell: string;
  /** The command goes after these. */
  args: string[];
}

/** What to start, in order to run one command. */
export interface ShellLaunch {
  shell: string;
  args: string[];
  env?: NodeJS.ProcessEnv;
}

/** The shell that runs commands on this machine, for an extension that starts it itself. */
export function getShellConfig(shellPath?: string): ShellConfig {
  return {
    shell: expandHome(shellPath ?? "") || (bashPaths(process.env).find(isPresent) ?? lastResort()),
    args: ["-c"],
  };
}

/** PowerShell 7 if it is installed, and otherwise the one that comes with Windows. */
export function getPowerShellConfig(): ShellConfig {
  if (!WINDOWS) throw new PinionError("The powershell tool runs only on Windows. Use bash.");
  const shell = [
    ...pathFolders(process.env).map((folder) => join(folder, "pwsh.exe")),
    ...programFolders(process.env).map((folder) => join(folder, "PowerShell/7/pwsh.exe")),
    ...pathFolders(process.env).map((folder) => join(folder, "powershell.exe")),
    systemProgram("WindowsPowerShell/v1.0/powershell.exe"),
  ].find(isPresent);
  if (!shell) throw new PinionError("There is no PowerShell. Install it, or put pwsh.exe on the PATH.");
  return { shell, args: [...POWERSHELL_ARGS] };
}

export async function bashLaunch(command: string, workspace: Workspace, shellPath?: string): Promise<ShellLaunch> {
  const shell = expandHome(shellPath ?? "") || (await findBash(workspace));
  if (!POSIX_SHELL.test(shell)) return { shell, args: ["-c", command] };
  // One pipe keeps output and errors in the order in which they were written.
  const script = `exec 2>&1; ${command}`;
  if (!WINDOWS) return { shell, args: ["-c", script] };
  // Git Bash splits its command line by rules of its own, which halve backslashes and cut at 8 KB.
  const env = { [COMMAND_VARIABLE]: `unset ${COMMAND_VARIABLE}; ${script}` };
  return { shell, args: ["-c", `eval "\${${COMMAND_VARIABLE}?}"`], env };
}

export function powerShellLaunch(command: string): ShellLaunch {
  const { shell, args } = getPowerShellConfig();
  return { shell, args: [...args, PRINT_UTF8 + command] };
}

async function findBash(workspace: Workspace): Promise<string> {
  for (const path of bashPaths(workspace.env)) {
    if (await workspace.stat(path).catch(() => undefined)) return path;
  }
  return lastResort();
}

function bashPaths(env: NodeJS.ProcessEnv = process.env): string[] {
  const folders = pathFolders(env);
  if (!WINDOWS) return ["/bin", ...folders].map((folder) => join(folder, "bash"));
  // Git puts `cmd` on the PATH, and `mingw64\bin` inside its own shell. Its `bin\bash.exe` adds the Unix tools.
  const gitRoots = folders
    .filter((folder) => isPresent(join(folder, "git.exe")))
    .flatMap((folder) => [dirname(folder), dirname(dirname(folder))]);
  return [
    ...[...programFolders(env).map((folder) => join(folder, "Git")), ...gitRoots].map((root) => join(root, "bin")),
    ...folders.filter((folder) => !WSL_FOLDER.test(folder)),
  ].map((folder) => join(folder, "bash.exe"));
}

function programFolders(env: NodeJS.ProcessEnv): string[] {
  return ["ProgramFiles", "ProgramFiles(x86)"].flatMap((name) => variableOf(env, name) ?? []);
}

function lastResort(): string {
  if (!WINDOWS) return "sh";
  throw new PinionError(
    "There is no bash.exe in Program Files\\Git\\bin, beside git.exe or on the PATH. Install Git for Windows, " +
      'name a shell in the setting "shellPath", or use PowerShell with --tools=-bash,+powershell.',
  );
}
