import { type Fields, isRecord } from "../base/json/json.ts";
import { CURRENT_SESSION_VERSION, type FileEntry } from "./entries.ts";

/** Brings a header and its entries to the current version, in place. */
export function migrateSessionEntries(entries: FileEntry[]): void {
  const records = entries as unknown as Fields[];
  const header = records.find((record) => record.type === "session");
  const version = Number(header?.version ?? 1);
  if (!header || version >= CURRENT_SESSION_VERSION) return;
  if (version < 2) linkInOrder(records);
  for (const { message } of records) {
    if (isRecord(message) && message.role === "hookMessage") message.role = "custom";
  }
  header.version = CURRENT_SESSION_VERSION;
}

/** Version 1 is a list. Ids come from positions, so that every reader of one file gives them alike. */
function linkInOrder(records: Fields[]): void {
  const idAt = (index: number): string => index.toString(16).padStart(8, "0");
  let parentId: string | null = null;
  for (const [index, record] of records.entries()) {
    if (typeof record.type !== "string" || record.type === "session") continue;
    Object.assign(record, { id: idAt(index), parentId });
    parentId = idAt(index);
    if (record.type === "compaction" && typeof record.firstKeptEntryIndex === "number") {
      record.firstKeptEntryId = idAt(record.firstKeptEntryIndex);
      delete record.firstKeptEntryIndex;
    }
  }
}
