// Takes recorded changes back. An undo is recorded like a run, before it touches a file, so it can itself be undone.

import { PinionError, UsageError } from "../base/errors.ts";
import { uuidv7 } from "../base/ids.ts";
import { listed } from "../base/text/format.ts";
import { headCommit, mergeText } from "./git.ts";
import { listChanges } from "./patch.ts";
import type { ChangeStore, RunRecord } from "./store.ts";
import { LocalTree, type Tree } from "./tree.ts";
import {
  byPath,
  type Change,
  type DiscardOptions,
  displayPath,
  type FileState,
  type FileVersion,
  parentOf,
  sameVersion,
  type TreePath,
  type UndoOptions,
  type UndoResult,
} from "./types.ts";

const MAX_PATHS_NAMED = 20;

/** The latest run, or the named one and all after it. */
export function selectRuns(runs: RunRecord[], since: string | undefined): RunRecord[] {
  if (since === undefined) return runs.slice(-1);
  const matches = runs.filter(({ id }) => since !== "" && id.startsWith(since));
  if (matches[0] && matches.length === 1) return runs.slice(runs.indexOf(matches[0]));
  const known = runs.slice(-5).map(({ id }) => id);
  const hint = known.length > 0 ? `The latest are ${known.join(", ")}.` : "None of its runs has changed a file.";
  throw new UsageError(`The session has ${matches.length > 1 ? "several" : "no"} recorded runs "${since}". ${hint}`);
}

/** The changes of these runs, in order. A run's are left out where the run that continues it has them too. */
export function stepsOf(runs: RunRecord[]): Change[] {
  const continued = new Set(runs.map(({ continues }) => continues));
  return runs.flatMap(({ id, inherited = [], changes }) => (continued.has(id) ? [] : [...inherited, ...changes]));
}

/** Rejects, and changes nothing, if that would lose somebody's work or leave the job half done, unless it is forced. */
export async function undoRuns(
  tree: Tree,
  store: ChangeStore,
  { since, dryRun, force }: UndoOptions,
): Promise<UndoResult> {
  const all = store.readRuns();
  const latest = all.at(-1);
  // An undo that was killed is finished, and not reversed.
  const killed = since === undefined && latest?.undoes && !latest.hasEnded ? latest : undefined;
  const runs = selectRuns(all, since);
  const steps = killed ? killed.changes.map(reversed) : stepsOf(runs);
  const undo = await planUndo(tree, store, steps, killed !== undefined);
  const { plan } = undo;
  const problems = problemsOf(undo, runs);
  if (problems.length > 0 && !force)
    throw new PinionError(`Nothing was undone. ${problems.join(" ")} Force the undo to put back all that can be.`);

  const runIds = killed?.undoes ?? runs.map(({ id }) => id);
  const changes = plan.map(({ path, now, target }) => ({ path, before: store.save(now), after: target }));
  const warnings = [...problems, ...(await warningsOf(undo, tree, runs))];
  const result = { runIds, changes: listChanges(changes, store), warnings };
  if (dryRun || (plan.length === 0 && !killed)) return result;
  const record: RunRecord = killed ?? { id: uuidv7(), changes: [] };
  store.update(record, { undoes: runIds, changes });
  await applyChanges(tree, store, changes);
  store.update(record, { hasEnded: true, changes: await netChanges(record.changes, store) });
  store.tidy(record.changes);
  return result;
}

/** Takes back all that a run in progress has changed, within its own record. After a kill it can be done again. */
export async function discardChanges(
  tree: Tree,
  store: ChangeStore,
  run: RunRecord,
  { attempt, dryRun }: DiscardOptions,
): Promise<Omit<UndoResult, "runIds">> {
  const net = await netChanges(run.changes, store);
  const undo = await planUndo(tree, store, net);
  // Another run notes an overlap in the journal only.
  const problems = problemsOf(undo, [run, ...store.readRuns().filter(({ id }) => id === run.id)]);
  if (problems.length > 0) throw new PinionError(`Nothing was undone. ${problems.join(" ")}`);
  const result = { changes: listChanges(net, store), warnings: await warningsOf(undo, tree, [run]) };
  if (dryRun) return result;
  const changes = undo.plan.map(({ path, now, target }) => ({ path, before: store.save(now), after: target }));
  if (!run.discarded?.[`attempt ${attempt}`]) store.update(run, { discarded: { [`attempt ${attempt}`]: net } });
  await applyChanges(tree, store, changes);
  store.update(run, { changes: net.map(reversed) });
  return result;
}

