// From a path through the tree to what the model sees. A path is walked from its leaf, and only as far as needed.

import type { AgentMessage } from "../agent/messages.ts";
import { isVirtualModel } from "../ai/types/virtual.ts";
import type { CompactionEntry, ContextEditEntry, SessionContext, SessionEntry, SessionProjection } from "./entries.ts";
import { withContent } from "./messages.ts";
import type { DeferredEntry } from "./store.ts";
import { EntryTree } from "./tree.ts";

/** Each tree's latest selection. A run asks again after a few more entries, and then only those are walked. */
const lastSelected = new WeakMap<EntryTree, { leaf: SessionEntry; entries: SessionEntry[] }>();

/** The latest compaction, then the entries that it kept, then those after it. */
export function selectContext(tree: EntryTree, leafId: string | null): SessionEntry[] {
  const last = lastSelected.get(tree);
  const ancestry = tree.ancestry(leafId);
  const recent: SessionEntry[] = [];
  let start: SessionEntry[] = [];
  let leaf: SessionEntry | undefined;
  for (const step of ancestry) {
    const entry = step.read();
    if (!entry) continue;
    leaf ??= entry;
    if (entry === last?.leaf) start = last.entries;
    else if (entry.type === "compaction") start = [entry, ...keptEntries(entry, ancestry)];
    if (start.length > 0) break;
    recent.push(entry);
  }
  const entries = start.concat(recent.reverse());
  if (leaf) lastSelected.set(tree, { leaf, entries });
  return [...entries];
}

function keptEntries({ id, firstKeptEntryId }: CompactionEntry, earlier: Iterable<DeferredEntry>): SessionEntry[] {
  if (firstKeptEntryId === id) return [];
  const steps: DeferredEntry[] = [];
  for (const step of earlier) {
    steps.push(step);
    if (step.id === firstKeptEntryId) break;
  }
  if (steps.at(-1)?.id !== firstKeptEntryId) return [];
  return steps
    .flatMap((step) => step.read() ?? [])
    .filter((entry) => entry.type !== "message" || entry.message.role !== "system")
    .reverse();
}

function findModel(ancestry: Iterable<DeferredEntry>): SessionContext["model"] {
  for (const step of ancestry) {
    const entry = step.read();
    if (entry?.type === "model_change") return { provider: entry.provider, modelId: entry.modelId };
    if (entry?.type === "message" && entry.message.role === "assistant" && entry.message.model) {
      if (isVirtualModel(entry.message)) continue;
      return { provider: entry.message.provider, modelId: entry.message.model };
    }
  }
  return null;
}

export function project(tree: EntryTree, leafId: string | null): SessionProjection {
  const selected = selectContext(tree, leafId);
  const edits = new Map<string, ContextEditEntry>();
  for (const entry of selected) if (entry.type === "context_edit") edits.set(entry.targetId, entry);
  const messages: AgentMessage[] = [];
  const entries = selected.map((sourceEntry, index) => {
    const superseded = sourceEntry.type === "compaction" && index > 0;
    const own = superseded ? [] : projectContextEntry(sourceEntry, edits.get(sourceEntry.id));
    messages.push(...own);
    return { sourceEntry, messages: own };
  });
  return {
    entries,
    messages,
    thinkingLevel: tree.latest(leafId, "thinking_level_change")?.thinkingLevel ?? "off",
    model: findModel(tree.ancestry(leafId)),
  };
}

export function toContext({ messages, thinkingLevel, model }: SessionProjection): SessionContext {
  return { messages, thinkingLevel, model };
}

type EntryIndex = Map<string, SessionEntry>;

/** A `null` leaf is the point before the first entry. An absent or unknown one means the last entry. */
function locate(entries: SessionEntry[], leafId?: string | null, byId?: EntryIndex): [EntryTree, string | null] {
  const tree = new EntryTree(byId?.values() ?? entries);
  return [tree, leafId === null || (leafId && tree.get(leafId)) ? leafId : (entries.at(-1)?.id ?? null)];
}

export function buildContextEntries(
  entries: SessionEntry[],
  leafId?: string | null,
  byId?: EntryIndex,
): SessionEntry[] {
  return selectContext(...locate(entries, leafId, byId));
}

export function buildSessionProjection(
  entries: SessionEntry[],
  leafId?: string | null,
  byId?: EntryIndex,
): SessionProjection {
  return project(...locate(entries, leafId, byId));
}

export function buildSessionContext(
  entries: SessionEntry[],
  leafId?: string | null,
  byId?: EntryIndex,
): SessionContext {
  return toContext(buildSessionProjection(entries, leafId, byId));
}

export function getLatestCompactionEntry(entries: SessionEntry[]): CompactionEntry | null {
  return entries.findLast((entry) => entry.type === "compaction") ?? null;
}

// Each entry yields the same message objects every time, because the request serialiser caches by identity.
const derived = new WeakMap<object, AgentMessage[]>();
const edited = new WeakMap<object, AgentMessage[]>();

function remembered(cache: WeakMap<object, AgentMessage[]>, key: object, derive: () => AgentMessage[]): AgentMessage[] {
  const messages = cache.get(key) ?? derive();
  cache.set(key, messages);
  return [...messages];
}

/** What one entry adds to the context. Most kinds add nothing. */
export function sessionEntryToContextMessages(entry: SessionEntry): AgentMessage[] {
  return entry.type === "message"
    ? [withContent(entry.message)]
    : remembered(derived, entry, () => deriveMessages(entry));
}

function deriveMessages(entry: SessionEntry): AgentMessage[] {
  const timestamp = Date.parse(entry.timestamp);
  switch (entry.type) {
    case "custom_message": {
      const { customType, content, display, details } = entry;
      return [withContent({ role: "custom", customType, content, display, details, timestamp })];
    }
    case "branch_summary":
      return entry.summary ? [{ role: "branchSummary", summary: entry.summary, fromId: entry.fromId, timestamp }] : [];
    case "compaction": {
      const { systemMessage, summary, tokensBefore } = entry;
      const message: AgentMessage = { role: "compactionSummary", summary, tokensBefore, timestamp };
      return systemMessage ? [systemMessage, message] : [message];
    }
    default:
      return [];
  }
}

export function isEditable(entry: SessionEntry): boolean {
  if (entry.type !== "message") return entry.type === "custom_message";
  return ["user", "assistant", "toolResult", "custom"].includes(entry.message.role);
}

/** Replies and tool results hold blocks, never a bare string. */
export function fitReplacement(
  target: SessionEntry,
  replacement: ContextEditEntry["replacement"],
): ContextEditEntry["replacement"] {
  const needsBlocks = target.type === "message" && ["assistant", "toolResult"].includes(target.message.role);
  if (!needsBlocks || typeof replacement?.content !== "string") return replacement;
  return { content: [{ type: "text", text: replacement.content }] };
}

function projectContextEntry(entry: SessionEntry, edit: ContextEditEntry | undefined): AgentMessage[] {
  const messages = sessionEntryToContextMessages(entry);
  if (!edit || !isEditable(entry)) return messages;
  const replacement = fitReplacement(entry, edit.replacement);
  if (!replacement) return [];
  return remembered(edited, edit, () =>
    messages.map((message) => ({ ...message, content: replacement.content }) as AgentMessage),
  );
}
