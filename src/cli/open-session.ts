import { UsageError } from "../base/errors.ts";
import { findSession, SessionManager } from "../history/session-manager.ts";
import type { Flags } from "./flags.ts";

/** The history that the session flags ask for. `sessionDir` is absent where each folder has its own. */
export function openSession(flags: Flags, cwd: string, sessionDir: string | undefined): SessionManager {
  const id = flags["session-id"];
  const earlier = findEarlier(flags, cwd, sessionDir);
  if (flags["no-session"]) {
    const header = earlier?.getHeader();
    return SessionManager.inMemory(
      earlier?.getCwd() ?? cwd,
      { id },
      earlier && header ? [header, ...earlier.getEntries()] : [],
    );
  }
  if (flags.fork === undefined) return earlier ?? SessionManager.create(cwd, sessionDir, { id });
  if (earlier)
    throw new UsageError(`A session with the id "${id}" exists already. Give the fork another --session-id.`);
  return SessionManager.forkFrom(findSession(flags.fork, cwd, sessionDir).path, cwd, sessionDir, { id });
}

function findEarlier(flags: Flags, cwd: string, sessionDir: string | undefined): SessionManager | undefined {
  if (flags.continue) return SessionManager.continueRecent(cwd, sessionDir);
  if (flags.session !== undefined) {
    const found = findSession(flags.session, cwd, sessionDir);
    const isPath = /[/\\]|\.jsonl$/i.test(flags.session);
    if (found.local || isPath) return SessionManager.open(found.path, sessionDir);
    throw new UsageError(
      `That session belongs to ${found.cwd}. Use --fork to go on with it here, or --session ${found.path} to go on there.`,
    );
  }
  const id = flags["session-id"];
  const path = id && SessionManager.findById(cwd, id, sessionDir);
  return path ? SessionManager.open(path, sessionDir, cwd) : undefined;
}