/** Leaves out the changes that somebody has taken back since. */
export async function remainingChanges(tree: Tree, store: ChangeStore, changes: Change[]): Promise<Change[]> {
  const remaining: Change[] = [];
  for (const change of changes)
    if (!sameVersion(store.versionOf(await tree.read(change.path)), change.before)) remaining.push(change);
  return remaining;
}

/** Why an undo needs force. */
function problemsOf({ plan, conflicts, lost }: UndoPlan, runs: RunRecord[]): string[] {
  return [
    conflicts.length > 0 && `These files have also been changed by somebody else: ${named(conflicts)}.`,
    lost.length > 0 && `The earlier content of these files was too large or too old to keep: ${named(lost)}.`,
    ...new Set(runs.map(({ partial }) => partial && `Not all changes are known: ${partial}.`)),
    plan.length > 0 &&
      runs.some(({ overlapped }) => overlapped) &&
      "Another run worked in this folder at the same time, and their changes cannot be told apart.",
  ].filter((problem) => typeof problem === "string");
}

async function warningsOf({ occupied }: UndoPlan, tree: Tree, runs: RunRecord[]): Promise<string[]> {
  const warnings = await commitWarning(tree, runs);
  if (occupied.length > 0)
    warnings.push(`These folders stay, since they hold ignored files or somebody else's: ${named(occupied)}.`);
  return warnings;
}

interface UndoPlan {
  plan: { path: TreePath; now: FileState | undefined; target: Change["before"] }[];
  conflicts: TreePath[];
  lost: TreePath[];
  /** Folders that would go, but for what else they hold. */
  occupied: TreePath[];
}

export async function planUndo(tree: Tree, store: ChangeStore, steps: Change[], wasKilled = false): Promise<UndoPlan> {
  const undo: UndoPlan = { plan: [], conflicts: [], lost: [], occupied: [] };
  const lostContents = new Set<string | undefined>();
  // A write is recorded before it is made, so after a kill a file may still be at an earlier step.
  const ownVersions = new Set(steps.map(({ path, after }) => JSON.stringify([path, after?.content, after?.mode])));
  const folders = new Set([""]);
  const ensureFolder = async (path: TreePath): Promise<void> => {
    if (folders.has(path)) return;
    await ensureFolder(parentOf(path));
    folders.add(path);
    const now = await tree.read(path);
    if (now?.kind === "folder") return;
    if (now) undo.conflicts.push(path);
    undo.plan.push({ path, now, target: { kind: "folder", mode: 0o755 } });
  };
  for (const { path, before, after, uncertain } of await netChanges(steps, store)) {
    const now = await tree.read(path);
    const version = store.versionOf(now);
    if (before?.kind === "folder") folders.add(path);
    if (sameVersion(version, before)) continue;
    const isOwn =
      sameVersion(version, after) || ownVersions.has(JSON.stringify([path, version?.content, version?.mode]));
    // A killed undo may have removed what was in the way, or written a part of a hard-linked file.
    const isHalfDone = wasKilled && (!now || now.kind === "folder" || before?.inode !== undefined);
    if (uncertain || !(isOwn || isHalfDone)) undo.conflicts.push(path);
    if (!store.has(before)) {
      undo.lost.push(path);
      lostContents.add(before?.content);
    } else {
      if (before) await ensureFolder(parentOf(path));
      undo.plan.push({ path, now, target: before });
    }
  }
  // A file too large to keep may only have been renamed, and then this is its one copy.
  undo.plan = undo.plan.filter(({ now }) => !(now?.stamp && lostContents.has(now.stamp))).sort(byPath);
  await keepOccupiedFolders(tree, undo);
  return undo;
}

/** A folder that holds anything untracked cannot go, and so no file can be put back in its place. */
async function keepOccupiedFolders(tree: Tree, undo: UndoPlan): Promise<void> {
  const going = new Set(undo.plan.flatMap(({ path, target }) => (target ? [] : path)));
  const staying = new Set<TreePath>();
  for (const { path, now, target } of undo.plan.toReversed()) {
    if (now?.kind !== "folder" || target?.kind === "folder") continue;
    if ((await tree.list(path)).every((name) => going.has(`${path}/${name}`))) continue;
    going.delete(path);
    staying.add(path);
    if (target && !undo.conflicts.includes(path)) undo.conflicts.push(path);
  }
  undo.plan = undo.plan.filter(({ path }) => !staying.has(path));
  undo.occupied = [...staying].filter((path) => !staying.has(parentOf(path))).reverse();
}

