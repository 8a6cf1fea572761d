import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { orElse, PinionError, UsageError } from "../../base/errors.ts";
import { createSpillFile, fileId } from "../local/local-workspace.ts";
import { PipePool } from "../local/output-pipe.ts";
import type { FileInfo, ProcessHandle, ProcessTree, SpawnOptions, SpillFile, Workspace } from "../workspace.ts";
import { findBubblewrap, spawnInSandbox } from "./bubblewrap.ts";
import { sandboxEnv } from "./environment.ts";
import { SandboxFiles } from "./files.ts";
import type { Layout } from "./layout.ts";
import { isWithin, openVerified, resolveLinks } from "./paths.ts";
import { findHostPaths, type HostPaths, planLayout, planReading, projectsIn, type SandboxPaths } from "./plan.ts";
import { Scratch } from "./scratch.ts";

/** No command can change what is visible. Only the user can, as by pointing a hidden link elsewhere. */
const READING_PLAN_MS = 10_000;

export interface SandboxOptions {
  /** Gives commands this machine's network, its loopback included. Default false. */
  network?: boolean;
  /** More absolute paths that cannot be read, even inside the workspace. */
  hidden?: string[];
}

export interface SandboxConfig extends SandboxOptions {
  /** The workspace. */
  cwd: string;
  /** Names the owner of the spill files. */
  id?: string;
  /** Inherited variables that commands get, besides the harmless ones. */
  passVariables?: string[];
  /** Lets commands outlive this process. */
  keepJobs?: boolean;
  /** Asked for at each use, since a reload changes them. */
  paths?(): SandboxPaths | Promise<SandboxPaths>;
}

/** Rejects with a `UsageError` that says how to fix it, unless this folder can be sandboxed on this machine. */
export async function checkSandbox(cwd: string = process.cwd(), hidden: string[] = []): Promise<void> {
  await prepare(resolve(cwd), hidden);
}

export async function createSandbox(config: SandboxConfig): Promise<Sandbox> {
  return new Sandbox(config, await prepare(config.cwd, config.hidden ?? []));
}

function prepare(cwd: string, hidden: string[]): Promise<string> {
  const root = resolveLinks(cwd).real;
  if (isWithin(resolveLinks(homedir()).real, root)) {
    throw new UsageError(
      `A sandbox in ${cwd} would hold your whole home folder, with its keys and start-up files. Start in a project's folder, or pass --no-sandbox.`,
    );
  }
  if (hidden.some((path) => resolveLinks(path).real === root))
    throw new UsageError(
      `A sandbox cannot work in ${cwd}, which holds keys or sessions. Keep those in another folder.`,
    );
  return findBubblewrap(root);
}

/** A workspace that can write in one folder, and read little else. docs/security.md says what that covers. */
export class Sandbox implements Workspace {
  readonly env: NodeJS.ProcessEnv = process.env;
  readonly fileId: Workspace["fileId"] = fileId;
  readonly #config: SandboxConfig;
  readonly #program: string;
  readonly #scratch: Scratch;
  /** Its own, since a command could keep hold of a pipe and read what the next user writes. */
  readonly #pipes = new PipePool();
  /** The commands that may outlive the sandbox, and still need its /tmp. */
  #kept: ProcessTree[] = [];
  #hostPaths: HostPaths | undefined;
  #reading: { files: SandboxFiles; readable: string; until: number } | undefined;

  constructor(config: SandboxConfig, program: string) {
    this.#config = config;
    this.#program = program;
    this.#scratch = new Scratch(`${config.cwd}\0${config.id ?? crypto.randomUUID()}`);
  }

