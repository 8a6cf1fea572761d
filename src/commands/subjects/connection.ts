import { array, integer, object, string } from "../../base/json/schema.ts";
import { MAX_RECORD_BYTES } from "../../base/limits.ts";
import { VERSION } from "../../base/version.ts";
import { Dialog, dialogResponse } from "../../protocol/dialogs.ts";
import { AnswerTaken } from "../../protocol/values.ts";
import { CAPABILITIES, PROTOCOL_VERSION } from "../../protocol/version.ts";
import { command } from "../command.ts";

export const CONNECTION_COMMANDS = {
  hello: command({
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
    run: (_, { commandNames }) => ({
      name: "pinion",
      version: VERSION,
      protocolVersion: PROTOCOL_VERSION,
      capabilities: CAPABILITIES,
      commands: commandNames,
      maxRecordBytes: MAX_RECORD_BYTES,
    }),
  }),
  get_dialogs: command({
    doc: "Lists the dialogs that wait for an answer.",
    order: "immediate",
    result: object({ dialogs: array(Dialog) }),
    run: (_, { dialogs }) => ({ dialogs: dialogs.requests.list() }),
  }),
  extension_ui_response: command({
    doc: "Answers the dialog with the same `id`: `confirmed` for a confirmation, `value` for the others, or `cancelled`. An approval also takes `scope` and `reason`.",
    order: "immediate",
    isAnswer: true,
    params: dialogResponse,
    result: AnswerTaken,
    run: (answer, { dialogs }) => ({ open: dialogs.answer(answer) }),
  }),
};
