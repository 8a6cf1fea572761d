import { existsSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import {
  type ListSessionsRequest,
  type ListSessionsResponse,
  type LoadSessionResponse,
  type NewSessionRequest,
  type NewSessionResponse,
  RequestError,
  type ResumeSessionRequest,
} from "@agentclientprotocol/sdk";
import { UsageError } from "../../base/errors.ts";
import { canonicalPath } from "../../config/trust-lookup.ts";
import type { InlineExtension } from "../../extensions/types.ts";
import type { SessionInfo } from "../../history/entries.ts";
import type { SessionManager } from "../../history/session-manager.ts";
import { noModelError } from "../../models/initial-model.ts";
import type { TrustAsker } from "../../sdk/services.ts";
import type { AgentSessionRuntime } from "../../sdk/session-runtime.ts";
import { type Client, Editor } from "./editor.ts";
import { editorServers } from "./mcp-servers.ts";
import { NOT_FOUND } from "./outcome.ts";
import { Thread } from "./thread.ts";
import { headline } from "./tool-calls.ts";
import { DeferredTrust } from "./trust.ts";

/** Where sessions are kept, and how one is started. */
export interface SessionSource {
  create(cwd: string): SessionManager;
  find(cwd: string, id: string): SessionManager | undefined;
  /** Those of one folder, or of all. */
  list(cwd?: string): Promise<SessionInfo[]>;
  start(history: SessionManager, trust: TrustAsker, extensions: InlineExtension[]): Promise<AgentSessionRuntime>;
}

/** The sessions that the editor has open. */
export class Threads {
  readonly #source: SessionSource;
  readonly #open = new Map<string, Thread>();
  readonly #opening = new Map<string, Promise<Thread>>();

  constructor(source: SessionSource) {
    this.#source = source;
  }

  get(id: string): Thread {
    const thread = this.#open.get(id);
    if (thread) return thread;
    throw new RequestError(NOT_FOUND, `No session "${id}" is open. Use session/new or session/load.`);
  }

  async create(request: NewSessionRequest, client: Client): Promise<NewSessionResponse> {
    const history = this.#source.create(checkedFolder(request.cwd));
    const sessionId = history.getSessionId();
    const thread = await this.#start(history, request, client);
    return { sessionId, configOptions: thread.announce() };
  }

  async load(request: ResumeSessionRequest, client: Client): Promise<LoadSessionResponse> {
    const thread = await this.#reopen(request, client);
    await thread.replay();
    return { configOptions: thread.announce() };
  }

  async resume(request: ResumeSessionRequest, client: Client): Promise<LoadSessionResponse> {
    return { configOptions: (await this.#reopen(request, client)).announce() };
  }

  async list({ cwd }: ListSessionsRequest): Promise<ListSessionsResponse> {
    const found = await this.#source.list(typeof cwd === "string" ? checkedFolder(cwd) : undefined);
    const sessions = found.map(({ id, cwd, name, firstMessage, modified }) => ({
      sessionId: id,
      cwd,
      title: name ?? headline(firstMessage),
      updatedAt: modified.toISOString(),
    }));
    return { sessions };
  }

  /** A cancel has no response, and may cross with a close, so an unknown id is no fault. */
  cancel(id: string): void {
    this.#open.get(id)?.cancel();
  }

  async close(id: string): Promise<void> {
    const thread = this.get(id);
    this.#open.delete(id);
    await thread.close();
  }

  async closeAll(): Promise<void> {
    const closeOpen = (): Promise<unknown> => Promise.allSettled([...this.#open.keys()].map((id) => this.close(id)));
    await Promise.all([closeOpen(), Promise.allSettled(this.#opening.values()).then(closeOpen)]);
  }

  async #reopen(request: ResumeSessionRequest, client: Client): Promise<Thread> {
    const { sessionId: id } = request;
    const cwd = checkedFolder(request.cwd);
    const opening = this.#open.get(id) ?? this.#opening.get(id);
    if (opening) {
      const thread = await opening;
      if (canonicalPath(thread.cwd) === canonicalPath(cwd)) return thread;
      throw new UsageError(`The session "${id}" is open in ${thread.cwd}, not in ${cwd}.`);
    }
    const history = this.#source.find(cwd, id);
    if (!history) throw new RequestError(NOT_FOUND, `${cwd} has no stored session "${id}".`);
    return this.#start(history, request, client);
  }

  #start(history: SessionManager, { mcpServers = [] }: Partial<NewSessionRequest>, client: Client): Promise<Thread> {
    const id = history.getSessionId();
    const start = async (): Promise<Thread> => {
      const trust = new DeferredTrust();
      const runtime = await this.#source.start(history, trust, editorServers(mcpServers));
      if (!runtime.session.model) {
        await runtime.dispose();
        throw RequestError.authRequired(undefined, noModelError(runtime.services.modelRuntime).message);
      }
      const thread = new Thread(runtime, new Editor(id, client), trust);
      this.#open.set(id, thread);
      return thread;
    };
    const opening = start().finally(() => this.#opening.delete(id));
    this.#opening.set(id, opening);
    opening.catch(() => history.close());
    return opening;
  }
}

function checkedFolder(cwd: string): string {
  if (!isAbsolute(cwd)) throw new UsageError(`"cwd" must be an absolute path, and "${cwd}" is not.`);
  if (!existsSync(`${cwd}/`)) throw new UsageError(`"cwd" must be a folder, and ${cwd} is not one.`);
  return resolve(cwd);
}
