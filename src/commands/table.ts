import type { CommandRow } from "./command.ts";
import { AUTH_COMMANDS } from "./subjects/auth.ts";
import { CHANGE_COMMANDS } from "./subjects/changes.ts";
import { CONNECTION_COMMANDS } from "./subjects/connection.ts";
import { CONVERSATION_COMMANDS } from "./subjects/conversation.ts";
import { MODEL_COMMANDS } from "./subjects/model.ts";
import { RUN_COMMANDS } from "./subjects/run.ts";
import { SESSION_COMMANDS } from "./subjects/sessions.ts";
import { TOOL_COMMANDS } from "./subjects/tools.ts";

/** Validation, types, ordering, the JSON Schema, the reference page and the clients all come from here. */
export const COMMANDS = {
  ...RUN_COMMANDS,
  ...CHANGE_COMMANDS,
  ...CONVERSATION_COMMANDS,
  ...SESSION_COMMANDS,
  ...MODEL_COMMANDS,
  ...AUTH_COMMANDS,
  ...TOOL_COMMANDS,
  ...CONNECTION_COMMANDS,
};

export const COMMAND_NAMES = Object.keys(COMMANDS);

/** For a transport on which some commands mean something else. */
export type Handlers = { [Name in keyof typeof COMMANDS]?: (typeof COMMANDS)[Name]["run"] };

export function findCommand(type: string): CommandRow | undefined {
  return Object.hasOwn(COMMANDS, type) ? COMMANDS[type as keyof typeof COMMANDS] : undefined;
}
