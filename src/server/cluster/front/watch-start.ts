import { toJson } from "../../../base/json/json.ts";
import { noSuchSession, type WatchRequest } from "../../host/host.ts";
import { standingEventsOf } from "../../host/session-checkpointer.ts";
import type { Query } from "../database/database.ts";
import type { Relay } from "./relay.ts";

const MAX_LATE_STARTS = 16;

export interface WatchStart {
  startsAfter: number;
  /** What a watcher is told first, under that id: a snapshot, what extensions show, and the open requests. */
  present: string[];
}

/** Only a snapshot needs the node that holds the session. */
export async function findStart(query: Query, relay: Relay, id: string, request: WatchRequest): Promise<WatchStart> {
  const stored = request.snapshot ? undefined : await storedStart(query, id, request.after);
  if (stored) return stored;
  const { json, eventId } = await relay.ask(id, {
    kind: "snapshot",
    reason: request.snapshot ? "requested" : "expired",
  });
  const present = json.split("\n");
  if (present.length > 1) await noteLateStart(query, id, eventId);
  return { startsAfter: eventId, present };
}

/** Nothing when the events after `after` are not all kept. */
async function storedStart(query: Query, id: string, after: number | undefined): Promise<WatchStart | undefined> {
  const [row] = await query<{ lastId: number; checkpoint: string | null; isKept: boolean }>(
    `SELECT last_event AS "lastId",
       CASE WHEN $2::bigint IS NULL OR $2 = ANY (late_starts) THEN checkpoint END AS checkpoint,
       $2 = last_event OR $2 + 1 >= (
         SELECT first_id FROM pinion.events WHERE session = $1 AND last_id > $2 ORDER BY last_id LIMIT 1
       ) AS "isKept"
     FROM pinion.sessions WHERE id = $1`,
    [id, after],
  );
  if (!row) throw noSuchSession(id);
  if (after !== undefined && !row.isKept) return undefined;
  const startsAfter = after ?? row.lastId;
  const standing = row.checkpoint ? standingEventsOf(JSON.parse(row.checkpoint)).map(toJson) : [];
  if (standing.length === 0) return { startsAfter, present: [] };
  await noteLateStart(query, id, startsAfter);
  const notToCome = await query<{ json: string }>(
    `SELECT json FROM unnest($3::text[]) WITH ORDINALITY AS standing (json, position) WHERE NOT EXISTS (
       SELECT FROM pinion.events WHERE session = $1 AND last_id > $2 AND strpos(body, json) > 0
     ) ORDER BY position`,
    [id, startsAfter, standing],
  );
  return { startsAfter, present: notToCome.map(({ json }) => json) };
}

/** A watcher that comes back with such an id may have been cut off among its first events, so it gets them again. */
async function noteLateStart(query: Query, id: string, eventId: number): Promise<void> {
  await query(
    `UPDATE pinion.sessions SET late_starts = ($2::bigint || late_starts)[:${MAX_LATE_STARTS}]
     WHERE id = $1 AND $2 <> ALL (late_starts)`,
    [id, eventId],
  );
}
