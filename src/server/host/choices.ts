// Keeps what commands have set in a session's record, and sets it again when the session is next opened.
import type { Dispatcher } from "../../commands/dispatcher.ts";
import type { RpcResponse } from "../../commands/types.ts";
import type { SessionManager } from "../../history/session-manager.ts";
import type { RpcToolDeclaration } from "../../protocol/types.ts";
import type { AgentSession } from "../../sdk/agent-session.ts";
import type { Choices, SessionRecord } from "./record.ts";

const SWITCHES = new Set(["set_steering_mode", "set_follow_up_mode", "set_auto_retry", "set_auto_compaction"]);

/** Takes note of a command that succeeded. Returns whether the record changed. */
export function noteChoice(record: SessionRecord, command: Record<string, unknown>, session: AgentSession): boolean {
  const type = String(command.type);
  if (SWITCHES.has(type)) {
    record.switches = { ...record.switches, [type]: { mode: command.mode, enabled: command.enabled } };
  } else if (type === "set_active_tools") {
    record.activeTools = session.getActiveToolNames();
  } else if (type === "register_tools") {
    record.clientTools = command.tools as RpcToolDeclaration[];
    record.activeTools &&= session.getActiveToolNames();
  } else if (type === "navigate_tree") {
    const newestId = session.sessionManager.getEntries().at(-1)?.id;
    record.position = newestId ? { leafId: session.sessionManager.getLeafId(), newestId } : undefined;
  } else return type === "set_session_name";
  return true;
}

export function choicesOf({ switches, clientTools, activeTools }: Choices): Choices {
  return { switches, clientTools, activeTools };
}

/** Call it before a session is built on the history. */
export function restorePosition(history: SessionManager, { position }: SessionRecord): void {
  if (!position || position.newestId !== history.getLeafId()) return;
  if (position.leafId === null) history.resetLeaf();
  else history.branch(position.leafId);
}

/** The choices go through the queue, so that they come after the extensions' start and before any client's command. */
export function restoreChoices(
  { switches = {}, clientTools, activeTools }: Choices,
  dispatcher: Dispatcher,
  session: AgentSession,
  onFailure: (message: string) => void,
): void {
  const check = (response: RpcResponse): void => {
    if (!response.success) onFailure(`Its earlier ${response.command} no longer works: ${response.error}`);
  };
  for (const [type, params] of Object.entries(switches)) dispatcher.dispatch({ ...params, type }, check);
  if (!clientTools && !activeTools) return;
  dispatcher.dispatch({ type: "register_tools", tools: clientTools ?? [] }, (response) => {
    check(response);
    // The command would refuse the whole list if one tool had gone, and so leave every tool on.
    if (activeTools) session.setActiveToolsByName(activeTools);
  });
}
