import type { SessionEntry } from "./entries.ts";
import { EntryTree } from "./tree.ts";

/** The path to `leafId` as a session of its own. Labels that were set or cleared on other branches come along. */
export function copyBranch(source: EntryTree, leafId: string): SessionEntry[] {
  const path = source.path(leafId);
  const copy = new EntryTree(path);
  for (const { id: targetId } of path) {
    const current = source.label(targetId);
    if (current?.label === copy.label(targetId)?.label) continue;
    const timestamp = current?.timestamp ?? new Date().toISOString();
    copy.add({ type: "label", id: copy.unusedId(), parentId: copy.tip(), timestamp, targetId, label: current?.label });
  }
  return copy.entries();
}
