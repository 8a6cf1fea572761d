import { shortId, uuidv7 } from "../base/ids.ts";
import type { CompactionEntry, LabelEntry, SessionEntry, SessionTreeNode } from "./entries.ts";
import { type DeferredEntry, defer, type EarlierEntries, type StoredEntry } from "./store.ts";

interface Node {
  readonly stored: DeferredEntry;
  /** Always an earlier node, so no input can form a cycle. */
  parent?: Node;
  /** Its parent is among the entries that are not loaded yet. */
  isCutOff?: boolean;
  entry?: SessionEntry;
  /** For a damaged node, the nearest one above it that is not, once that has been looked for. */
  above?: { intact: Node | undefined };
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
  private earlier: EarlierEntries | undefined;

  constructor(entries: Iterable<StoredEntry> = [], earlier?: EarlierEntries) {
    this.earlier = earlier;
    for (const entry of entries) this.add(entry);
  }

  add(entry: StoredEntry): void {
    this.link({ stored: defer(entry) });
  }

  unusedId(): string {
    // A short id could clash with one that is not loaded.
    const id = this.earlier ? uuidv7() : shortId();
    return this.byId.has(id) ? this.unusedId() : id;
  }

  /** The id of the entry that was added last. */
  tip(): string | null {
    return this.nodes.findLast(isIntact)?.stored.id ?? null;
  }

  get(id: string): SessionEntry | undefined {
    const node = this.find(id);
    return node && this.entryOf(node);
  }

  entries(): SessionEntry[] {
    return this.allNodes().flatMap((node) => this.entryOf(node) ?? []);
  }

  count(): number {
    return this.allNodes().reduce((count, node) => (isIntact(node) ? count + 1 : count), 0);
  }

  /** From `id` up to its root. */
  *ancestry(id: string | null): Generator<DeferredEntry> {
    for (let next = id === null ? undefined : this.find(id); next; next = this.parentOf(next)) {
      const node = next;
      const { type, id, parentId } = node.stored;
      yield { type, id, parentId, read: (): SessionEntry | undefined => this.entryOf(node) };
    }
  }

  /** Whether `ancestorId` is on the path to `id`. It looks no further up than it must. */
  leadsTo(ancestorId: string, id: string | null): boolean {
    for (let node = id === null ? undefined : this.find(id); node; node = this.parentOf(node)) {
      if (node.stored.id === ancestorId) return true;
    }
    return false;
  }

  /** The nearest entry of a type, from `id` upwards. */
  latest<Type extends SessionEntry["type"]>(
    id: string | null,
    type: Type,
  ): Extract<SessionEntry, { type: Type }> | undefined {
    for (let node = id === null ? undefined : this.find(id); node; node = this.parentOf(node)) {
      const entry = node.stored.type === type && this.entryOf(node);
      if (entry) return entry as Extract<SessionEntry, { type: Type }>;
      if (node.isCutOff && !this.earlier?.mayHold(type)) break;
    }
    return undefined;
  }

  /** From its root down to `id`. */
  path(id: string | null): SessionEntry[] {
    return [...this.ancestry(id)].flatMap((step) => step.read() ?? []).reverse();
  }

  label(id: string): LabelEntry | undefined {
    this.loadEarlier();
    for (const node of this.labelNodes.splice(0)) {
      const entry = this.entryOf(node);
      if (entry?.type !== "label") continue;
      if (entry.label) this.labels.set(entry.targetId, entry);
      else this.labels.delete(entry.targetId);
    }
    return this.labels.get(id);
  }

  name(): string | undefined {
    if (!this.nameNodes.some(isIntact) && this.earlier?.mayHold("session_info")) this.loadEarlier();
    const entry = this.nameNodes.findLast(isIntact)?.stored.read();
    return (entry?.type === "session_info" && entry.name?.trim()) || undefined;
  }

  roots(): SessionTreeNode[] {
    const roots: SessionTreeNode[] = [];
    const views = new Map<Node | undefined, SessionTreeNode>();
    for (const node of this.allNodes()) {
      const entry = this.entryOf(node);
      if (!entry) continue;
      const label = this.label(entry.id);
      const view = { entry, children: [], label: label?.label, labelTimestamp: label?.timestamp };
      (views.get(this.intactParent(node))?.children ?? roots).push(view);
      views.set(node, view);
    }
    return roots;
  }

  private allNodes(): Node[] {
    this.loadEarlier();
    return this.nodes;
  }

  private find(id: string): Node | undefined {
    if (!this.byId.has(id)) this.loadEarlier();
    return this.byId.get(id);
  }

  private parentOf(node: Node): Node | undefined {
    if (node.isCutOff) this.loadEarlier();
    return node.parent;
  }

  private loadEarlier(): void {
    if (!this.earlier) return;
    const earlier = this.earlier.load();
    this.earlier = undefined;
    const recent = this.nodes.splice(0);
    this.byId.clear();
    this.labelNodes.length = 0;
    this.nameNodes.length = 0;
    for (const entry of earlier) this.add(entry);
    for (const node of recent) this.link(node);
  }

  private link(node: Node): void {
    const { type, id, parentId } = node.stored;
    // A line that a merge or a paste repeated would rewind the conversation to that point.
    const namesake = this.byId.get(id);
    if (namesake && JSON.stringify(namesake.stored.read()) === JSON.stringify(node.stored.read())) return;
    node.isCutOff = this.earlier && parentId !== null && !this.byId.has(parentId);
    node.parent = node.isCutOff ? undefined : this.findParent(parentId);
    this.nodes.push(node);
    this.byId.set(id, node);
    if (type === "label") this.labelNodes.push(node);
    if (type === "session_info") this.nameNodes.push(node);
  }

  /** The stored entry, re-attached if its parent is damaged or lost. */
  private entryOf(node: Node): SessionEntry | undefined {
    if (node.entry) return node.entry;
    const entry = node.stored.read();
    if (!entry) return undefined;
    const parentId = this.intactParent(node)?.stored.id ?? null;
    const attached = entry.parentId === parentId ? entry : { ...entry, parentId };
    node.entry = attached.type === "compaction" ? this.withIntactStart(attached, node) : attached;
    return node.entry;
  }

  /** A compaction whose first kept entry is damaged or lost names the next one, so that a copy keeps the same. */
  private withIntactStart(entry: CompactionEntry, compaction: Node): CompactionEntry {
    const wanted = entry.firstKeptEntryId;
    const named = this.find(wanted);
    if (named && isIntact(named)) return entry;
    let oldest = compaction;
    // If its child is lost too, the nearest gap most likely held both.
    let afterGap: Node | undefined;
    for (let node: Node | undefined = compaction; node; node = this.parentOf(node)) {
      if (isIntact(node)) oldest = node;
      const { parentId } = node.stored;
      if (parentId === wanted) return { ...entry, firstKeptEntryId: oldest.stored.id };
      if (parentId !== null && !this.find(parentId)) afterGap ??= oldest;
    }
    return afterGap ? { ...entry, firstKeptEntryId: afterGap.stored.id } : entry;
  }

  private intactParent(node: Node): Node | undefined {
    const damaged: Node[] = [];
    let parent = this.parentOf(node);
    while (parent && !isIntact(parent)) {
      damaged.push(parent);
      parent = parent.above ? parent.above.intact : this.parentOf(parent);
    }
    for (const passed of damaged) passed.above = { intact: parent };
    return parent;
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

function isIntact(node: Node): boolean {
  return node.stored.read() !== undefined;
}
