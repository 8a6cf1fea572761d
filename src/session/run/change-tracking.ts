import { tmpdir } from "node:os";
import { join } from "node:path";
import type { AgentMessage } from "../../agent/messages.ts";
import type { ToolCall } from "../../ai/types/messages.ts";
import { messageOf, orElse, UsageError } from "../../base/errors.ts";
import { uuidv7 } from "../../base/ids.ts";
import { listed } from "../../base/text/format.ts";
import {
  appendToJournal,
  type Checks,
  changesFolder,
  hasStore,
  readUnmetChecks,
  storeFolder,
  writeUnmetChecks,
} from "../../changes/location.ts";
import type { ChangeTracker } from "../../changes/tracker.ts";
import type {
  DiffOptions,
  DiffResult,
  DiscardOptions,
  FileChange,
  UndoOptions,
  UndoResult,
} from "../../changes/types.ts";
import type { Worktree } from "../../changes/worktree.ts";
import { getAgentDir, isWithin } from "../../config/paths.ts";
import { type CustomMessage, shownNote } from "../../history/messages.ts";
import { willWrite } from "../../tools/bash/reading.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { SessionCore } from "../core.ts";
import type { Jobs } from "../shell/jobs.ts";
import type { Transcript } from "../transcript.ts";
import type { Run } from "./run.ts";

const TURNED_OFF = "the tracking of changes is turned off";
const MAX_PATHS_TOLD = 50;
/** A command that comes sooner takes the snapshot itself, and so spares a second scan. */
const PREPARE_AFTER_MS = 30;

export interface TrackingOptions {
  /**
   * `false` keeps no copies of files, so that no changes are listed or undone. `folder` holds the copies, in place of
   * the agent folder. `exclude` names files and folders, by absolute path, that are never tracked.
   */
  undo?: boolean | { folder?: string; exclude?: string[] };
  agentDir?: string;
  workspace?: Workspace;
  /** The worktree that was made for the session, which its results name. */
  ownWorktree?: Worktree;
}

/** So little, that a stored session's changes can be read and undone without starting it. */
type TrackedSession = Pick<SessionCore, "cwd" | "history" | "sandbox"> &
  Partial<Pick<SessionCore, "models">> & { jobs: Pick<Jobs, "isAnyRunning"> };
type Notes = Pick<Transcript, "addWithoutReply">;

/** A session's way to its `ChangeTracker`, which is loaded only when a run may change a file. */
export class ChangeTracking {
  /** Where another process may take a run over: stores how the run stands. One that has lost it is suspended by then. */
  secure: (() => Promise<void>) | undefined;
  readonly #core: TrackedSession;
  readonly #transcript: Notes;
  readonly #options: TrackingOptions;
  readonly #changesFolder: string;
  readonly #storeFolder: string;
  #tracker: Promise<ChangeTracker> | undefined;
  #run: Run | undefined;
  /** The tracker, once it has been told of the run in progress. */
  #recording: Promise<ChangeTracker> | undefined;
  #failure: string | undefined;
  #preparing: NodeJS.Timeout | undefined;