export async function applyChanges(tree: Tree, store: ChangeStore, wanted: Change[]): Promise<void> {
  const changes = [...wanted, ...(await readOnlyParents(tree, wanted))].sort(byPath);
  const openFolder = ({ mode }: { mode: number }): FileState => ({ kind: "folder", mode: mode | 0o700 });
  for (const { path, before } of changes) if (before?.kind === "folder") await tree.write(path, openFolder(before));
  for (const { path, before, after } of changes.toReversed())
    if (before && (!after || (before.kind === "folder") !== (after.kind === "folder"))) await tree.remove(path);
  for (const { path, after } of changes)
    if (after)
      await tree.write(path, after.kind === "folder" ? openFolder(after) : { ...after, bytes: store.load(after) });
  // Last, since a read-only folder takes no files.
  for (const { path, after } of changes.toReversed()) if (after?.kind === "folder") await tree.write(path, after);
}

/** Each as a change to itself, so that it is opened and closed again like the folders that do change. */
async function readOnlyParents(tree: Tree, changes: Change[]): Promise<Change[]> {
  const parents = new Set(changes.map(({ path }) => parentOf(path)));
  for (const { path } of changes) parents.delete(path);
  const readOnly: Change[] = [];
  for (const path of parents) {
    const folder = await tree.read(path);
    if (folder?.kind === "folder" && !(folder.mode & 0o200)) readOnly.push({ path, before: folder, after: folder });
  }
  return readOnly;
}

async function commitWarning(tree: Tree, runs: RunRecord[]): Promise<string[]> {
  const before = runs.find(({ head }) => head !== undefined)?.head;
  const now = before !== undefined && tree instanceof LocalTree ? ((await headCommit(tree.root)) ?? "") : before;
  if (before === now) return [];
  const earlier = before ? ` It was at ${before.slice(0, 12)}.` : "";
  return [
    `Commits were made or checked out since the run began, and the undo leaves them and HEAD as they are.${earlier}`,
  ];
}

export function reversed({ path, before, after }: Change): Change {
  return { path, before: after, after: before };
}

export function named(paths: TreePath[]): string {
  return listed(paths, MAX_PATHS_NAMED, displayPath);
}

/** One change for each path, in the order of the paths. What others did between two steps is not a part of it. */
export async function netChanges(steps: Change[], store: ChangeStore): Promise<Change[]> {
  const net = new Map<TreePath, Change>();
  for (const step of steps) {
    const earlier = net.get(step.path);
    // A step that changes nothing is one that was recorded twice, as by a file tool and by the scan around it.
    if (earlier && sameVersion(earlier.after, step.after)) continue;
    net.set(step.path, earlier ? await joined(earlier, step, store) : step);
  }
  return [...net.values()].filter(({ before, after }) => !sameVersion(before, after)).sort(byPath);
}

async function joined(first: Change, second: Change, store: ChangeStore): Promise<Change> {
  if (sameVersion(first.before, first.after)) return second;
  const change = { ...first, after: second.after, uncertain: first.uncertain || second.uncertain };
  if (sameVersion(first.after, second.before) || sameVersion(first.before, second.before)) return change;
  const before = await withoutChange(second.before, first, store);
  return before ? { ...change, before } : { ...change, uncertain: true };
}

/** What somebody else's version would be if `change` had never been made. */
async function withoutChange(
  theirs: FileVersion | undefined,
  change: Change,
  store: ChangeStore,
): Promise<FileVersion | undefined> {
  const [saved, after, before] = [theirs, change.after, change.before].map((version) =>
    version?.kind === "file" ? store.load(version) : undefined,
  );
  const bytes = saved && after && before && (await mergeText(saved, after, before));
  if (!theirs || !bytes) return undefined;
  return store.save({
    ...theirs,
    mode: theirs.mode === change.after?.mode ? (change.before?.mode ?? theirs.mode) : theirs.mode,
    bytes,
  });
}
