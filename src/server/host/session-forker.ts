import { summaryOf } from "../../commands/subjects/sessions.ts";
import type { Handlers } from "../../commands/table.ts";
import type { ExtensionCommandContextActions, ReplacementOptions } from "../../extensions/types.ts";
import type { SessionEntry, SessionInfo } from "../../history/entries.ts";
import { SessionManager } from "../../history/session-manager.ts";
import type { AgentSession } from "../../sdk/agent-session.ts";
import { type SessionChange, toFork, toNewSession } from "../../sdk/session-changes.ts";
import { choicesOf } from "./choices.ts";
import type { Choices } from "./record.ts";

export interface Seed {
  entries: SessionEntry[];
  choices: Choices;
  parentSession?: string;
  /** A fork goes on in the workspace of its source. */
  cwd?: string;
}

/** The host's other sessions. */
export interface Neighbours {
  /** Stores a new session, and resolves to its id. */
  add(seed: Seed): Promise<string>;
  /** The id of the session with this id or path. Rejects for any that is not the host's own. */
  find(reference: string): Promise<string>;
  describeAll(): Promise<SessionInfo[]>;
  visit(id: string, work: (session: AgentSession) => Promise<void>): Promise<void>;
}

interface Successor {
  cancelled: boolean;
  sessionId?: string;
}

/** A hosted session is never replaced. What would replace it makes or finds another, and tells its id. */
export class Successors {
  readonly #session: AgentSession;
  readonly #choices: Choices;
  readonly #neighbours: Neighbours;

  constructor(session: AgentSession, choices: Choices, neighbours: Neighbours) {
    this.#session = session;
    this.#choices = choices;
    this.#neighbours = neighbours;
  }

  handlers(): Handlers {
    const history = this.#session.sessionManager;
    return {
      new_session: (options) => this.#make(toNewSession(options), options.parentSession),
      switch_session: ({ sessionPath }) => this.#find(sessionPath),
      fork: async ({ entryId }) => {
        const { selectedText: text = "", ...change } = toFork(history, entryId, "before");
        return { text, ...(await this.#make(change)) };
      },
      clone: () => {
        const leafId = history.getLeafId();
        return this.#make(leafId === null ? toNewSession({}) : toFork(history, leafId, "at"));
      },
      list_sessions: async () => ({ sessions: (await this.#neighbours.describeAll()).map(summaryOf) }),
    };
  }

  /** No response can carry the id to the client when an extension asks, so `announce` is told it. */
  extensionActions(announce: (sessionId: string) => void): Partial<ExtensionCommandContextActions> {
    const goOn = async (finding: Promise<Successor>, { withSession }: ReplacementOptions): Promise<Successor> => {
      const { sessionId, cancelled } = await finding;
      if (sessionId) announce(sessionId);
      if (sessionId && withSession) {
        await this.#neighbours.visit(sessionId, async (next) => withSession(await next.extensions.replacedContext()));
      }
      return { cancelled };
    };
    return {
      newSession: (options = {}) => goOn(this.#make(toNewSession(options), options.parentSession), options),
      switchSession: (path, options = {}) => goOn(this.#find(path), options),
      fork: async (entryId, options = {}) =>
        goOn(this.#make(toFork(this.#session.sessionManager, entryId, options.position ?? "before")), options),
    };
  }

  async #make({ question, open }: SessionChange, parentSession?: string): Promise<Successor> {
    if (!(await this.#permits(question))) return { cancelled: true };
    const history = this.#session.sessionManager;
    const isFork = question.type === "session_before_fork";
    // The change works on a copy in memory, since only the host knows where a session is stored.
    const copy = SessionManager.inMemory(history.getCwd(), undefined, [history.getHeader(), ...history.getEntries()]);
    const sessionId = await this.#neighbours.add({
      entries: (await open(copy)).getEntries(),
      choices: choicesOf(this.#choices),
      parentSession: isFork ? (history.getSessionFile() ?? history.getSessionId()) : parentSession,
      cwd: isFork ? history.getCwd() : undefined,
    });
    return { cancelled: false, sessionId };
  }

  async #find(reference: string): Promise<Successor> {
    const sessionId = await this.#neighbours.find(reference);
    const question = { type: "session_before_switch", reason: "resume", targetSessionFile: reference } as const;
    return (await this.#permits(question)) ? { cancelled: false, sessionId } : { cancelled: true };
  }

  async #permits(question: SessionChange["question"]): Promise<boolean> {
    return (await this.#session.extensionRunner?.permits(question)) ?? true;
  }
}
