import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf, messageOf, orElse } from "../../base/errors.ts";
import { renameWhenFree } from "../../base/fs/rename.ts";
import { toJson } from "../../base/json/json.ts";
import { MEGABYTE } from "../../base/limits.ts";
import { syncPath } from "../../history/session-file.ts";
import type { QueuedMessage } from "../../session/input/pending-messages.ts";
import { HostError } from "../host/host.ts";
import type { UsedKey } from "../host/record.ts";
import type { LastRun } from "../host/run-results.ts";
import { CHECKPOINT_VERSION, type Checkpoint } from "../host/session-checkpointer.ts";

const LINE_VERSION = 2;
const REWRITE_PAST_CHARACTERS = MEGABYTE;

/** All that a session holds at one moment, beyond what its history and its record have stored. */
export interface StoredCheckpoint extends Checkpoint {
  /** During a run, the entry of the history that the checkpoint fits. */
  leafId?: string | null;
  /** How often the run has been taken up since that entry. */
  restarts?: number;
  /** What the record is still to store. */
  unsaved: { runs: LastRun[]; keys: UsedKey[] };
}

/** A long list is not written again and again: `queued` and the run's `milestones` have only what is new. */
interface Line extends StoredCheckpoint {
  /** The places of the queued messages that are gone. */
  left: number[];
  /** Those of the milestones. In version 1 there are none, and each line has all its milestones. */
  milestonesLeft?: number[];
}

interface ListChange<Item> {
  added: Item[];
  left: number[];
}

/**
 * A session's checkpoints, one to a line. The last whole line counts, so a kill in mid-write leaves the one before.
 * Appending costs a fraction of replacing a file. There is no file while there is nothing to keep.
 */
export class CheckpointFile {
  readonly #path: string;
  #written: { state: string; queued: QueuedMessage[]; milestones: string[] } | undefined;
  #mayExist = false;
  #characters = 0;
  #rewriteAt = 0;
  #isContentSynced = true;
  #isNameSynced = true;

  constructor(path: string) {
    this.#path = path;
  }

  /** After a power cut the file may be ahead of the history. The last checkpoint whose entry survived then counts. */
  read(hasEntry: (id: string) => boolean = () => true): StoredCheckpoint | undefined {
    try {
      // What never reached the disk can read as NULs.
      const [text = ""] = readFileSync(this.#path, "utf8").split("\0", 1);
      this.#mayExist = true;
      const lines = text.split("\n").slice(0, -1).map(parseLine);
      const lastFitting = lines.findLastIndex(({ leafId }) => !leafId || hasEntry(leafId));
      return replay(lastFitting === -1 ? lines : lines.slice(0, lastFitting + 1));
    } catch (thrown) {
      if (codeOf(thrown) === "ENOENT") return undefined;
      const fix = "Remove it to go on without the unfinished run and the queued messages.";
      throw new HostError("conflict", `Cannot read ${this.#path}: ${messageOf(thrown)}. ${fix}`, { cause: thrown });
    }
  }

  write(checkpoint: StoredCheckpoint): void {
    try {
      if (isEmpty(checkpoint)) this.#remove();
      else this.#add(checkpoint);
    } catch (thrown) {
      // An outdated checkpoint would take the session back to before what it has since announced.
      orElse(() => this.#remove(), undefined);
      throw thrown;
    }
  }

  /** Resolves when what has been written would outlast a power cut. One call at a time. */
  async sync(): Promise<void> {
    const paths = [
      ...(this.#isContentSynced ? [] : [this.#path]),
      ...(this.#isNameSynced ? [] : [dirname(this.#path)]),
    ];
    this.#isContentSynced = this.#isNameSynced = true;
    try {
      await Promise.all(paths.map(syncPath));
    } catch (thrown) {
      this.#isContentSynced = this.#isNameSynced = false;
      throw thrown;
    }
  }

  #add({ queued, run, ...rest }: StoredCheckpoint): void {
    const milestones = run?.milestones ?? [];
    const state = toJson({ ...rest, run: run && { ...run, milestones: [] } });
    const before = this.#characters < this.#rewriteAt ? this.#written : undefined;
    const ofQueue = changeOf(before?.queued ?? [], queued, (a, b) => a.message === b?.message);
    const ofMilestones = changeOf(before?.milestones ?? [], milestones, Object.is);
    const hasSameLists = [ofQueue, ofMilestones].every(({ added, left }) => added.length + left.length === 0);
    if (state === before?.state && hasSameLists) return;
    const fields: Line = {
      ...rest,
      version: LINE_VERSION,
      run: run && { ...run, milestones: ofMilestones.added },
      milestonesLeft: ofMilestones.left,
      queued: ofQueue.added,
      left: ofQueue.left,
    };
    const line = `${toJson(fields)}\n`;
    if (before) appendFileSync(this.#path, line, { mode: 0o600 });
    else this.#startWith(line);
    this.#isContentSynced = false;
    this.#characters += line.length;
    this.#written = { state, queued, milestones };
  }

  #startWith(line: string): void {
    const isReplacing = this.#mayExist;
    const path = isReplacing ? `${this.#path}.tmp` : this.#path;
    this.#mayExist = true;
    this.#isNameSynced = false;
    // A power cut must not leave an empty file in the place of one that was synced.
    writeFileSync(path, line, { mode: 0o600, flush: isReplacing });
    if (isReplacing) renameWhenFree(path, this.#path);
    this.#characters = 0;
    this.#rewriteAt = Math.max(REWRITE_PAST_CHARACTERS, 4 * line.length);
  }

  #remove(): void {
    this.#written = undefined;
    if (!this.#mayExist) return;
    rmSync(this.#path, { force: true });
    this.#isNameSynced = false;
    this.#mayExist = false;
  }
}

function isEmpty({ run, queued, dialogs, toolCalls, unsaved }: StoredCheckpoint): boolean {
  return !run && [queued, dialogs, toolCalls, unsaved.runs, unsaved.keys].every(({ length }) => length === 0);
}

/** It is small if items join only at the end, and keep their order. */
function changeOf<Item>(before: Item[], now: Item[], isSame: (a: Item, b?: Item) => boolean): ListChange<Item> {
  const left: number[] = [];
  let kept = 0;
  before.forEach((item, at) => {
    if (isSame(item, now[kept])) kept++;
    else left.push(at);
  });
  return { added: now.slice(kept), left };
}

/** It may change `before`. */
function applyChange<Item>(before: Item[], { added, left }: ListChange<Item>): Item[] {
  const gone = new Set(left);
  const items = gone.size > 0 ? before.filter((_, at) => !gone.has(at)) : before;
  for (const item of added) items.push(item);
  return items;
}

function parseLine(text: string): Line {
  const line: Line = JSON.parse(text);
  if (line.version > LINE_VERSION) throw new Error("a later Pinion wrote it");
  return line;
}

function replay(lines: Line[]): StoredCheckpoint | undefined {
  let latest: StoredCheckpoint | undefined;
  for (const { left, milestonesLeft, ...state } of lines) {
    const { run } = state;
    if (run && milestonesLeft)
      run.milestones = applyChange(latest?.run?.milestones ?? [], { added: run.milestones, left: milestonesLeft });
    const queued = applyChange(latest?.queued ?? [], { added: state.queued, left });
    latest = { ...state, version: CHECKPOINT_VERSION, queued };
  }
  return latest;
}
