// The life of a session's one sandbox: it starts with the first command, is watched while anything runs in it, starts
// anew if its mounts no longer guard what they should, and ends with the session.

import { closeSync, cpSync } from "node:fs";
import type { Server } from "node:net";
import { join } from "node:path";
import { serialQueue } from "../../base/async/serial.ts";
import { orElse, PinionError } from "../../base/errors.ts";
import { MEGABYTE } from "../../base/limits.ts";
import { getAgentDir } from "../../config/paths.ts";
import { PipePool } from "../local/output-pipe.ts";
import type { SpawnOptions } from "../workspace.ts";
import { Auditor } from "./auditor.ts";
import { canOverlay } from "./bubblewrap.ts";
import { openPipes, SandboxedCommand } from "./command.ts";
import { sandboxEnv } from "./environment.ts";
import { holdCommonDir } from "./git.ts";
import type { Layout } from "./layout.ts";
import { enforceLimits } from "./limits.ts";
import type { SandboxOptions } from "./options.ts";
import { entriesOf, isWithin, type PinnedFile, statsOf } from "./paths.ts";
import { describeHost, type Host, planLayout, type SandboxPaths } from "./plan.ts";
import type { Scratch } from "./scratch.ts";
import { type Cleanup, standBy } from "./standby.ts";
import { PROXY_ADDRESS, Supervisor } from "./supervisor.ts";

const WATCH_MS = 100;
/** The audit runs at every so many looks at the limits. */
const LOOKS_PER_AUDIT = 3;
const MAX_NOTES = 20;

export interface ContainerConfig extends SandboxOptions {
  /** The workspace. */
  cwd: string;
  /** Where trust is kept. */
  agentDir?: string;
  /** Whether the project's own settings choose a sandbox or rules. */
  hasRestrictions?: boolean;
  /** Inherited variables that commands get, besides the harmless ones. */
  passVariables?: string[];
  /** Lets commands outlive this process. */
  keepJobs?: boolean;
  /** Asked for at each use. It gives the same object until a reload changes the paths. */
  paths?(): SandboxPaths | Promise<SandboxPaths>;
}

/** What is set up at the first use. */
interface Setup {
  host: Host;
  auditor: Auditor;
  pipes: PipePool;
}

interface Running {
  supervisor: Supervisor;
  cleanup: Cleanup;
  holds: Disposable[];
}

export class Container {
  readonly #config: ContainerConfig;
  readonly #program: string;
  readonly #scratch: Scratch;
  readonly #createdAt = Date.now();
  readonly #notes = new Set<string>();
  /** The processes that wait for commands. One may still be there just after its report. */
  readonly #runners = new Set<number | undefined>();
  #setup: Setup | undefined;
  #plan: { layout: Layout; paths: SandboxPaths | undefined } | undefined;
  #running: Running | undefined;
  #tmp: PinnedFile | undefined;
  /** The commands and writes in progress. */
  #uses = 0;
  #watch: NodeJS.Timeout | undefined;
  readonly #inTurn = serialQueue();
  #isDisposed = false;

  constructor(config: ContainerConfig, program: string, scratch: Scratch) {
    this.#config = config;
    this.#program = program;
    this.#scratch = scratch;
  }

  /** What the sandbox sees now. */
  layout(): Promise<Layout> {
    return this.#inTurn(async () => (await this.#prepare()).layout);
  }

  start(): Promise<Layout> {
    return this.#inTurn(async () => (await this.#start()).layout);
  }

  run(words: string[], options: SpawnOptions): Promise<{ tree: SandboxedCommand; exitCode: Promise<number> }> {
    if (words.some((word) => word.includes("\0"))) throw new PinionError(`Cannot run ${words[0]}: it was given a NUL.`);
    const starting = this.#inTurn(async () => {
      options.signal?.throwIfAborted();
      const { supervisor, host, pipes } = await this.#start();
      const env = { ...host.env, ...sandboxEnv(options.env, this.#config) };
      const opened = await openPipes(pipes, options);
      try {
        return this.#track(() => new SandboxedCommand(supervisor, this.#scratch, opened, words, { ...options, env }));
      } catch (error) {
        for (const { writeFd } of opened) closeSync(writeFd);
        throw error;
      }
    });
    return starting.then((handle) => handle.tree.started.then(() => handle));
  }

