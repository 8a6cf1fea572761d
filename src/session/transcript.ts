import type { AgentMessage } from "../agent/messages.ts";
import type { SessionCore } from "./core.ts";

/** Keeps the agent's messages and the stored history the same. The history is the authority. */
export class Transcript {
  readonly #core: SessionCore;
  readonly #entryIds = new WeakMap<AgentMessage, string>();

  constructor(core: SessionCore) {
    this.#core = core;
  }

  /** Gives the agent the history's current branch. */
  refresh(): void {
    this.#core.agent.state.messages = this.#core.history.buildSessionContext().messages;
  }

  /** Stores a message once, however often it is offered. Rejects when it could not be stored. */
  async record(message: AgentMessage): Promise<void> {
    const { history } = this.#core;
    if (this.#entryIds.has(message)) return;
    this.#entryIds.set(message, history.appendMessage(message));
    await history.flush();
  }

  /** Takes a failed attempt out of the model's context. It stays in the history, where its cost still counts. */
  withdraw(message: AgentMessage): void {
    const { history, emit } = this.#core;
    const id = this.#entryIds.get(message);
    const entry = id && history.getEntry(history.appendContextEdit(id, null));
    if (entry) emit({ type: "entry_appended", entry });
    this.refresh();
  }
}