  async stat(path: string): Promise<FileInfo | undefined> {
    return (await this.#reader()).stat(path);
  }

  async *read(path: string): AsyncIterable<Uint8Array> {
    yield* (await this.#reader()).read(path);
  }

  async writeFile(path: string, data: string | Uint8Array): Promise<void> {
    return (await this.#writer()).writeFile(path, data);
  }

  async mkdir(path: string): Promise<void> {
    if ((await this.stat(path))?.kind !== "directory") await (await this.#writer()).mkdir(path);
  }

  async readdir(path: string): Promise<string[]> {
    return (await this.#reader()).readdir(path);
  }

  async remove(path: string): Promise<void> {
    return (await this.#writer()).remove(path);
  }

  /** Writes a private file for the user, who could not find one in the sandbox's own /tmp. */
  async writeExport(path: string, text: string): Promise<void> {
    const files = await this.#writer();
    const { cwd } = this.#config;
    if (!isWithin(files.resolve(path), resolveLinks(cwd).real))
      throw new UsageError(`${path} is outside the sandbox. Choose a path in ${cwd}.`);
    await files.mkdir(dirname(path));
    await files.writeFile(path, text, { mode: 0o600 });
  }

  /** Reads a file of the workspace for Pinion's own use. There is no result if a link leads out, or to what is hidden. */
  readWithin<T>(path: string, read: (path: string) => T): T | undefined {
    const { cwd, hidden = [] } = this.#config;
    const [root, real] = [resolveLinks(cwd).real, resolveLinks(path).real];
    const secrets = [...hidden, this.#scratch.root].map((each) => resolveLinks(each).real);
    if (!isWithin(real, root) || secrets.some((at) => isWithin(at, root) && isWithin(real, at))) return undefined;
    return orElse(() => {
      using file = openVerified(real);
      return read(file.path);
    }, undefined);
  }

  async spawn(program: string, args: string[], options: SpawnOptions): Promise<ProcessHandle> {
    // The folder of a readable file may itself be hidden from the file tools, and a program can still start there.
    if (!(await this.stat(options.cwd).catch(() => true)))
      throw new PinionError(`The working directory ${options.cwd} does not exist.`);
    const plan = await this.#planner();
    options.signal?.throwIfAborted();
    // From here to the start of the process nothing is awaited, so no placeholder goes between the plan and its use.
    const layout = plan();
    const env = sandboxEnv(options.env, this.#config);
    const { network, keepJobs } = this.#config;
    const setup = { program: this.#program, layout, network, keepJobs, pipes: this.#pipes };
    const handle = await spawnInSandbox(setup, [program, ...args], { ...options, env });
    if (keepJobs) this.#kept = [...this.#kept.filter((each) => each.isRunning()), handle.tree];
    return handle;
  }

  /** No command can run in a sandbox whose folder is gone. */
  assertFolderExists(): void {
    const { cwd } = this.#config;
    if (!existsSync(cwd)) throw new PinionError(`The sandbox's folder ${cwd} no longer exists. Restore it to go on.`);
  }

  createSpillFile(): SpillFile {
    return createSpillFile(this.#scratch.spills());
  }

  /** Removes the private /tmp. */
  async dispose(): Promise<void> {
    this.#pipes.close();
    if (!this.#kept.some((handle) => handle.isRunning())) await this.#scratch.dispose();
  }

  async #reader(): Promise<SandboxFiles> {
    const paths = (await this.#config.paths?.()) ?? {};
    const readable = paths.readable?.join("\0") ?? "";
    const now = performance.now();
    if (this.#reading?.readable !== readable || this.#reading.until < now) {
      const files = new SandboxFiles(planReading(this.#getHostPaths(), paths, this.#scratch), this.#config.cwd);
      this.#reading = { files, readable, until: now + READING_PLAN_MS };
    }
    return this.#reading.files;
  }

  /** Plans afresh for each change, since the protected paths can change. */
  async #writer(): Promise<SandboxFiles> {
    const plan = await this.#planner();
    return new SandboxFiles(plan(), this.#config.cwd);
  }

  async #planner(): Promise<() => Layout> {
    const [paths = {}, projects] = await Promise.all([
      this.#config.paths?.(),
      projectsIn(resolveLinks(this.#config.cwd).real),
    ]);
    return () => planLayout(this.#getHostPaths(), paths, this.#scratch, projects);
  }

  #getHostPaths(): HostPaths {
    this.#hostPaths ??= findHostPaths(this.#config.cwd, this.#config.hidden ?? []);
    return this.#hostPaths;
  }
}
