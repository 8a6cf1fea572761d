import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../../base/errors.ts";
import { uuidv7 } from "../../../base/ids.ts";
import type { SessionEntry } from "../../../history/entries.ts";
import { createHeader, isValidSessionId } from "../../../history/header.ts";
import { SessionManager } from "../../../history/session-manager.ts";
import type { NewSessionOptions } from "../../../protocol/served-sessions.ts";
import { DEFAULT_LIMITS, type HostOptions, tooManySessions } from "../../host/host.ts";
import { setUpSession } from "../../host/new-session.ts";
import type { Seed } from "../../host/session-forker.ts";
import type { Query } from "../database/database.ts";
import { hasAtLeast, hasSession, insertSession } from "../database/sessions.ts";

/** Makes and finds sessions. That needs no place in the queue, so it works when every node is full. */
export class Catalogue {
  readonly #query: Query;
  readonly #options: HostOptions;

  constructor(query: Query, options: HostOptions) {
    this.#query = query;
    this.#options = options;
  }

  /** Resolves to the id. */
  async add(seed?: Seed, request: NewSessionOptions = {}): Promise<string> {
    const { workspaces, maxSessions = DEFAULT_LIMITS.maxSessions } = this.#options;
    if (await hasAtLeast(this.#query, maxSessions)) throw tooManySessions(maxSessions);
    const id = uuidv7();
    const ownFolder = seed?.cwd === undefined && workspaces ? join(workspaces, id) : undefined;
    const cwd = seed?.cwd ?? ownFolder ?? this.#options.cwd;
    if (ownFolder) mkdirSync(ownFolder, { recursive: true, mode: 0o700 });
    const entries =
      seed?.entries ??
      (await this.#firstEntries(cwd, request).catch((thrown: unknown) => {
        if (ownFolder) rmSync(ownFolder, { recursive: true, force: true });
        throw thrown;
      }));
    const header = createHeader(cwd, { id, parentSession: seed?.parentSession });
    await insertSession(this.#query, { header, entries, choices: seed?.choices });
    return id;
  }

  async find(reference: string): Promise<string> {
    if (isValidSessionId(reference) && (await hasSession(this.#query, reference))) return reference;
    throw new UsageError("sessionPath names none of this cluster's sessions. Give the id of one.");
  }

  /** What was asked for is tried on a session in memory, whose extensions never start. */
  async #firstEntries(cwd: string, request: NewSessionOptions): Promise<SessionEntry[]> {
    if (Object.values(request).every((value) => value === undefined)) return [];
    const { createRuntime, agentDir } = this.#options;
    const sessionManager = SessionManager.inMemory(cwd);
    const { session } = await createRuntime({ cwd, agentDir, sessionManager });
    try {
      await setUpSession(session, request);
      return sessionManager.getEntries();
    } finally {
      await session[Symbol.asyncDispose]();
    }
  }
}
