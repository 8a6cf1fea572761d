import type { AgentMessage } from "../agent/messages.ts";
import { getCurrentSystemMessage } from "../ai/transcript.ts";
import type { Usage } from "../ai/types/messages.ts";
import { UsageError } from "../base/errors.ts";
import type { ContextEditEntry, CustomMessageEntry, SessionEntry, SessionEntryBase, UsageEntry } from "./entries.ts";
import { fitReplacement, isEditable } from "./entry-messages.ts";
import { SessionReader } from "./session-reader.ts";

type Body<Entry = SessionEntry> = Entry extends SessionEntry ? Omit<Entry, "id" | "parentId" | "timestamp"> : never;

/** The part of `SessionManager` that adds to a session. Each append follows the leaf and becomes the leaf. */
export class SessionWriter extends SessionReader {
  appendMessage(message: AgentMessage): string {
    return this.append({ type: "message", message }).id;
  }

  appendThinkingLevelChange(thinkingLevel: string): string {
    return this.append({ type: "thinking_level_change", thinkingLevel }).id;
  }

  appendModelChange(provider: string, modelId: string): string {
    return this.append({ type: "model_change", provider, modelId }).id;
  }

  appendUsage(kind: string, provider: string, model: string, usage: Usage, note?: string): UsageEntry {
    return this.append({ type: "usage", kind, provider, model, usage, ...(note ? { note } : {}) });
  }

  /** With `null` for the first kept entry, the summary replaces everything. */
  appendCompaction<T = unknown>(
    summary: string,
    firstKeptEntryId: string | null,
    tokensBefore: number,
    details?: T,
    fromHook?: boolean,
    usage?: Usage,
  ): string {
    const id = this.tree.unusedId();
    const system = getCurrentSystemMessage(this.buildSessionContext().messages);
    const checkpoint = system && { systemMessage: { ...system, timestamp: Date.now() } };
    const body = { summary, firstKeptEntryId: firstKeptEntryId ?? id, tokensBefore, details, usage, fromHook };
    return this.append({ type: "compaction", ...body, ...checkpoint }, this.leafId, id).id;
  }

  appendCustomEntry(customType: string, data?: unknown): string {
    return this.append({ type: "custom", customType, data }).id;
  }

  appendCustomMessageEntry<T = unknown>(
    customType: string,
    content: CustomMessageEntry["content"],
    display: boolean,
    details?: T,
  ): string {
    return this.append({ type: "custom_message", customType, content, display, details }).id;
  }

  /** Names the session. An empty name clears it. */
  appendSessionInfo(name: string): string {
    return this.append({ type: "session_info", name: name.replace(/[\r\n]+/g, " ").trim() }).id;
  }

  /** An empty or absent label clears it. */
  appendLabelChange(targetId: string, label: string | undefined): string {
    this.requireEntry(targetId);
    return this.append({ type: "label", targetId, label }).id;
  }

  appendContextEdit(targetId: string, replacement: ContextEditEntry["replacement"]): string {
    const target = this.requireEntry(targetId);
    if (!isEditable(target))
      throw new UsageError(`Entry ${targetId} has no message content that an edit could replace.`);
    if (!this.tree.leadsTo(targetId, this.leafId)) {
      throw new UsageError(`Entry ${targetId} is not on the active branch, so an edit of it would have no effect.`);
    }
    if (replacement !== null && typeof replacement?.content !== "string" && !Array.isArray(replacement?.content)) {
      throw new UsageError("A context edit's replacement must be null, or { content } with a string or an array.");
    }
    return this.append({ type: "context_edit", targetId, replacement: fitReplacement(target, replacement) }).id;
  }

  /** Moves the leaf, so that the next append starts a branch there. */
  branch(branchFromId: string): void {
    this.leafId = this.requireEntry(branchFromId).id;
  }

  /** Makes the next append a new root. */
  resetLeaf(): void {
    this.leafId = null;
  }

  /** Starts a branch with a summary of the one that is left. */
  branchWithSummary(
    branchFromId: string | null,
    summary: string,
    details?: unknown,
    fromHook?: boolean,
    usage?: Usage,
  ): string {
    if (branchFromId !== null) this.requireEntry(branchFromId);
    const fromId = this.leafId ?? "root";
    return this.append({ type: "branch_summary", fromId, summary, details, usage, fromHook }, branchFromId).id;
  }

  /** Becomes the session's only writer now, and not at the first append. Throws when there is another. */
  claim(): void {
    this.store.claim?.();
  }

  /** Adopts what other programs have appended, and tells whether there was any. A leaf at the tip stays at the tip. */
  catchUp(): boolean {
    const oldTip = this.tree.tip();
    for (const entry of this.store.loadNew?.() ?? []) this.tree.add(entry);
    const tip = this.tree.tip();
    if (this.leafId === oldTip) this.leafId = tip;
    return tip !== oldTip;
  }

  /** Resolves when everything appended so far is stored. */
  flush(): Promise<void> {
    return this.store.flush();
  }

  /** Like `flush`, and also waits for the disk. */
  async sync(): Promise<void> {
    await this.store.flush();
    await this.store.sync?.();
  }

  /** Lets another writer in. The session stays readable, and a later append claims it again. */
  close(): void {
    this.store.close?.();
  }

  protected requireEntry(id: string): SessionEntry {
    const entry = this.tree.get(id);
    if (!entry) throw new UsageError(`Entry ${id} not found in session ${this.getSessionId()}.`);
    return entry;
  }

  private append<B extends Body>(
    body: B,
    parentId: string | null = this.leafId,
    id: string = this.tree.unusedId(),
  ): B & SessionEntryBase {
    // The links come first in a line, where a reader finds them without parsing the rest.
    const entry = Object.assign({ type: body.type, id, parentId, timestamp: new Date().toISOString() }, body);
    this.store.append(entry);
    this.tree.add(entry);
    this.leafId = id;
    return entry;
  }
}