  /** For a change that a file tool makes, after `layout`. With `canWait`, it is audited in the background. */
  async audited(change: () => Promise<void>, canWait = false): Promise<void> {
    this.#begin();
    try {
      await change();
    } finally {
      this.#end({ canWait });
    }
  }

  /** What the sandbox has refused, undone or killed since this was last called. */
  takeNotes(): string[] {
    const notes = [...this.#notes];
    this.#notes.clear();
    return notes;
  }

  dispose(): Promise<void> {
    return this.#inTurn(async () => {
      if (this.#isDisposed) return;
      this.#isDisposed = true;
      clearInterval(this.#watch);
      this.#setup?.pipes.close();
      this.#tmp?.[Symbol.dispose]();
      const running = this.#running;
      if (running && this.#config.keepJobs && !this.#isIdle()) {
        this.#setup?.auditor.stop();
        running.supervisor.release();
        running.cleanup.takeOver();
        void running.supervisor.ended.then(() => release(running));
        return;
      }
      await running?.supervisor.stop();
      await this.#setup?.auditor.finish();
      await this.#scratch.dispose();
      if (running) release(running);
    });
  }

  async #prepare(): Promise<Setup & { layout: Layout }> {
    if (this.#isDisposed) throw new PinionError("The sandbox has ended with its session.");
    this.#setup ??= await this.#setUp();
    const { host, auditor } = this.#setup;
    const paths = await this.#config.paths?.();
    const current = this.#plan;
    const isSound = current && this.#running?.supervisor.isAlive !== false && !this.#isOutdated(current.layout);
    if (isSound && current.paths === paths) return { ...this.#setup, layout: current.layout };

    const previous = this.#running;
    if (previous) {
      if (!this.#isIdle())
        this.#note("The sandbox was started anew, as files that it guards changed. Its jobs have ended.");
      await previous.supervisor.stop();
      auditor.check(this.#uses === 0);
      release(previous);
      this.#running = undefined;
    }
    const layout = planLayout(host, paths ?? {}, this.#scratch);
    this.#plan = { layout, paths };
    auditor.follow(layout, host.repository && !isWithin(host.repository, host.root) ? host.repository : undefined);
    return { ...this.#setup, layout };
  }

  async #setUp(): Promise<Setup> {
    const { cwd, hidden = [], allowDomains = [], agentDir = getAgentDir(), hasRestrictions } = this.#config;
    const scratch = this.#scratch;
    const request = {
      cwd,
      hidden,
      loadedAt: this.#createdAt,
      proxy: allowDomains.length > 0 ? PROXY_ADDRESS : undefined,
    };
    const host = describeHost({ ...request, canOverlay: await canOverlay(this.#program, scratch.folder("")) }, scratch);
    const auditor = new Auditor({ agentDir, root: host.root, hasRestrictions }, join(scratch.own, "clock"), (note) =>
      this.#note(note),
    );
    return { host, auditor, pipes: new PipePool(scratch.control()) };
  }

  /** Whether a guarded path was replaced, made or removed from outside, which leaves it with no mount. */
  #isOutdated(layout: Layout): boolean {
    const changed = [...layout.guarded].filter(([path, inode]) => statsOf(path)?.ino !== inode);
    // Git replaces its configuration at every `push -u`. The audit covers that file, so no job is ended for it.
    return changed.some(([path]) => !/\/\.git\/(.*\/)?config$/.test(path) || this.#isIdle());
  }

  async #start(): Promise<Setup & { layout: Layout; supervisor: Supervisor }> {
    const prepared = await this.#prepare();
    this.#running ??= await this.#launch(prepared.layout, prepared.auditor);
    return { ...prepared, supervisor: this.#running.supervisor };
  }

  async #launch(layout: Layout, { recordPath }: Auditor): Promise<Running> {
    const { network, keepJobs, allowDomains = [], limits: { processes, tmpMb } = {} } = this.#config;
    const { serveProxy } = allowDomains.length > 0 ? await import("./proxy.ts") : { serveProxy: undefined };
    const onRefused = (host: string): void =>
      this.#note(`${host} was refused. Only ${allowDomains.join(", ")} can be reached.`);
    const proxy = serveProxy && ((listener: Server) => serveProxy(listener, allowDomains, onRefused));
    const commonDirs = [...layout.commonDirs];
    const holds: Disposable[] = [];
    try {
      for (const path of commonDirs) holds.push(holdCommonDir(path));
      const tmpBytes = tmpMb && tmpMb * MEGABYTE;
      const supervisor = await Supervisor.start({
        program: this.#program,
        layout,
        network,
        keepJobs,
        processes,
        tmpBytes,
        proxy,
      });
      using previous = this.#tmp;
      this.#tmp = supervisor.tmp;
      // Without the dot, the path would be a link.
      if (tmpBytes) layout.mount("/tmp", "write", `${supervisor.tmp.path}/.`);
      if (tmpBytes && previous) copyFiles(previous, supervisor.tmp);
      const cleanup = standBy({ pid: supervisor.pid, keepJobs, recordPath, scratch: this.#scratch.own, commonDirs });
      return { supervisor, cleanup, holds };
    } catch (error) {
      for (const hold of holds) hold[Symbol.dispose]();
      this.#plan = undefined;
      throw error;
    }
  }

  /** The sandbox is in use from before the command starts until it exits, or fails to start. */
  #track(start: () => SandboxedCommand): { tree: SandboxedCommand; exitCode: Promise<number> } {
    this.#begin();
    try {
      const tree = start();
      return { tree, exitCode: tree.exitCode.finally(() => this.#end({ runner: tree.runner })) };
    } catch (error) {
      this.#end();
      throw error;
    }
  }

  #begin(): void {
    this.#setup?.auditor.activate();
    this.#uses++;
    let looks = 0;
    this.#watch ??= setInterval(() => {
      const supervisor = this.#running?.supervisor;
      const killed = supervisor && enforceLimits(supervisor, this.#config.limits ?? {});
      if (killed) this.#note(killed);
      if (++looks % LOOKS_PER_AUDIT === 0) this.#check();
    }, WATCH_MS).unref();
  }

  #end({ runner, canWait }: { runner?: number; canWait?: boolean } = {}): void {
    this.#uses--;
    this.#runners.add(runner);
    if (!this.#isDisposed) this.#check(canWait);
  }

  #check(canWait = false): void {
    const isIdle = this.#isIdle();
    this.#setup?.auditor.check(isIdle, canWait);
    if (!isIdle) return;
    clearInterval(this.#watch);
    this.#watch = undefined;
  }

  #isIdle(): boolean {
    if (this.#uses > 0) return false;
    const rows = this.#running?.supervisor.processes() ?? [];
    for (const runner of this.#runners) if (!rows.some(({ pid }) => pid === runner)) this.#runners.delete(runner);
    return rows.every(({ pid }) => this.#runners.has(pid));
  }

  #note(note: string): void {
    if (this.#notes.size < MAX_NOTES) this.#notes.add(note);
  }
}

function release({ cleanup, holds }: Running): void {
  cleanup.dismiss();
  for (const hold of holds.splice(0)) hold[Symbol.dispose]();
}

/** Carries a /tmp that is kept in memory over to the next sandbox. Nothing runs in either. */
function copyFiles(from: PinnedFile, to: PinnedFile): void {
  for (const { name } of entriesOf(from.path)) {
    const [source, target] = [join(from.path, name), join(to.path, name)];
    // A name that is there already leads to a mount.
    if (!statsOf(target)) orElse(() => cpSync(source, target, { recursive: true, verbatimSymlinks: true }), undefined);
  }
}
