import type { AgentMessage } from "../agent/messages.ts";
import type { ContextEditEntry } from "../history/entries.ts";
import { announceEntry, type SessionCore } from "./core.ts";

/** Keeps the agent's messages and the stored history the same. The history is the authority. */
export class Transcript {
  readonly #core: SessionCore;
  readonly #entryIds = new WeakMap<AgentMessage, string>();
  /** Set while a run is in progress. */
  #held: AgentMessage[] | undefined;

  constructor(core: SessionCore) {
    this.#core = core;
  }

  get hasHeld(): boolean {
    return Boolean(this.#held?.length);
  }

  get held(): readonly AgentMessage[] {
    return this.#held ?? [];
  }

  /** Gives the agent the history's current branch. */
  refresh(): void {
    this.#core.agent.state.messages = this.#core.history.buildSessionContext().messages;
  }

  /** Stores a message, unless an earlier process did. Rejects when it could not be stored. */
  async record(message: AgentMessage): Promise<void> {
    if (this.#entryIds.has(message)) return;
    this.#append(message);
    await this.#core.history.flush();
  }

  /** Takes note of a message that an earlier process stored. */
  adopt(message: AgentMessage, entryId: string): void {
    this.#entryIds.set(message, entryId);
  }

  entryIdOf(message: AgentMessage): string | undefined {
    return this.#entryIds.get(message);
  }

  /** Takes a failed attempt out of the model's context. It stays in the history, where its cost still counts. */
  withdraw(message: AgentMessage): void {
    const id = this.#entryIds.get(message);
    if (id) announceEntry(this.#core, this.#core.history.appendContextEdit(id, null));
    this.refresh();
  }

  /** Changes what the model sees of an entry. */
  edit(targetId: string, replacement: ContextEditEntry["replacement"]): void {
    announceEntry(this.#core, this.#core.history.appendContextEdit(targetId, replacement));
    this.refresh();
  }

  /** Adds a message that asks for no reply. During a run it is held, so that it cannot part a call from its result. */
  addWithoutReply(message: AgentMessage): void {
    if (this.#held) {
      this.#held.push(message);
    } else {
      this.#core.history.catchUp();
      this.#addNow(message);
    }
  }

  /** Between two turns every call has its result, so custom messages need wait no longer. */
  endTurn(): void {
    const held = this.#held ?? [];
    this.#held = held.filter(({ role }) => role !== "custom");
    for (const message of held) if (message.role === "custom") this.#addNow(message);
  }

  /** Takes in what others have written, and holds messages that ask for no reply until `endRun`. */
  beginRun(): void {
    this.#held = [];
    this.#core.history.catchUp();
    this.refresh();
  }

  async endRun(): Promise<void> {
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const message of held) this.addWithoutReply(message);
    await this.#core.history.sync();
  }

  #addNow(message: AgentMessage): void {
    this.#append(message);
    this.refresh();
    if (message.role !== "custom") return;
    this.#core.emit({ type: "message_start", message });
    this.#core.emit({ type: "message_end", message });
  }

  #append(message: AgentMessage): void {
    this.#entryIds.set(message, appendToHistory(this.#core.history, message));
  }
}

/** Returns the id of the entry. */
export function appendToHistory(history: SessionCore["history"], message: AgentMessage): string {
  return message.role === "custom"
    ? history.appendCustomMessageEntry(message.customType, message.content, message.display, message.details)
    : history.appendMessage(message);
}
