import { rmSync } from "node:fs";
import { join } from "node:path";
import { serialQueue } from "../base/async/serial.ts";
import { messageOf, UsageError } from "../base/errors.ts";
import { followLinks } from "../base/fs/safe-write.ts";
import type { SessionManager } from "../history/session-manager.ts";
import { findRepository } from "../resources/git-repository.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { CommandMarker } from "./command-marker.ts";
import { diffRuns } from "./diff.ts";
import { headCommit } from "./git.ts";
import { type Checks, hasStore } from "./location.ts";
import { listChanges } from "./patch.ts";
import { ProtectedFiles, refuseRun } from "./protected-files.ts";
import { Protection } from "./protection.ts";
import { firstRunAfter } from "./rewind.ts";
import { announceRun, sweepStores } from "./shared-folder.ts";
import { type Difference, Snapshot } from "./snapshot.ts";
import { ChangeStore, type RunRecord } from "./store.ts";
import { LocalTree, pathBelow, type Tree, workspaceTree } from "./tree.ts";
import {
  type Change,
  type DiffOptions,
  type DiffResult,
  type DiscardOptions,
  type FileChange,
  type FileState,
  nameOf,
  parentOf,
  type StateChange,
  sameVersion,
  type TreePath,
  type UndoOptions,
  type UndoResult,
} from "./types.ts";
import { discardChanges, netChanges, remainingChanges, reversed, stepsOf, undoRuns } from "./undo.ts";
import { STAGING_PREFIX, UploadNotes } from "./uploads.ts";

export interface TrackerOptions {
  cwd: string;
  /** The folder of all sessions' stores, and this session's own. */
  changesFolder: string;
  storeFolder: string;
  sessionFile?: string;
  /** The store goes when the tracker is closed. */
  isTemporary?: boolean;
  /** A host's own workspace. In it, only the file tools' changes can be seen. */
  workspace?: Workspace;
  isSandboxed?: boolean;
  /** Absolute paths that are never tracked, such as the session's own files. */
  excluded?: string[];
  /** Whether something that the session started may change files between calls. Looking for daemons is slow. */
  hasJobs?(includeDaemons: boolean): boolean;
}

export interface RunChanges {
  changes: FileChange[];
  /** Why the list may lack some. */
  partial?: string;
  warnings: string[];
}

/** Records what a session's runs do to its working folder. A failure to do so makes a list partial, and fails no run. */
export class ChangeTracker {
  readonly #options: TrackerOptions;
  readonly #tree: Tree;
  readonly #excluded: Set<TreePath | undefined>;
  readonly #snapshotFolder: string;
  readonly #marker: CommandMarker;
  readonly #uploads: UploadNotes;
  /** What file tools, or an earlier part of the run, have written. Commands may change it too, even if it is ignored. */
  readonly #written = new Set<TreePath>();
  #store: ChangeStore;
  #run: RunRecord = { id: "", changes: [], hasEnded: true };
  #protected: ProtectedFiles | undefined;
  #snapshot: Promise<Snapshot> | undefined;
  #stopAnnouncing: (() => void) | undefined;
  /** In this run, or this attempt of it. */
  #hasRunCommand = false;
  #runningCommands = 0;
  #jobsWereRunning = false;
  readonly #inTurn = serialQueue();

  constructor(options: TrackerOptions) {
    const { cwd, workspace, storeFolder, excluded = [] } = options;
    const local = workspace ? undefined : new LocalTree(cwd, options.isSandboxed);
    this.#options = options;
    this.#tree = local ?? workspaceTree(workspace as Workspace, cwd);
    this.#store = this.#openStore();
    const own = [...excluded, options.changesFolder, storeFolder];
    this.#excluded = new Set(local && own.map((path) => pathBelow(local.root, followLinks(path))));
    this.#snapshotFolder = join(storeFolder, "snapshot");
    this.#marker = new CommandMarker(storeFolder);
    this.#uploads = new UploadNotes(storeFolder);
  }

