export interface FileInfo {
  /** `special` is a pipe, socket or device, which could block or never end. */
  kind: "file" | "directory" | "special";
  size: number;
  /** When it last changed in any way, in milliseconds since 1970, where that is known. */
  changedAt?: number;
}

export interface SpawnOptions {
  cwd: string;
  /** The whole environment: nothing is inherited. */
  env: NodeJS.ProcessEnv;
  signal?: AbortSignal;
  onStdout(data: Buffer): void;
  onStderr(data: Buffer): void;
  /** Asks for both streams as one, in the order written, through `onStdout`. */
  mergeOutput?: boolean;
  /** What the program leaves in the background must keep running after it exits. */
  allowJobs?: boolean;
}

export interface ProcessHandle {
  /**
   * Resolves soon after the program exits, even if it leaves children. Death by a signal gives 128 plus its number.
   * An abort kills the process tree, then rejects with the signal's reason.
   */
  exitCode: Promise<number>;
  /** Without it, a job has no pid, and only a command that is still running can become one. */
  tree?: ProcessTree;
}

/** A program that was started, together with all that it starts. */
export interface ProcessTree {
  /** Whether anything is left, also after the program itself has exited. */
  isRunning(): boolean;
  /** The ids by which the workspace's other programs can signal the topmost processes. Empty if they cannot. */
  pids(): number[];
  /**
   * Appends all further output to a file, of bounded size, in a way that neither needs this process nor keeps it alive.
   * Resolves when nothing is left running.
   */
  detach(logPath: string): Promise<void>;
  /** Resolves when all have ended, or soon if some cannot be killed. */
  kill(): Promise<void>;
}

/** Holds output that is too long to show. */
export interface SpillFile {
  /** Where the workspace's own tools find it. */
  path: string;
  append(data: Uint8Array): void;
  close(): void;
}

/** The files and programs that tools work on. Paths are absolute, and symbolic links are followed. */
export interface Workspace {
  /** The environment variables that its programs inherit. */
  env: NodeJS.ProcessEnv;
  /** `undefined` when nothing is there. */
  stat(path: string): Promise<FileInfo | undefined>;
  /** A regular file's bytes. The reader may stop early. */
  read(path: string): AsyncIterable<Uint8Array>;
  /** Whole or not at all. Mode and links survive. */
  writeFile(path: string, data: string | Uint8Array): Promise<void>;
  /** Makes the parents too. */
  mkdir(path: string): Promise<void>;
  readdir(path: string): Promise<string[]>;
  /** Removes a file, an empty folder, or a link itself. A missing path is no error. */
  remove(path: string): Promise<void>;
  /** The same for all names and links of one file, in all workspaces. Without it, each path is a file of its own. */
  fileId?(path: string): string;
  /** Where a path leads, also if nothing is there yet. Without it, rules ask the workspace's `realpath` program. */
  realPath?(path: string): string | Promise<string>;
  /** Starts a program, with stdin closed. */
  spawn(program: string, args: string[], options: SpawnOptions): Promise<ProcessHandle>;
  /** A new file that only its owner can read. */
  createSpillFile(): SpillFile;
}

export interface WorkspaceOptions {
  /** By default this machine. A tool's `operations` take precedence over it. */
  workspace?: Workspace;
}
