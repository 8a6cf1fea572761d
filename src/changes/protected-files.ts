// Keeps a run's protected files as they were. `Protection` says which they are.
import { messageOf, UsageError } from "../base/errors.ts";
import { isInCache } from "./caches.ts";
import type { Protection } from "./protection.ts";
import type { Snapshot } from "./snapshot.ts";
import type { ChangeStore, RunRecord } from "./store.ts";
import type { Tree } from "./tree.ts";
import { type Change, displayPath } from "./types.ts";
import { applyChanges, named, planUndo, reversed } from "./undo.ts";

export class ProtectedFiles {
  readonly protection: Protection;
  readonly #unmatched: string[] = [];
  readonly #tree: Tree;
  readonly #cwd: string;

  constructor(protection: Protection, tree: Tree, cwd: string) {
    this.protection = protection;
    this.#tree = tree;
    this.#cwd = cwd;
  }

  /** Rejects unless each of them could be put back. */
  async assertTrackable(takeSnapshot: () => Promise<Snapshot>): Promise<void> {
    const { protection } = this;
    const unreachable = protection.unreachableIn(this.#tree, this.#cwd);
    if (unreachable) refuseRun(unreachable);
    const snapshot = await takeSnapshot().catch((error: unknown) => refuseRun(messageOf(error)));
    const unsaved = snapshot.unsavedFiles().filter((path) => protection.covers(path));
    if (unsaved.length > 0) refuseRun(`these are too large or cannot be read: ${named(unsaved)}`);
    for (const glob of protection.unmatchedIn(snapshot.paths()))
      this.#unmatched.push(`The protected pattern "${glob}" matched no file, so it only kept one from being added.`);
  }

  /** From the run's record, so that a run which another process began has all of its warnings. */
  warningsOf(run: RunRecord): string[] {
    const putBack = timesPutBack(run).map((work, at) => {
      const paths = named(work.map(({ path }) => path));
      return `Protected files were put back: ${paths}. "pinion diff --put-back ${at + 1}" has what they held.`;
    });
    return [...this.#unmatched, ...putBack];
  }

  /** Takes back what the run has done to them. Resolves to the changes that this made. */
  async putBack(store: ChangeStore, run: RunRecord, keepAdded: boolean): Promise<Change[]> {
    const steps = run.changes.filter(({ path }) => this.protection.covers(path));
    const { plan, lost, occupied } = await planUndo(this.#tree, store, steps);
    const blocked = occupied.filter((path) => steps.find((step) => step.path === path)?.before);
    const missing = [...lost, ...blocked];
    const problem = missing.length > 0 ? `${named(missing)} cannot be restored` : run.partial;
    if (problem) throw new UsageError(`The protected files cannot be put back: ${problem}.`);
    const changes = plan
      .filter(({ target }) => target || !keepAdded)
      .map(({ path, now, target }) => ({ path, before: store.save(now), after: target }));
    if (changes.length === 0) return [];
    store.update(run, { changes });
    this.#keepOverwritten(store, run, changes.map(reversed));
    await applyChanges(this.#tree, store, changes);
    return changes;
  }

  /** A protected file may hold what the user saved during a command, or after a kill. What a check caches is no loss. */
  #keepOverwritten(store: ChangeStore, run: RunRecord, overwritten: Change[]): void {
    const work = overwritten.filter(({ path }) => !isInCache(this.#cwd, displayPath(path)));
    if (work.length === 0) return;
    store.update(run, { discarded: { [`putBack ${timesPutBack(run).length + 1}`]: work } });
  }
}

/** What was overwritten each time. */
function timesPutBack({ discarded = {} }: RunRecord): Change[][] {
  return Object.entries(discarded).flatMap(([name, work]) => (name.startsWith("putBack") ? [work] : []));
}

export function refuseRun(cause: string): never {
  throw new UsageError(`The run did not start, because the protected files cannot be tracked: ${cause}.`);
}
