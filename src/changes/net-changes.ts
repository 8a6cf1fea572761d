import { mergeText } from "./git.ts";
import type { ChangeStore } from "./store.ts";
import { byPath, type Change, type FileVersion, sameVersion, type TreePath } from "./types.ts";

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
