import { existsSync } from "node:fs";
import { contentText } from "../ai/messages.ts";
import type { Diagnostic } from "../base/diagnostic.ts";
import { UsageError } from "../base/errors.ts";
import { Listeners } from "../base/listeners.ts";
import { resolvePath } from "../config/paths.ts";
import type {
  ExtensionBindings,
  NewSessionRequest,
  ReplacementOptions,
  SessionBeforeForkEvent,
  SessionBeforeSwitchEvent,
  SessionStartEvent,
} from "../extensions/types.ts";
import type { SessionInfo } from "../history/entries.ts";
import { SessionManager } from "../history/session-manager.ts";
import type { AgentSession } from "./agent-session.ts";
import type { CreateAgentSessionResult } from "./create-session.ts";
import type { AgentSessionServices } from "./services.ts";

export interface CreateAgentSessionRuntimeOptions {
  cwd: string;
  agentDir: string;
  sessionManager: SessionManager;
  sessionStartEvent?: SessionStartEvent;
}

export interface CreateAgentSessionRuntimeResult extends CreateAgentSessionResult {
  services: AgentSessionServices;
  diagnostics: Diagnostic[];
}

/** Builds a session and all that depends on its folder. The runtime calls it again for each new session. */
export type CreateAgentSessionRuntimeFactory = (
  options: CreateAgentSessionRuntimeOptions,
) => Promise<CreateAgentSessionRuntimeResult>;

export interface Replacement {
  cancelled: boolean;
}

export async function createAgentSessionRuntime(
  factory: CreateAgentSessionRuntimeFactory,
  options: CreateAgentSessionRuntimeOptions,
): Promise<AgentSessionRuntime> {
  return new AgentSessionRuntime(factory, await factory(options));
}

/** Holds the current session, and replaces it: new, switch, fork, import. A replacement that fails changes nothing. */
export class AgentSessionRuntime {
  readonly #factory: CreateAgentSessionRuntimeFactory;
  readonly #listeners = new Listeners<[AgentSession]>();
  readonly #reported = new Set<string>();
  #current: CreateAgentSessionRuntimeResult;
  #bindings: ExtensionBindings | undefined;
  #rebind: ((session: AgentSession) => Promise<void>) | undefined;
  #beforeInvalidate: (() => void) | undefined;
  #lastChange: Promise<unknown> = Promise.resolve();

  constructor(factory: CreateAgentSessionRuntimeFactory, first: CreateAgentSessionRuntimeResult) {
    this.#factory = factory;
    this.#current = first;
    this.#offerReplacement();
  }

  get session(): AgentSession {
    return this.#current.session;
  }

  get services(): AgentSessionServices {
    return this.#current.services;
  }

  get cwd(): string {
    return this.services.cwd;
  }

  get diagnostics(): readonly Diagnostic[] {
    return this.#current.diagnostics;
  }

  get modelFallbackMessage(): string | undefined {
    return this.#current.modelFallbackMessage;
  }

