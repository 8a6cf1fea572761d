import { dirname } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { resolvePath } from "../../config/paths.ts";
import { canonicalPath } from "../../config/trust-lookup.ts";
import type { SessionInfo } from "../../history/entries.ts";
import type { SESSION_COMMANDS } from "../../protocol/commands/sessions.ts";
import type { RpcResult } from "../../protocol/types.ts";
import type { Handlers } from "../handler.ts";

export const sessionHandlers: Handlers<keyof typeof SESSION_COMMANDS> = {
  new_session: (options, { runtime }) => runtime.newSession(options),
  switch_session: ({ sessionPath }, { runtime, session }) => {
    // A file that the sandbox wrote could name any folder as its workspace.
    const folder = session.sessionManager.getSessionDir();
    const isOwn = (): boolean =>
      folder !== "" && dirname(canonicalPath(resolvePath(sessionPath, runtime.cwd))) === canonicalPath(folder);
    if (session.isSandboxed && !isOwn())
      throw new UsageError(`${sessionPath} is outside the sandbox's session folder. Choose one from list_sessions.`);
    return runtime.switchSession(sessionPath);
  },
  async fork({ entryId }, { runtime }) {
    const { selectedText = "", cancelled } = await runtime.fork(entryId);
    return { text: selectedText, cancelled };
  },
  async clone(_, { runtime, session }) {
    const leafId = session.sessionManager.getLeafId();
    const { cancelled } = await (leafId === null ? runtime.newSession() : runtime.fork(leafId, { position: "at" }));
    return { cancelled };
  },
  get_fork_messages: (_, { session }) => ({ messages: session.getUserMessagesForForking() }),
  set_session_name({ name }, { session }) {
    if (name.trim() === "") throw new UsageError("Invalid set_session_name: name must not be blank.");
    session.setSessionName(name.trim());
  },
  list_sessions: async (options, { runtime }) => ({ sessions: (await runtime.listSessions(options)).map(summaryOf) }),
};

export function summaryOf({
  allMessagesText: _text,
  ...info
}: SessionInfo): RpcResult<"list_sessions">["sessions"][number] {
  return { ...info, created: info.created.toJSON(), modified: info.modified.toJSON() };
}
