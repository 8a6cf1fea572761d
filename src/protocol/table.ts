import { AUTH_COMMANDS } from "./commands/auth.ts";
import { CONNECTION_COMMANDS } from "./commands/connection.ts";
import { CONVERSATION_COMMANDS } from "./commands/conversation.ts";
import { MODEL_COMMANDS } from "./commands/model.ts";
import type { CommandRow } from "./commands/row.ts";
import { RUN_COMMANDS } from "./commands/run.ts";
import { SESSION_COMMANDS } from "./commands/sessions.ts";
import { TOOL_COMMANDS } from "./commands/tools.ts";

/** Rises only when a client written for the earlier number would break. New commands, events and fields do not count. */
export const PROTOCOL_VERSION = 1;
export const CAPABILITIES = ["run_result", "run_limits", "output_schema", "client_tools", "dialogs"];

/** Validation, types, ordering, the JSON Schema and the reference page all come from here. */
export const COMMANDS = {
  ...RUN_COMMANDS,
  ...CONVERSATION_COMMANDS,
  ...SESSION_COMMANDS,
  ...MODEL_COMMANDS,
  ...AUTH_COMMANDS,
  ...TOOL_COMMANDS,
  ...CONNECTION_COMMANDS,
};

export function findCommand(type: string): CommandRow | undefined {
  return Object.hasOwn(COMMANDS, type) ? COMMANDS[type as keyof typeof COMMANDS] : undefined;
}
