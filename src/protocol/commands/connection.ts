import { Dialog } from "../dialogs.ts";
import { array, boolean, integer, object, optional, string } from "../schema.ts";
import type { CommandRows } from "./row.ts";
import { AnswerTaken } from "./tools.ts";

export const CONNECTION_COMMANDS = {
  hello: {
    doc: "Tells the protocol's version and what this agent can do. No other command needs it first.",
    order: "immediate",
    result: object({
      name: string,
      version: string,
      protocolVersion: integer,
      capabilities: array(string),
      commands: array(string),
      maxRecordBytes: integer,
    }),
  },
  get_dialogs: {
    doc: "Lists the dialogs that wait for an answer.",
    order: "immediate",
    result: object({ dialogs: array(Dialog) }),
  },
  extension_ui_response: {
    doc: "Answers the dialog with the same `id`: `confirmed` for a confirmation, `value` for the others, or `cancelled`.",
    order: "immediate",
    isAnswer: true,
    params: { id: string, value: optional(string), confirmed: optional(boolean), cancelled: optional(boolean) },
    result: AnswerTaken,
  },
} as const satisfies CommandRows;
