import { setTimeout as sleep } from "node:timers/promises";
import { toJson } from "../../../base/json/json.ts";
import { CURRENT_SESSION_VERSION } from "../../../history/entries.ts";
import { SessionManager } from "../../../history/session-manager.ts";
import type { RpcEvent } from "../../../protocol/types.ts";
import type { RunResult } from "../../../session/run/result.ts";
import { Run } from "../../../session/run/run.ts";
import { appendToHistory } from "../../../session/transcript.ts";
import { RECORD_VERSION, type SessionRecord } from "../../host/record.ts";
import { CHECKPOINT_VERSION, type Checkpoint, openRequestsOf } from "../../host/session-checkpointer.ts";
import type { PostgresStore } from "../database/postgres-store.ts";
import { isRead, waitingRequests } from "../database/requests.ts";
import { summarise } from "../database/sessions.ts";
import type { Tenure } from "../node/lease.ts";

/** Keeps a run from circling among nodes that are all too old for it. */
const PASS_ON_MS = 500;
const MAX_DECLINE_MS = 100;

export function isFromLaterRelease({ record, checkpoint }: Tenure, { header }: PostgresStore): boolean {
  const versionOf = (json: string | null): number => JSON.parse(json ?? "{}").version;
  const isLater = versionOf(record) > RECORD_VERSION || versionOf(checkpoint) > CHECKPOINT_VERSION;
  return isLater || (header.version ?? 1) > CURRENT_SESSION_VERSION;
}

/** Leaves the session and its run as they are, for a node of the release that wrote them. Clients may try again. */
export async function passOn(tenure: Tenure, { journal }: PostgresStore): Promise<void> {
  const { database } = journal;
  const message =
    "A later Pinion has written this session, and the node that took it cannot open it. Update the nodes.";
  database.report(message);
  for (const { id, isStarted } of await database.persist(() => waitingRequests(database.query, tenure.id, 0)))
    if (!isStarted) journal.changeRequest(id, { outcome: { refusal: "unavailable", message } });
  await journal.seal();
  await sleep(PASS_ON_MS);
}

/** Leaves what waits to a node that can open the session. The wait varies, so that this node does not always win it. */
export async function decline({ journal }: PostgresStore): Promise<void> {
  await journal.seal();
  await sleep(Math.random() * MAX_DECLINE_MS);
}

/** For a session that no node can open: its requests are refused, and its run fails, each with the cause. */
export async function giveUp(
  tenure: Tenure,
  store: PostgresStore,
  cause: string,
  onSettled: (result: RunResult) => void,
): Promise<void> {
  const { journal } = store;
  const { database } = journal;
  const requests = await database.persist(() => waitingRequests(database.query, tenure.id, 0));
  const result = failRun(tenure, store, cause);
  for (const { id, request, runAfter } of requests) {
    // The next holder can answer it, now that the run has ended.
    if (result && isRead(request)) continue;
    const answer = result && runAfter !== null && { json: toJson(result), eventId: runAfter };
    journal.changeRequest(id, { outcome: answer ? { answer } : { refusal: "conflict", message: cause } });
  }
  if (result) onSettled(result);
  await journal.seal();
}

/** What was accepted goes into the history, so that `continue` can take it up once the cause is mended. */
function failRun(tenure: Tenure, store: PostgresStore, cause: string): RunResult | undefined {
  const checkpoint: Checkpoint | undefined = JSON.parse(tenure.checkpoint ?? "null");
  if (!checkpoint?.run) return undefined;
  const { journal } = store;
  const { contract, tally, unstored, asides, hasPartial, since } = checkpoint.run;
  const history = SessionManager.fromStore(store, tenure.cwd);
  for (const message of [...unstored, ...asides]) appendToHistory(history, message);
  const run = new Run(contract, tally);
  run.stop("failed", cause);
  const result = run.finish();

  const emit = (event: RpcEvent): void => journal.append(toJson(event));
  if (hasPartial) emit({ type: "message_withdrawn" });
  for (const { type, id } of openRequestsOf(checkpoint))
    emit({ type: type === "tool_request" ? "tool_cancel" : "extension_ui_closed", id });
  emit({ type: "agent_settled", aborted: result.status === "aborted", result });

  const record: SessionRecord = { ...JSON.parse(tenure.record), lastRun: { since, eventId: journal.lastId, result } };
  journal.owner.describe = () => ({
    record: toJson(record),
    summary: summarise(record, store.messageCount),
    checkpoint: toJson({ ...checkpoint, run: undefined, dialogs: [], toolCalls: [] }),
    isRunning: false,
  });
  return result;
}
