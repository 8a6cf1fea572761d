import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { onAbort } from "../../base/async/abort.ts";
import { orElse, PinionError, UsageError } from "../../base/errors.ts";
import { homeDir } from "../../base/home.ts";
import { makeOwnFolder } from "../../config/own-folder.ts";
import { getAgentDir, getStateDir } from "../../config/paths.ts";
import { createSpillFile, fileId } from "../local/local-workspace.ts";
import type { FileInfo, ProcessHandle, SpawnOptions, SpillFile, Workspace } from "../workspace.ts";
import { mayBeInRepository } from "./audit.ts";
import { canOverlay, findBubblewrap } from "./bubblewrap.ts";
import { Container, type ContainerConfig } from "./container.ts";
import { describeSandbox, explainFailure } from "./explain.ts";
import { SandboxFiles } from "./files.ts";
import type { Layout } from "./layout.ts";
import { describeLimits } from "./limits.ts";
import { checkOptions, type SandboxOptions } from "./options.ts";
import { isWithin, openVerified, resolveLinks } from "./paths.ts";
import { Scratch } from "./scratch.ts";

export type { SandboxOptions } from "./options.ts";

/** How much of a failed command's output is searched for a refusal. */
const TAIL_BYTES = 4096;

export interface SandboxConfig extends ContainerConfig {
  /** Names the owner of the spill files. */
  id?: string;
}

/** Rejects with a `UsageError` that says how to fix it, unless this folder can be sandboxed on this machine. */
export async function checkSandbox(cwd: string = process.cwd(), hidden: string[] = []): Promise<void> {
  await prepare(resolve(cwd), hidden);
}

/** What this machine enforces of these options, as rows for `pinion doctor`. */
export async function inspectSandbox(cwd: string, options: SandboxOptions): Promise<[name: string, text: string][]> {
  checkOptions(options);
  const program = await prepare(cwd, []);
  const scratch = new Scratch(cwd);
  const sharesCaches = await canOverlay(program, scratch.folder("")).finally(() => scratch.dispose());
  return [
    ["network", options.network ? "open" : options.allowDomains?.join(", ") || "none"],
    ...describeLimits(options.limits ?? {}),
    [
      "caches",
      sharesCaches ? "your downloads, under a private layer" : "empty; yours need bubblewrap 0.11 and overlayfs",
    ],
  ];
}

export async function createSandbox(config: SandboxConfig): Promise<Sandbox> {
  checkOptions(config);
  const program = await prepare(config.cwd, config.hidden ?? []);
  // No command runs without a record there, and a run whose every command fails could still end as completed.
  makeOwnFolder(getStateDir(config.agentDir ?? getAgentDir()));
  return new Sandbox(config, program);
}

function prepare(cwd: string, hidden: string[]): Promise<string> {
  const root = resolveLinks(cwd).real;
  if (isWithin(resolveLinks(homeDir()).real, root)) {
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
  /** What the model is told. */
  readonly description: string;
  readonly #config: SandboxConfig;
  readonly #scratch: Scratch;
  readonly #container: Container;

  constructor(config: SandboxConfig, program: string) {
    this.description = describeSandbox(config);
    this.#config = config;
    this.#scratch = new Scratch(config.cwd, config.id);
    this.#container = new Container(config, program, this.#scratch);
  }

  async stat(path: string): Promise<FileInfo | undefined> {
    return (await this.#filesFor(path)).stat(path);
  }

  async realPath(path: string): Promise<string> {
    return (await this.#filesFor(path)).resolve(path);
  }

  async *read(path: string): AsyncIterable<Uint8Array> {
    yield* (await this.#filesFor(path)).read(path);
  }

  writeFile(path: string, data: string | Uint8Array): Promise<void> {
    return this.#change(path, (files) => files.writeFile(path, data));
  }

  async mkdir(path: string): Promise<void> {
    if ((await this.stat(path))?.kind !== "directory") await this.#change(path, (files) => files.mkdir(path));
  }

  async readdir(path: string): Promise<string[]> {
    return (await this.#filesFor(path)).readdir(path);
  }

  remove(path: string): Promise<void> {
    return this.#change(path, (files) => files.remove(path));
  }

  /** Writes a private file for the user, who could not find one in the sandbox's own /tmp. */
  writeExport(path: string, content: Buffer): Promise<void> {
    const { cwd } = this.#config;
    return this.#change(path, async (files) => {
      if (!isWithin(files.resolve(path), resolveLinks(cwd).real))
        throw new UsageError(`${path} is outside the sandbox. Choose a path in ${cwd}.`);
      await files.mkdir(dirname(path));
      await files.writeFile(path, content, { mode: 0o600 });
    });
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
    const { signal, mergeOutput, onStdout } = options;
    let tail: Buffer = Buffer.alloc(0);
    const keepTail = (data: Buffer): void => {
      tail = Buffer.concat([tail, data.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES);
      onStdout(data);
    };
    const { tree, exitCode } = await this.#container.run([program, ...args], { ...options, onStdout: keepTail });
    const stopListening = onAbort(signal, () => void tree.kill());
    const explain = (code: number): number => {
      // Only a shell's output is read by a person or the model. A job's now goes to its log.
      if (!mergeOutput || tree.isInBackground) return code;
      const refusals = code === 0 ? [] : explainFailure(String(tail), this.#config);
      const notes = [...refusals, ...this.#container.takeNotes()].map((note) => `[sandbox] ${note}\n`).join("");
      if (notes) onStdout(Buffer.from(tail.length === 0 || String(tail).endsWith("\n") ? notes : `\n${notes}`));
      return code;
    };
    const ending = exitCode.then(explain).finally(stopListening);
    return { tree, exitCode: ending.finally(() => signal?.throwIfAborted()) };
  }

  /** What it sees now, for code that must obey it as the file tools do. */
  layout(): Promise<Layout> {
    return this.#container.layout();
  }

  /** For a change that such code makes, after `layout`. */
  audited(change: () => Promise<void>): Promise<void> {
    return this.#container.audited(change);
  }

  /** No command can run in a sandbox whose folder is gone. */
  assertFolderExists(): void {
    const { cwd } = this.#config;
    if (!existsSync(cwd)) throw new PinionError(`The sandbox's folder ${cwd} no longer exists. Restore it to go on.`);
  }

  createSpillFile(): SpillFile {
    return createSpillFile(this.#scratch.spills());
  }

  /** Ends all that runs in it, unless jobs are kept, and removes its /tmp and its caches. */
  dispose(): Promise<void> {
    return this.#container.dispose();
  }

  async #filesFor(path: string): Promise<SandboxFiles> {
    const { cwd, limits } = this.#config;
    const layout = await this.#container.layout();
    const files = new SandboxFiles(layout, cwd);
    // A /tmp with a limit exists only while the sandbox runs.
    const needsStart = limits?.tmpMb && layout.mountOf(files.resolve(path)).path === "/tmp";
    return needsStart ? new SandboxFiles(await this.#container.start(), cwd) : files;
  }

  async #change(path: string, change: (files: SandboxFiles) => Promise<void>): Promise<void> {
    const files = await this.#filesFor(path);
    // A file tool makes no link and cannot write in `.git`, and the check of trust does not wait for the audit.
    const canWait = !mayBeInRepository(files.resolve(path));
    await this.#container.audited(() => change(files), canWait);
  }
}
