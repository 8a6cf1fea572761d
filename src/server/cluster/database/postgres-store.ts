import { UsageError } from "../../../base/errors.ts";
import { toJson } from "../../../base/json/json.ts";
import type { SessionEntry, SessionHeader } from "../../../history/entries.ts";
import type { HistoryStore } from "../../../history/store.ts";
import { noSuchSession } from "../../host/host.ts";
import type { Database } from "./database.ts";
import { type Claim, Journal } from "./journal.ts";
import { countMessages, insertSession, readLines } from "./sessions.ts";

/** A history in PostgreSQL. It can be written for as long as its epoch is the session's. */
export class PostgresStore implements HistoryStore {
  readonly header: SessionHeader;
  readonly persistent = true;
  readonly journal: Journal;
  messageCount: number;
  readonly #entries: SessionEntry[];

  private constructor(header: SessionHeader, entries: readonly SessionEntry[], journal: Journal) {
    this.header = header;
    this.journal = journal;
    this.messageCount = countMessages(entries);
    this.#entries = [...entries];
  }

  static async open(database: Database, claim: Omit<Claim, "entryCount">): Promise<PostgresStore> {
    const lines = await database.persist(() => readLines(database.query, claim.id));
    const [header, ...entries] = lines.map((line) => JSON.parse(line));
    if (!header) throw noSuchSession(claim.id);
    return new PostgresStore(header, entries, new Journal(database, { ...claim, entryCount: entries.length }));
  }

  /** A new session, which it may write until a node takes that up. */
  static start(database: Database, header: SessionHeader, entries: readonly SessionEntry[] = []): PostgresStore {
    const inserting = insertSession(database.query, { header, entries }).then((isNew) => {
      if (!isNew) throw new UsageError(`There is already a session ${header.id}.`);
    });
    const claim = { id: header.id, epoch: 0, entryCount: entries.length, lastEventId: 0 };
    const journal = new Journal(database, claim, inserting);
    journal.touch();
    return new PostgresStore(header, entries, journal);
  }

  load(): SessionEntry[] {
    return [...this.#entries];
  }

  append(entry: SessionEntry): void {
    this.journal.appendEntry(toJson(entry));
    this.#entries.push(entry);
    this.messageCount += countMessages([entry]);
  }

  flush(): Promise<void> {
    return this.journal.flush();
  }

  startSession(header: SessionHeader, entries: readonly SessionEntry[]): PostgresStore {
    return PostgresStore.start(this.journal.database, header, entries);
  }
}
