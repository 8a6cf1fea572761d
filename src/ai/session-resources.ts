import { Listeners } from "../base/async/listeners.ts";

/** Frees what a provider keeps for one session, such as an open socket. With no id, for all sessions. */
export type SessionResourceCleanup = (sessionId?: string) => void;

const cleanups = new Listeners<[sessionId: string | undefined]>();

/** `cleanup` runs whenever a session is disposed, until the returned function is called. */
export function registerSessionResourceCleanup(cleanup: SessionResourceCleanup): () => void {
  return cleanups.add(cleanup);
}

export function cleanupSessionResources(sessionId?: string): void {
  cleanups.notify(sessionId);
}