  /**
   * Starts the record of a run, and resolves to its id. With `resume`, a run that was killed goes on under its own id, and
   * the changes of one that ended unfinished are taken over. Rejects if the protected files cannot be tracked.
   */
  async begin(id: string, checks: Checks, resume: boolean): Promise<string> {
    const protect = [checks.protect ?? []].flat();
    if (protect.join("\0") !== (this.#protected?.protection.globs.join("\0") ?? "")) await this.#dropSnapshot();
    this.#protected =
      protect.length > 0 ? new ProtectedFiles(new Protection(protect), this.#tree, this.#options.cwd) : undefined;
    this.#store = this.#openStore();
    this.#run = { id, changes: [] };
    this.#written.clear();
    this.#hasRunCommand = false;
    await this.#attempt(async () => {
      await this.#recover();
      this.#uploads.clear();
    });
    // Before the run is recorded, or one that is refused would hide the latest from an undo.
    await this.#protected?.assertTrackable(() => this.#inTurn(() => this.#updatedSnapshot()));
    await this.#attempt(async () => {
      const last = resume ? this.#store.readRuns().at(-1) : undefined;
      if (last && !last.undoes && (!last.hasEnded || last.id === id)) this.#run = last;
      else if (last?.isUnfinished) {
        const { head, partial, overlapped } = last;
        const inherited = await remainingChanges(this.#tree, this.#store, last.changes);
        this.#store.update(this.#run, { continues: last.id, inherited, head, partial, overlapped });
      }
      for (const { path, after } of stepsOf([this.#run])) if (after) this.#written.add(path);
      if (checks.verify || checks.protect || hasStore(this.#store.folder))
        this.#store.update(this.#run, { hasEnded: false });
    });
    if (this.#protected && this.#run.partial) refuseRun(this.#run.partial);
    return this.#run.id;
  }

  /** Takes the snapshot that the next command needs, unless there is one. A run that is stopped does not wait for it. */
  prepare(signal: AbortSignal): Promise<void> {
    return this.#inTurn(async () => {
      if (this.#snapshot) return;
      // The command reports what fails.
      await this.#updatedSnapshot(signal).catch(() => {});
      if (signal.aborted) await this.#dropSnapshot();
    });
  }

  /** For work that may change any file. What changed before it starts is somebody else's doing. */
  async trackCommand<T>(work: () => Promise<T>): Promise<T> {
    const untracked = new Map<TreePath, FileState | undefined>();
    const isFirst = this.#runningCommands++ === 0;
    await this.#attempt(async () => {
      const snapshot = await this.#scanBeforeCommand(isFirst).catch((error: unknown) => this.#markPartial(error));
      for (const path of this.#written) {
        if (snapshot?.covers(path)) continue;
        snapshot?.claim(path);
        untracked.set(path, await this.#tree.read(path));
      }
    });
    try {
      return await work();
    } finally {
      this.#runningCommands--;
      // Asked first, or a job could change a file after the scan and end unseen.
      this.#jobsWereRunning = this.#options.hasJobs?.(this.#protected !== undefined) ?? false;
      await this.#attempt(async () => {
        for (const [path, before] of untracked)
          this.#recordFound([{ path, before, after: await this.#tree.read(path) }]);
        await this.#scan((found) => this.#recordFound(found));
      });
      await this.#attempt(async () => this.#runningCommands === 0 && this.#marker.clear());
    }
  }

  /** For a file tool's write of `bytes` or, without them, its making of a folder with all its parents. */
  async trackWrite(absolutePath: string, bytes: Buffer | undefined, write: () => Promise<void>): Promise<void> {
    const planned: StateChange[] = [];
    await this.#attempt(async () => {
      for (let path = this.#tree.locate(absolutePath); path; path = bytes ? undefined : parentOf(path)) {
        const before = await this.#tree.read(path);
        if (before && !bytes) break;
        planned.push({
          path,
          before,
          after: bytes ? { mode: 0o644, ...before, kind: "file", bytes } : { kind: "folder", mode: 0o755 },
        });
        if (bytes) this.#written.add(path);
      }
      // Recorded first, so that no kill leaves a change unknown.
      this.#record(planned);
    });
    const before = planned[0]?.before;
    // A file of this machine keeps its mode, and so ends as planned unless the write fails.
    let isAsPlanned = false;
    try {
      // Only a scan finds the file's other hard links, which change with it.
      await (before?.inode === undefined ? write() : this.trackCommand(write));
      isAsPlanned = this.#tree instanceof LocalTree && before?.kind === "file";
    } finally {
      if (!isAsPlanned)
        await this.#attempt(async () => {
          for (const { path, after } of planned)
            this.#record([{ path, before: after, after: await this.#tree.read(path) }]);
        });
    }
  }

  /** Puts back the protected files that the run has changed. Resolves to what it had done to them. */
  async restoreProtected(keepAdded: boolean): Promise<FileChange[]> {
    if (!this.#protected) return [];
    await this.#attempt(() => this.#scanForJobs());
    const restored = await this.#protected.putBack(this.#store, this.#run, keepAdded);
    if (restored.length > 0) await this.#scanAfterRestoring(restored);
    return listChanges(restored.map(reversed), this.#store);
  }

  /** Takes back all that the run has changed so far. The run goes on. */
  async discard(options: DiscardOptions): Promise<Omit<UndoResult, "runIds">> {
    await this.#attempt(() => this.#scanForJobs());
    const result = await this.#inTurn(() => discardChanges(this.#tree, this.#store, this.#run, options));
    if (options.dryRun) return result;
    await this.#attempt(() => this.#scan());
    this.#hasRunCommand = false;
    return result;
  }

  async end(isUnfinished: boolean): Promise<RunChanges> {
    const run = this.#run;
    let changes: FileChange[] = [];
    await this.#attempt(() => this.#scanForJobs());
    await this.#attempt(async () => {
      const net = await netChanges(stepsOf([run]), this.#store);
      changes = listChanges(net, this.#store);
      if (!hasStore(this.#store.folder)) return;
      this.#store.update(run, { hasEnded: true, isUnfinished, changes: net });
      this.#store.tidy([net, ...Object.values(run.discarded ?? {})].flat());
    });
    await this.#attempt(async () => this.#marker.remove());
    this.#jobsWereRunning = false;
    this.#stopAnnouncing?.();
    this.#stopAnnouncing = undefined;
    return { changes, partial: run.partial, warnings: this.#protected?.warningsOf(run) ?? [] };
  }

  async diff(options: DiffOptions): Promise<DiffResult> {
    await this.#inTurn(() => this.#recover());
    return diffRuns(this.#tree, this.#store, options);
  }

  async firstRunAfter(history: SessionManager, entryId: string): Promise<string | undefined> {
    const runs = await this.#inTurn(async () => this.#openStore().readRuns());
    return firstRunAfter(
      runs.flatMap(({ id, continues }) => (continues ? [] : id)),
      history,
      entryId,
    );
  }

  undo(options: UndoOptions): Promise<UndoResult> {
    return this.#inTurn(async () => {
      await this.#recover();
      return undoRuns(this.#tree, this.#openStore(), options);
    });
  }

  async close(): Promise<void> {
    const { isTemporary, storeFolder, changesFolder } = this.#options;
    await this.#attempt(async () => {
      await this.#dropSnapshot();
      if (isTemporary) rmSync(storeFolder, { recursive: true, force: true });
      else if (hasStore(storeFolder)) sweepStores(changesFolder);
    });
  }

  async #scanBeforeCommand(isFirst: boolean): Promise<Snapshot | undefined> {
    if (!isFirst) return this.#snapshot;
    this.#announce();
    const { cwd } = this.#options;
    const isRunsFirst = !this.#hasRunCommand;
    const needsHead =
      isRunsFirst && this.#run.head === undefined && this.#tree instanceof LocalTree && findRepository(cwd);
    const [snapshot, head] = await Promise.all([
      isRunsFirst ? this.#snapshotForFirstCommand() : this.#updatedSnapshot(),
      needsHead && headCommit(cwd),
    ]);
    if (needsHead) this.#store.update(this.#run, { head: head || "" });
    this.#hasRunCommand = true;
    this.#marker.set(this.#run.id);
    return snapshot;
  }

  /** Later commands keep to the same rules, or a file that one changed could be ignored when the next changes it again. */
  async #snapshotForFirstCommand(): Promise<Snapshot> {
    const snapshot = await this.#updatedSnapshot();
    snapshot.beginRun();
    if (!snapshot.hasOldRules) return snapshot;
    await this.#dropSnapshot();
    return this.#updatedSnapshot();
  }

  async #updatedSnapshot(signal?: AbortSignal): Promise<Snapshot> {
    const tree = this.#tree;
    if (!(tree instanceof LocalTree)) throw new UsageError("what commands do in a host's workspace cannot be seen");
    if (this.#snapshot) {
      // While a job runs, there is no telling its changes from somebody else's.
      await this.#scan(this.#jobsWereRunning ? (found) => this.#recordFound(found, true) : undefined);
      return this.#snapshot;
    }
    // Only a store is swept, should a kill leave the snapshot behind.
    this.#store.open();
    this.#snapshot = Snapshot.take(tree, this.#snapshotFolder, this.#includes, signal).catch((error: unknown) => {
      throw new UsageError(`the working folder cannot be tracked (${messageOf(error)})`);
    });
    return this.#snapshot;
  }

  async #scanForJobs(): Promise<void> {
    if (this.#jobsWereRunning) await this.#updatedSnapshot();
  }

  /** A job may write again before the scan. If it writes what it wrote before, the scan sees no difference. */
  async #scanAfterRestoring(restored: Change[]): Promise<void> {
    if (!this.#jobsWereRunning) return this.#scan();
    const paths = new Set(restored.map(({ path }) => path));
    await this.#scan((found) =>
      this.#recordFound(
        found.filter(({ path }) => !paths.has(path)),
        true,
      ),
    );
    for (const { path, after: before } of restored) {
      const after = this.#store.save(await this.#tree.read(path));
      if (!sameVersion(before, after))
        this.#store.update(this.#run, { changes: [{ path, before, after, uncertain: true }] });
    }
  }

  /** A snapshot whose update has failed half-way cannot be trusted, so the next command takes a new one. */
  async #scan(report?: (found: Difference[]) => void): Promise<void> {
    const snapshot = await this.#snapshot;
    if (!snapshot) return;
    await this.#uploads
      .during(() => snapshot.update(report))
      .catch(async (error: unknown) => {
        await this.#dropSnapshot();
        throw error;
      });
  }

  #openStore(): ChangeStore {
    return new ChangeStore(this.#options.storeFolder, this.#options.sessionFile);
  }

  readonly #includes = (path: TreePath, isFolder: boolean): boolean | undefined =>
    this.#excluded.has(path) || nameOf(path).startsWith(STAGING_PREFIX)
      ? false
      : this.#protected?.protection.needs(path, isFolder) || undefined;

  async #dropSnapshot(): Promise<void> {
    const snapshot = await this.#snapshot?.catch(() => undefined);
    this.#snapshot = undefined;
    snapshot?.discard();
  }

  /** Records what a command had changed when its process was killed. Anything later may be somebody else's. */
  async #recover(): Promise<void> {
    const marker = this.#snapshot ? undefined : this.#marker.read();
    if (!marker || !(this.#tree instanceof LocalTree)) return;
    const store = this.#openStore();
    const run = store.readRuns().find(({ id }) => id === marker.runId);
    const snapshot = await Snapshot.open(this.#tree, this.#snapshotFolder, this.#includes);
    const isLate = ({ timeMs }: Difference): boolean => timeMs > marker.untilMs;
    if (run)
      await snapshot.update((found) => {
        const { own, isMixed } = this.#uploads.separate(found);
        store.update(run, { changes: store.saveChanges(own, (one) => isLate(one) || isMixed(one)) });
      });
    this.#marker.remove();
    snapshot.discard();
  }

  /** For what is found after the fact, and so may be an upload. */
  #recordFound(found: StateChange[], isUncertain = false): void {
    const { own, isMixed } = this.#uploads.separate(found);
    this.#record(own, (one) => isUncertain || isMixed(one));
  }

  #record(found: StateChange[], isUncertain?: (one: StateChange) => boolean): void {
    const changes = this.#store.saveChanges(found, isUncertain);
    if (changes.length === 0) return;
    this.#announce();
    this.#store.update(this.#run, { changes });
  }

  #announce(): void {
    if (this.#stopAnnouncing) return;
    const { changesFolder, storeFolder: store } = this.#options;
    this.#stopAnnouncing = (): void => {};
    this.#store.update(this.#run, {});
    try {
      if (this.#tree instanceof LocalTree)
        this.#stopAnnouncing = announceRun(changesFolder, { id: this.#run.id, root: this.#tree.root, store });
    } catch {
      // A temporary store still works where the agent folder is read-only.
    }
  }

  #markPartial(error: unknown): undefined {
    if (this.#run.partial) return;
    try {
      this.#store.update(this.#run, { partial: messageOf(error) });
    } catch {
      // The store may be the cause. The result says so all the same.
    }
  }

  #attempt(work: () => Promise<unknown>): Promise<unknown> {
    return this.#inTurn(work).catch((error: unknown) => this.#markPartial(error));
  }
}
