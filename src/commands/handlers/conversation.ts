import { PinionError, UsageError } from "../../base/errors.ts";
import type { CONVERSATION_COMMANDS } from "../../protocol/commands/conversation.ts";
import type { RpcSessionState } from "../../protocol/types.ts";
import type { AgentSession } from "../../runtime/agent-session.ts";
import type { Handlers } from "../handler.ts";
import { publicModel } from "./model.ts";

export function stateOf(session: AgentSession): RpcSessionState {
  return {
    model: session.model && publicModel(session.model),
    thinkingLevel: session.thinkingLevel,
    isStreaming: session.isStreaming,
    isCompacting: session.isCompacting,
    steeringMode: session.steeringMode,
    followUpMode: session.followUpMode,
    sessionFile: session.sessionFile,
    sessionId: session.sessionId,
    sessionName: session.sessionName,
    autoCompactionEnabled: session.autoCompactionEnabled,
    messageCount: session.messages.length,
    pendingMessageCount: session.pendingMessageCount,
  };
}

export const conversationHandlers: Handlers<keyof typeof CONVERSATION_COMMANDS> = {
  get_state: (_, { session }) => stateOf(session),
  get_messages: (_, { session }) => ({ messages: session.messages }),
  get_last_assistant_text: (_, { session }) => ({ text: session.getLastAssistantText() ?? null }),
  get_session_stats: (_, { session }) => session.getSessionStats(),
  get_entries({ since }, { session: { sessionManager } }) {
    const entries = sessionManager.getEntries();
    const seen = since === undefined ? 0 : entries.findLastIndex(({ id }) => id === since) + 1;
    if (since !== undefined && seen === 0) {
      throw new UsageError(`Entry not found: ${since}. Leave out "since" to get all of this session's entries.`);
    }
    return { entries: entries.slice(seen), leafId: sessionManager.getLeafId() };
  },
  get_tree: (_, { session: { sessionManager } }) => ({
    tree: sessionManager.getTree(),
    leafId: sessionManager.getLeafId(),
  }),
  navigate_tree: ({ targetId, ...options }, { session, signal }) =>
    signal?.aborted ? { cancelled: true, aborted: true } : session.navigateTree(targetId, options),
  compact({ customInstructions }, { session, signal }) {
    if (signal?.aborted) throw new PinionError("The compaction was aborted.");
    return session.compact(customInstructions);
  },
  set_auto_compaction: ({ enabled }, { session }) => session.setAutoCompactionEnabled(enabled),
  export_html: async ({ outputPath }, { session }) => ({ path: await session.exportToHtml(outputPath) }),
  get_commands: (_, { session }) => ({ commands: session.getCommands() }),
};
