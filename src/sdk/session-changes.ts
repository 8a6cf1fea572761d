// The ways to replace a session. Each checks what it can at once, and opens the new history only when its turn comes.
import { existsSync } from "node:fs";
import { contentText } from "../ai/types/messages.ts";
import { UsageError } from "../base/errors.ts";
import type { NewSessionRequest, SessionBeforeForkEvent, SessionBeforeSwitchEvent } from "../extensions/types.ts";
import { SessionManager } from "../history/session-manager.ts";

export interface SessionChange {
  /** What extensions are asked first. */
  question: SessionBeforeSwitchEvent | SessionBeforeForkEvent;
  open(old: SessionManager): SessionManager | Promise<SessionManager>;
}

export function toNewSession({ parentSession, setup }: NewSessionRequest): SessionChange {
  return {
    question: { type: "session_before_switch", reason: "new" },
    async open(old) {
      const history = old.branchOff(null, { parentSession });
      await setup?.(history);
      return history;
    },
  };
}

export function toSessionFile(
  held: ReadonlySet<string | undefined>,
  path: string,
  cwdOverride?: string,
): SessionChange {
  // A session has no file until its first message.
  if (!held.has(path)) assertExists(path);
  return { question: resuming(path), open: (old) => SessionManager.open(path, old.getCustomSessionDir(), cwdOverride) };
}

export function toFork(
  current: SessionManager,
  entryId: string,
  position: "before" | "at",
): SessionChange & { selectedText?: string } {
  const entry = current.getEntry(entryId);
  if (!entry) throw new UsageError(`This session has no entry "${entryId}".`);
  const parentSession = current.getSessionFile();
  const change: SessionChange = {
    question: { type: "session_before_fork", entryId, position },
    open: (old) => old.branchOff(position === "at" ? entryId : entry.parentId, { parentSession }),
  };
  if (position === "at") return change;
  if (entry.type !== "message" || entry.message.role !== "user")
    throw new UsageError(`Entry "${entryId}" is not a user's message.`);
  return { ...change, selectedText: contentText(entry.message.content) };
}

export function toCopyOf(path: string, cwdOverride?: string): SessionChange {
  assertExists(path);
  return {
    question: resuming(path),
    open(old) {
      const source = SessionManager.open(path, undefined, cwdOverride);
      const cwd = source.getCwd();
      if (!old.isPersisted())
        return SessionManager.inMemory(cwd, undefined, [source.getHeader(), ...source.getEntries()]);
      // A host that keeps sessions elsewhere would never find a copy on disk.
      if (!old.getSessionFile()) return old.copyOf(source);
      const dir = old.getCustomSessionDir();
      const id = SessionManager.findById(cwd, source.getSessionId(), dir) ? undefined : source.getSessionId();
      return SessionManager.forkFrom(path, cwd, dir, { id });
    },
  };
}

function resuming(targetSessionFile: string): SessionBeforeSwitchEvent {
  return { type: "session_before_switch", reason: "resume", targetSessionFile };
}

function assertExists(path: string): void {
  if (!existsSync(path)) throw new UsageError(`There is no session file ${path}.`);
}
