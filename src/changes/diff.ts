// What the recorded runs changed, taken together.
import { findRepository } from "../resources/git-repository.ts";
import { listChanges, toPatch } from "./patch.ts";
import type { ChangeStore, RunRecord } from "./store.ts";
import { LocalTree, pathBelow, type Tree } from "./tree.ts";
import type { DiffOptions, DiffResult, TreePath } from "./types.ts";
import { netChanges, selectRuns } from "./undo.ts";

export async function diffRuns(tree: Tree, store: ChangeStore, options: DiffOptions): Promise<DiffResult> {
  const runs = coveredRuns(store.readRuns(), options);
  const steps = runs.flatMap(({ changes }) => changes);
  const net = await netChanges(steps, store);
  return {
    runIds: runs.map(({ id }) => id),
    changes: listChanges(net, store),
    patch: toPatch(net, store, folderInRepository(tree)),
    partial: runs.find((run) => run.partial)?.partial,
  };
}

/** An undo is not the latest run, so that the patch of a run that was reverted can still be had. */
function coveredRuns(all: RunRecord[], { since, runIds }: DiffOptions): RunRecord[] {
  if (runIds) return all.filter(({ id }) => runIds.includes(id));
  return since === undefined ? all.filter(({ undoes }) => !undoes).slice(-1) : selectRuns(all, since);
}

/** `git apply` reads a path from the top of the repository, and in a subfolder silently skips one outside it. */
function folderInRepository(tree: Tree): TreePath | undefined {
  return tree instanceof LocalTree ? pathBelow(findRepository(tree.root)?.root ?? tree.root, tree.root) : undefined;
}