  /** Each diagnostic once, however many sessions repeat it. */
  takeUnreportedDiagnostics(): Diagnostic[] {
    const warnings = [this.modelFallbackMessage ?? [], this.session.sessionManager.takeWarnings()].flat();
    const all = [...this.diagnostics, ...warnings.map((message): Diagnostic => ({ type: "warning", message }))];
    return all.filter(({ message }) => !this.#reported.has(message) && this.#reported.add(message));
  }

  /** Subscriptions belong to one session. This is told of each new one, before it does anything. */
  onSessionChange(listener: (session: AgentSession) => unknown): () => void {
    return this.#listeners.add(listener);
  }

  /** Binds the extensions of this session, and of each that replaces it. */
  bindExtensions(bindings: ExtensionBindings): Promise<void> {
    this.#bindings = bindings;
    return this.session.bindExtensions(bindings);
  }

  /** Waits for the run, and for all that extensions have set going, through any replacement of the session. */
  async waitForIdle(): Promise<void> {
    let session: AgentSession;
    do {
      ({ session } = this);
      await session.extensions.finishWork();
      await this.#lastChange;
      await session.waitForIdle();
    } while (session !== this.session || session.extensionRunner?.background.size);
  }

  /** One callback that each replacement waits for. */
  setRebindSession(rebind?: (session: AgentSession) => Promise<void>): void {
    this.#rebind = rebind;
  }

  setBeforeSessionInvalidate(callback?: () => void): void {
    this.#beforeInvalidate = callback;
  }

  /** The sessions of this folder, or of all folders, newest first. */
  listSessions({ all = false }: { all?: boolean } = {}): Promise<SessionInfo[]> {
    const history = this.session.sessionManager;
    return all
      ? SessionManager.listAll(history.getCustomSessionDir())
      : SessionManager.list(this.cwd, history.getSessionDir() || undefined);
  }

  newSession(options: NewSessionRequest = {}): Promise<Replacement> {
    return this.#replace({ type: "session_before_switch", reason: "new" }, options, async (old) => {
      const history = old.branchOff(null, { parentSession: options.parentSession });
      await options.setup?.(history);
      return history;
    });
  }

  async switchSession(
    sessionPath: string,
    options: ReplacementOptions & { cwdOverride?: string } = {},
  ): Promise<Replacement> {
    const path = resolvePath(sessionPath, this.cwd);
    if (path !== this.session.sessionFile) assertExists(path);
    return this.#replace(resuming(path), options, (old) =>
      SessionManager.open(path, old.getCustomSessionDir(), options.cwdOverride),
    );
  }

  /** A new session that holds the path to an entry. `before` stops short of a user's message, and returns its text. */
  async fork(
    entryId: string,
    { position = "before", ...options }: ReplacementOptions & { position?: "before" | "at" } = {},
  ): Promise<Replacement & { selectedText?: string }> {
    const entry = this.session.sessionManager.getEntry(entryId);
    if (!entry) throw new UsageError(`This session has no entry "${entryId}".`);
    const parentSession = this.session.sessionFile;
    const question = { type: "session_before_fork", entryId, position } as const;
    if (position === "at") return this.#replace(question, options, (old) => old.branchOff(entryId, { parentSession }));
    if (entry.type !== "message" || entry.message.role !== "user")
      throw new UsageError(`Entry "${entryId}" is not a user's message.`);
    const selectedText = contentText(entry.message.content);
    const { cancelled } = await this.#replace(question, options, (old) =>
      old.branchOff(entry.parentId, { parentSession }),
    );
    return cancelled ? { cancelled } : { cancelled, selectedText };
  }

  /** Continues in a copy of a session file, which is itself left alone. */
  async importFromJsonl(inputPath: string, cwdOverride?: string): Promise<Replacement> {
    const path = resolvePath(inputPath, this.cwd);
    assertExists(path);
    return this.#replace(resuming(path), {}, (old) => {
      const source = SessionManager.open(path, undefined, cwdOverride);
      const cwd = source.getCwd();
      if (!old.isPersisted())
        return SessionManager.inMemory(cwd, undefined, [source.getHeader(), ...source.getEntries()]);
      const dir = old.getCustomSessionDir();
      const id = SessionManager.findById(cwd, source.getSessionId(), dir) ? undefined : source.getSessionId();
      return SessionManager.forkFrom(path, cwd, dir, { id });
    });
  }

  async dispose(): Promise<void> {
    await this.#lastChange;
    this.#beforeInvalidate?.();
    await this.session[Symbol.asyncDispose]();
    await this.services.modelRuntime.dispose();
  }

  #offerReplacement(): void {
    this.session.extensions.bindings.commandContextActions = {
      newSession: (options) => this.newSession(options),
      fork: (entryId, options) => this.fork(entryId, options),
      switchSession: (path, options) => this.switchSession(path, options),
      ...this.session.extensions.bindings.commandContextActions,
    };
  }

  async #replace(
    question: SessionBeforeSwitchEvent | SessionBeforeForkEvent,
    { withSession }: ReplacementOptions,
    open: (old: SessionManager) => SessionManager | Promise<SessionManager>,
  ): Promise<Replacement> {
    const reason = "reason" in question ? question.reason : "fork";
    const change = async (): Promise<Replacement> => {
      const old = this.#current;
      const { extensions } = old.session;
      if (extensions.runner && !(await extensions.runner.permits(question))) return { cancelled: true };
      await extensions.halt();
      const sessionManager = await open(old.session.sessionManager);
      // The new session may be the same file. If it fails to start, the old one takes its lock back as it next writes.
      old.session.sessionManager.close();
      const sessionStartEvent = {
        type: "session_start",
        reason,
        previousSessionFile: old.session.sessionFile,
      } as const;
      const next = await this.#factory({
        cwd: sessionManager.getCwd(),
        agentDir: old.services.agentDir,
        sessionManager,
        sessionStartEvent,
      });

      extensions.ending = { reason, targetSessionFile: next.session.sessionFile };
      this.#beforeInvalidate?.();
      await old.session[Symbol.asyncDispose]();
      if (old.services.modelRuntime !== next.services.modelRuntime) await old.services.modelRuntime.dispose();
      this.#current = next;
      this.#offerReplacement();
      await this.#listeners.notifyInTurn(next.session);
      await this.#rebind?.(next.session);
      if (this.#bindings) await next.session.bindExtensions(this.#bindings);
      return { cancelled: false };
    };
    const changed = this.#lastChange.then(change);
    this.#lastChange = Promise.allSettled([changed]);
    const outcome = await changed;
    // Outside the queue of changes, since it may replace the session again.
    if (withSession && !outcome.cancelled) await withSession(await this.session.extensions.replacedContext());
    return outcome;
  }
}

function resuming(targetSessionFile: string): SessionBeforeSwitchEvent {
  return { type: "session_before_switch", reason: "resume", targetSessionFile };
}

function assertExists(path: string): void {
  if (!existsSync(path)) throw new UsageError(`There is no session file ${path}.`);
}
