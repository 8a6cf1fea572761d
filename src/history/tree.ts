import { shortId } from "../base/ids.ts";
import type { LabelEntry, SessionEntry, SessionTreeNode } from "./entries.ts";
import { type DeferredEntry, defer, type StoredEntry } from "./store.ts";

interface Node {
  readonly stored: DeferredEntry;
  /** Always an earlier node, so no input can form a cycle. */
  readonly parent: Node | undefined;
  entry?: SessionEntry;
}

/** A session's entries and how they are linked. An entry is read only when something asks for it. */
export class EntryTree {
  private readonly nodes: Node[] = [];
  private readonly byId = new Map<string, Node>();
  /** For each id that is named as a parent and is not there, the node that takes its children. */
  private readonly standIns = new Map<string, Node | undefined>();
  private readonly labelNodes: Node[] = [];
  private readonly labels = new Map<string, LabelEntry>();
  private readonly nameNodes: Node[] = [];

  constructor(entries: Iterable<StoredEntry> = []) {
    for (const entry of entries) this.add(entry);
  }

  add(entry: StoredEntry): void {
    const stored = defer(entry);
    const node = { stored, parent: this.findParent(stored.parentId) };
    this.nodes.push(node);
    this.byId.set(stored.id, node);
    if (stored.type === "label") this.labelNodes.push(node);
    if (stored.type === "session_info") this.nameNodes.push(node);
  }

  unusedId(): string {
    const id = shortId();
    return this.byId.has(id) ? this.unusedId() : id;
  }

  /** The id of the entry that was added last. */
  tip(): string | null {
    return this.nodes.findLast(isSound)?.stored.id ?? null;
  }

  get(id: string): SessionEntry | undefined {
    const node = this.byId.get(id);
    return node && entryOf(node);
  }

  entries(): SessionEntry[] {
    return this.nodes.flatMap((node) => entryOf(node) ?? []);
  }

  count(): number {
    return this.nodes.reduce((count, node) => (isSound(node) ? count + 1 : count), 0);
  }

  /** From `id` up to its root. */
  *ancestry(id: string | null): Generator<DeferredEntry> {
    for (let next = id === null ? undefined : this.byId.get(id); next; next = next.parent) {
      const node = next;
      const { type, id, parentId } = node.stored;
      yield { type, id, parentId, read: (): SessionEntry | undefined => entryOf(node) };
    }
  }

  /** From its root down to `id`. */
  path(id: string | null): SessionEntry[] {
    return [...this.ancestry(id)].flatMap((step) => step.read() ?? []).reverse();
  }

  label(id: string): LabelEntry | undefined {
    for (const node of this.labelNodes.splice(0)) {
      const entry = entryOf(node);
      if (entry?.type !== "label") continue;
      if (entry.label) this.labels.set(entry.targetId, entry);
      else this.labels.delete(entry.targetId);
    }
    return this.labels.get(id);
  }

  name(): string | undefined {
    const entry = this.nameNodes.findLast(isSound)?.stored.read();
    return (entry?.type === "session_info" && entry.name?.trim()) || undefined;
  }

  roots(): SessionTreeNode[] {
    const roots: SessionTreeNode[] = [];
    const views = new Map<Node | undefined, SessionTreeNode>();
    for (const node of this.nodes) {
      const entry = entryOf(node);
      if (!entry) continue;
      const label = this.label(entry.id);
      const view = { entry, children: [], label: label?.label, labelTimestamp: label?.timestamp };
      (views.get(soundParent(node))?.children ?? roots).push(view);
      views.set(node, view);
    }
    return roots;
  }

  /** A lost entry most likely followed the one before it, so that one takes its children. */
  private findParent(id: string | null): Node | undefined {
    if (id === null) return undefined;
    const parent = this.byId.get(id);
    if (parent) return parent;
    if (!this.standIns.has(id)) this.standIns.set(id, this.nodes.at(-1));
    return this.standIns.get(id);
  }
}

function isSound(node: Node): boolean {
  return node.stored.read() !== undefined;
}

function soundParent(node: Node): Node | undefined {
  let { parent } = node;
  while (parent && !isSound(parent)) parent = parent.parent;
  return parent;
}

/** The stored entry, re-attached if its parent is damaged or lost. */
function entryOf(node: Node): SessionEntry | undefined {
  if (node.entry) return node.entry;
  const entry = node.stored.read();
  if (!entry) return undefined;
  const parentId = soundParent(node)?.stored.id ?? null;
  node.entry = entry.parentId === parentId ? entry : { ...entry, parentId };
  return node.entry;
}
