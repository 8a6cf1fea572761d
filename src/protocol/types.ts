import type { TypeOf } from "../base/json/schema.ts";
import type { ClientTool } from "./client-tools.ts";
import type { RpcClientEvent } from "./events.ts";
import type { SessionState, SlashCommand } from "./values.ts";
import type { JsonAgentSessionEvent } from "./wire-event.ts";

export type { RpcDialog, RpcExtensionUIRequest, RpcExtensionUIResponse } from "./dialogs.ts";
export type { RpcSnapshot, RpcToolRequest } from "./events.ts";
export type { JsonAgentSessionEvent };

/** Every record from the agent that is not a response. */
export type RpcEvent = JsonAgentSessionEvent | RpcClientEvent;

export type RpcSessionState = TypeOf<typeof SessionState>;
export type RpcSlashCommand = TypeOf<typeof SlashCommand>;
export type RpcToolDeclaration = TypeOf<typeof ClientTool>;
