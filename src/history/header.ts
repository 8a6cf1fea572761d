import { UsageError } from "../base/errors.ts";
import { uuidv7 } from "../base/ids.ts";
import { CURRENT_SESSION_VERSION, type NewSessionOptions, type SessionHeader } from "./entries.ts";

/** Leaves room for the timestamp in a file name of 255 bytes. */
const MAX_ID_LENGTH = 200;

/** An id becomes part of a file name. */
export function isValidSessionId(id: string): boolean {
  return id.length <= MAX_ID_LENGTH && /^[a-z\d](?:[\w.-]*[a-z\d])?$/i.test(id);
}

export function assertValidSessionId(id: string): void {
  if (isValidSessionId(id)) return;
  throw new UsageError(
    `${JSON.stringify(id)} cannot be a session id. Use up to ${MAX_ID_LENGTH} letters, digits, "-", "_" and ".", ` +
      "with a letter or digit at each end.",
  );
}

export function createHeader(cwd: string, { id = uuidv7(), parentSession }: NewSessionOptions = {}): SessionHeader {
  assertValidSessionId(id);
  const timestamp = new Date().toISOString();
  const lineage = parentSession ? { parentSession } : {};
  return { type: "session", version: CURRENT_SESSION_VERSION, id, timestamp, cwd, ...lineage };
}

export function assertReadableVersion({ version = 1 }: SessionHeader, source: string): void {
  if (version <= CURRENT_SESSION_VERSION) return;
  throw new UsageError(
    `${source} has session format version ${version}, and this Pinion reads up to version ${CURRENT_SESSION_VERSION}. ` +
      "Update Pinion to open it.",
  );
}
