import type { ClientTool } from "./commands/tools.ts";
import type { RpcClientEvent } from "./events.ts";
import type { ObjectOf, TypeOf } from "./schema.ts";
import type { COMMANDS } from "./table.ts";
import type { SessionState, SlashCommand } from "./values.ts";
import type { JsonAgentSessionEvent } from "./wire-event.ts";

export type { RpcDialog, RpcExtensionUIRequest, RpcExtensionUIResponse } from "./dialogs.ts";
export type { RpcSnapshot, RpcToolRequest } from "./events.ts";
export type { JsonAgentSessionEvent };

/** Every record from the agent that is not a response. */
export type RpcEvent = JsonAgentSessionEvent | RpcClientEvent;

type Table = typeof COMMANDS;

/** The `type` of any record that a client may send, answers included. */
export type RpcInputType = keyof Table;
export type RpcCommandType = { [T in RpcInputType]: Table[T] extends { isAnswer: true } ? never : T }[RpcInputType];

export type RpcParams<T extends RpcInputType> = Table[T] extends { params: infer Fields } ? ObjectOf<Fields> : unknown;
export type RpcResult<T extends RpcInputType> = Table[T] extends { result: infer Result } ? TypeOf<Result> : undefined;

export type RpcInput<T extends RpcInputType = RpcInputType> = { [K in T]: { id?: string; type: K } & RpcParams<K> }[T];
export type RpcCommand = RpcInput<RpcCommandType>;

type Success<T extends RpcInputType> = {
  id?: string;
  type: "response";
  command: T;
  success: true;
} & (Table[T] extends { result: unknown } ? { data: RpcResult<T> } : unknown);

export type RpcResponse =
  | { [T in RpcInputType]: Success<T> }[RpcInputType]
  | { id?: string; type: "response"; command: string; success: false; error: string };

export type RpcSessionState = TypeOf<typeof SessionState>;
export type RpcSlashCommand = TypeOf<typeof SlashCommand>;
export type RpcToolDeclaration = TypeOf<typeof ClientTool>;