  constructor(core: TrackedSession, transcript: Notes, options: TrackingOptions) {
    const { undo, agentDir = getAgentDir() } = options;
    this.#core = core;
    this.#transcript = transcript;
    this.#options = options;
    this.#changesFolder = (typeof undo === "object" && undo.folder) || changesFolder(agentDir);
    this.#storeFolder = core.history.isPersisted()
      ? storeFolder(this.#changesFolder, core.history.getSessionId())
      : join(tmpdir(), `pinion-changes-${uuidv7()}`);
  }

  get isOn(): boolean {
    return this.#options.undo !== false;
  }

  /** The checks of the latest run, unless it completed. */
  get unmetChecks(): Checks {
    return readUnmetChecks(this.#storeFolder);
  }

  /** Rejects if the run cannot start. With `resume`, a run that was killed goes on, and `run` takes its id. */
  async begin(run: Run, resume: boolean): Promise<void> {
    const { verify, protect = [], revertOnFailure } = run.limits;
    if (!this.isOn && (protect.length > 0 || revertOnFailure))
      throw new UsageError(
        `Files cannot be protected or reverted, because ${TURNED_OFF} by --no-undo or the setting "undo".`,
      );
    if (!this.isOn && run.maxAttempts > 1)
      throw new UsageError(
        `A failed attempt cannot be undone, because ${TURNED_OFF} by --no-undo or the setting "undo".`,
      );
    this.#run = run;
    clearTimeout(this.#preparing);
    this.#recording = this.#failure = this.#preparing = undefined;
    if (protect.length > 0) await this.#record(run, resume);
    else if (this.isOn && (verify || (resume && hasStore(this.#storeFolder)))) await this.#activeTracker(resume);
    else this.#noteRun(run);
    this.#noteChecks(run.limits);
    if (verify) this.#expectCommand();
  }

  noteArrivingCommand(call: ToolCall): void {
    if (!this.#preparing && this.isOn && willWrite(call.arguments.command)) this.#expectCommand();
  }

  /** The run is going to run a command that may write. The folder's snapshot is taken while the model is still writing. */
  #expectCommand(): void {
    const run = this.#run;
    if (!run || !this.isOn) return;
    // The command reports what fails.
    const prepare = (): unknown =>
      this.#record(run, false)
        .then((tracker) => tracker.prepare(run.signal))
        .catch(() => {});
    this.#preparing ??= setTimeout(prepare, PREPARE_AFTER_MS).unref();
  }

  async trackCommand<T>(work: () => Promise<T>): Promise<T> {
    const tracker = await this.#activeTracker();
    return tracker ? tracker.trackCommand(work) : work();
  }

  /** The workspace for the file tools, whose writes are known exactly and need no scan. */
  trackWrites(workspace: Workspace): Workspace {
    const track = async (
      path: string,
      data: string | Uint8Array | undefined,
      write: () => Promise<void>,
    ): Promise<void> => {
      const tracker = await this.#activeTracker();
      return tracker ? tracker.trackWrite(path, data === undefined ? data : Buffer.from(data), write) : write();
    };
    const tracked: Partial<Workspace> = {
      writeFile: (path, data) => track(path, data, () => workspace.writeFile(path, data)),
      mkdir: (path) => track(path, undefined, () => workspace.mkdir(path)),
    };
    return new Proxy(workspace, {
      get(_, name: keyof Workspace): unknown {
        const member = tracked[name] ?? workspace[name];
        return typeof member === "function" ? member.bind(workspace) : member;
      },
    });
  }

  /** Puts back the protected files. Resolves to what the run had done to them. */
  async restoreProtected({ keepAdded = false } = {}): Promise<FileChange[]> {
    if (!this.#run?.limits.protect?.length || (await this.#isTakenOver())) return [];
    return (await (await this.#recording)?.restoreProtected(keepAdded)) ?? [];
  }

  /** Takes back all that the run has changed so far. Rejects, and changes nothing, where an undo would. */
  async discard(options: DiscardOptions): Promise<Omit<UndoResult, "runIds">> {
    const tracker = await this.#activeTracker();
    if (!tracker) throw new UsageError(`Nothing was undone, because ${this.#failure}.`);
    if (await this.#isTakenOver()) throw new UsageError("Nothing was undone, because another process has the run.");
    return tracker.discard(options);
  }

  /** Puts back what the run may not leave changed, and gives it its list of changes. It never rejects. */
  async end(run: Run): Promise<void> {
    clearTimeout(this.#preparing);
    if (this.#recording && (await this.#isTakenOver())) return;
    try {
      for (const note of protectedNotes(await this.restoreProtected())) this.#transcript.addWithoutReply(note);
    } catch (thrown) {
      run.stop("failed", messageOf(thrown));
    }
    const tracker = await this.#recording?.catch(() => undefined);
    this.#run = this.#recording = undefined;
    if (tracker && !run.signal.aborted) this.#noteChecks({});
    const { changes = [], partial = this.#failure, warnings = [] } = (await tracker?.end(run.signal.aborted)) ?? {};
    run.files = { changes, ...(partial && { changesPartial: partial }), ...(warnings.length > 0 && { warnings }) };
    const worktree = this.#options.ownWorktree;
    worktree?.noteChanges(changes);
    if (worktree && isWithin(this.#core.cwd, worktree.path)) run.files.worktree = worktree.path;
    const outside = (tracker && (await worktree?.changedOutside())) ?? [];
    if (outside.length > 0)
      run.files.changesPartial ??= `the worktree has changes outside the working folder, to ${listed(outside, MAX_PATHS_TOLD, (path) => JSON.stringify(path))}`;
    if (!run.limits.revertOnFailure || !run.signal.aborted || !tracker) return;
    // Named, or a run that the store failed to record would take back the one before it.
    run.files.revert = await this.undo(hasStore(this.#storeFolder) ? { since: run.id } : {}).then(
      ({ warnings }) => ({ done: true, ...(warnings.length > 0 && { message: warnings.join(" ") }) }),
      (thrown: unknown) => ({ done: false, message: messageOf(thrown) }),
    );
  }

  async diff(options: DiffOptions): Promise<DiffResult> {
    return (await this.#load()).diff(options);
  }

  async undo(options: UndoOptions): Promise<UndoResult> {
    const tracker = await this.#load();
    const { toEntry } = options;
    if (toEntry !== undefined && options.since !== undefined)
      throw new UsageError('Give "since" or "toEntry", not both.');
    const since = toEntry === undefined ? options.since : await tracker.firstRunAfter(this.#core.history, toEntry);
    if (toEntry !== undefined && since === undefined) return { runIds: [], changes: [], warnings: [] };
    const result = await tracker.undo({ ...options, since });
    if (!options.dryRun && result.changes.length > 0) this.#transcript.addWithoutReply(undoNote(result));
    return result;
  }

  /** Returns no promise when nothing was tracked. */
  close(): Promise<void> | undefined {
    clearTimeout(this.#preparing);
    return this.#tracker?.then(
      (tracker) => tracker.close(),
      () => {},
    );
  }

  /** Asked before files are put back, since a process that was cut off would overwrite what its successor has done. */
  async #isTakenOver(): Promise<boolean> {
    await this.secure?.().catch(() => {});
    return this.#run?.isSuspended === true;
  }

  /** A run that changes nothing is noted too, once any has, so that an undo after it does not reach an earlier one. */
  #noteRun({ id }: Run): void {
    try {
      appendToJournal(this.#storeFolder, { id, hasEnded: true, ...(!this.isOn && { partial: TURNED_OFF }) });
    } catch {
      // The store never fails a run.
    }
  }

  #noteChecks(checks: Checks): void {
    orElse(() => writeUnmetChecks(this.#storeFolder, checks), undefined);
  }

  /** Undefined outside a run, and where nothing can be tracked. */
  async #activeTracker(resume = false): Promise<ChangeTracker | undefined> {
    return (
      this.#run &&
      this.#record(this.#run, resume).catch((thrown: unknown) => {
        this.#failure = this.#options.undo === false ? TURNED_OFF : messageOf(thrown);
        return undefined;
      })
    );
  }

  #record(run: Run, resume: boolean): Promise<ChangeTracker> {
    this.#recording ??= this.#load().then(async (tracker) => {
      run.id = await tracker.begin(run.id, run.limits, resume);
      return tracker;
    });
    return this.#recording;
  }

  async #load(): Promise<ChangeTracker> {
    const { undo, workspace, agentDir = getAgentDir() } = this.#options;
    if (undo === false) throw new UsageError(`No changes are recorded, because ${TURNED_OFF}.`);
    const { cwd, history, sandbox, jobs } = this.#core;
    const sessionFile = history.getSessionFile();
    this.#tracker ??= import("../../changes/tracker.ts").then(
      ({ ChangeTracker }) =>
        new ChangeTracker({
          cwd,
          workspace,
          sessionFile,
          changesFolder: this.#changesFolder,
          storeFolder: this.#storeFolder,
          isTemporary: !history.isPersisted(),
          isSandboxed: sandbox !== undefined,
          excluded: [
            agentDir,
            history.getSessionDir(),
            sessionFile ?? "",
            ...(this.#core.models?.privateFiles ?? []),
            ...(typeof undo === "object" ? (undo.exclude ?? []) : []),
          ].filter(Boolean),
          hasJobs: (includeDaemons) => jobs.isAnyRunning(includeDaemons),
        }),
    );
    return this.#tracker;
  }
}

export function protectedNotes(changes: FileChange[]): CustomMessage[] {
  const note = `These files are protected, so the changes to them were taken back: ${described(changes)}. Leave them as they are.`;
  const text = `Protected files were put back: ${pathsOf(changes)}.`;
  return changes.length > 0 ? [shownNote("protected", note, { text })] : [];
}

export function undoNote({ changes }: UndoResult): CustomMessage {
  const note = `Earlier changes to files were undone, which ${described(changes)}. Read a file again before you rely on it.`;
  return shownNote("undo", note, { text: `Undid the changes to ${pathsOf(changes)}.` });
}

/** Whether it only tells of files that were put back, and so awaits no reply. */
export function isFileNote(message: AgentMessage): boolean {
  return message.role === "custom" && ["pinion.undo", "pinion.protected"].includes(message.customType);
}

function described(changes: FileChange[]): string {
  return listed(changes, MAX_PATHS_TOLD, ({ kind, path }) => `${kind} ${JSON.stringify(path)}`);
}

function pathsOf(changes: FileChange[]): string {
  return listed(changes, MAX_PATHS_TOLD, ({ path }) => path);
}
