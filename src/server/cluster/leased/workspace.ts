// What a node does with a session whose workspace it does not have.
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SessionManager } from "../../../history/session-manager.ts";
import { restorePosition } from "../../host/choices.ts";
import { HostError } from "../../host/host.ts";
import { LiveSession } from "../../host/live-session.ts";
import type { SessionRecord } from "../../host/record.ts";
import type { Checkpoint } from "../../host/session-checkpointer.ts";
import type { PostgresStore } from "../database/postgres-store.ts";
import { isRead, waitingRequests } from "../database/requests.ts";
import type { Tenure } from "../node/lease.ts";
import { closeInTime, takeRequest } from "./answering.ts";
import type { HolderContext } from "./leased-session.ts";

export function hasWorkspace(cwd: string): boolean {
  try {
    return statSync(cwd).isDirectory();
  } catch {
    // A mount that has failed gives all sorts of errors.
    return false;
  }
}

export function assertWorkspace(cwd: string): void {
  if (!hasWorkspace(cwd)) throw missingWorkspace(cwd);
}

/** Answers the requests that only read, from a copy in an empty folder. Nothing but their answers is stored. */
export async function answerReads(tenure: Tenure, store: PostgresStore, context: HolderContext): Promise<void> {
  const { journal } = store;
  const { database } = journal;
  const inherited: Checkpoint | undefined = JSON.parse(tenure.checkpoint ?? "null") ?? undefined;
  const waiting = await database.persist(() => waitingRequests(database.query, tenure.id, 0));
  const reads = waiting.filter(({ request }) => isRead(request));
  if (reads.length === 0 || inherited?.run) return;

  const standIn = mkdtempSync(join(tmpdir(), "pinion-reading-"));
  let live: LiveSession | undefined;
  try {
    live = await openCopy(tenure, store, standIn, inherited, context);
    for (const row of reads) await (await takeRequest(row, live, journal)).answered;
    await journal.flush();
  } finally {
    await (live && closeInTime(live))?.catch(database.report);
    rmSync(standIn, { recursive: true, force: true });
  }
}

async function openCopy(
  tenure: Tenure,
  store: PostgresStore,
  cwd: string,
  inherited: Checkpoint | undefined,
  context: HolderContext,
): Promise<LiveSession> {
  const record: SessionRecord = JSON.parse(tenure.record);
  const history = SessionManager.inMemory(cwd, undefined, [store.header, ...store.load()]);
  restorePosition(history, record);
  const refuse = (): never => {
    throw missingWorkspace(tenure.cwd);
  };
  return new LiveSession(await context.createRuntime(history), record, {
    events: { lastId: store.journal.lastId, append() {} },
    neighbours: context.neighbours,
    durability: { inherited, secure: async () => refuse() },
    admitRun: refuse,
    async save() {},
    onSettled() {},
    warn() {},
  });
}

function missingWorkspace(cwd: string): HostError {
  const mend = "Mount the workspaces at the same path on every node.";
  return new HostError("conflict", `The session's workspace ${cwd} is missing on the node that took it. ${mend}`);
}
