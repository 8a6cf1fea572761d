import { MAX_RECORD_BYTES } from "../../base/limits.ts";
import { VERSION } from "../../base/version.ts";
import type { CONNECTION_COMMANDS } from "../../protocol/commands/connection.ts";
import { CAPABILITIES, COMMANDS, PROTOCOL_VERSION } from "../../protocol/table.ts";
import type { Handlers } from "../handler.ts";

export const connectionHandlers: Handlers<keyof typeof CONNECTION_COMMANDS> = {
  hello: () => ({
    name: "pinion",
    version: VERSION,
    protocolVersion: PROTOCOL_VERSION,
    capabilities: CAPABILITIES,
    commands: Object.keys(COMMANDS),
    maxRecordBytes: MAX_RECORD_BYTES,
  }),
  get_dialogs: (_, { dialogs }) => ({ dialogs: dialogs.list() }),
  extension_ui_response: (answer, { dialogs }) => ({ open: dialogs.answer(answer) }),
};
