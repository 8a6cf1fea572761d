import type { Command, ParamsOf } from "./command.ts";
import type { COMMANDS } from "./table.ts";

type Table = typeof COMMANDS;

type TypesOf<T extends RpcInputType> =
  Table[T] extends Command<infer F, infer Result, infer IsAnswer, infer _StartsRun>
    ? { params: ParamsOf<F>; result: Result; isAnswer: IsAnswer }
    : never;

/** The `type` of any record that a client may send, answers included. */
export type RpcInputType = keyof Table;
export type RpcCommandType = { [T in RpcInputType]: TypesOf<T>["isAnswer"] extends true ? never : T }[RpcInputType];

export type RpcParams<T extends RpcInputType> = TypesOf<T>["params"];
export type RpcResult<T extends RpcInputType> = TypesOf<T>["result"];

export type RpcInput<T extends RpcInputType = RpcInputType> = { [K in T]: { id?: string; type: K } & RpcParams<K> }[T];
export type RpcCommand = RpcInput<RpcCommandType>;

type Success<T extends RpcInputType> = {
  id?: string;
  type: "response";
  command: T;
  success: true;
} & (RpcResult<T> extends undefined ? unknown : { data: RpcResult<T> });

export type RpcResponse =
  | { [T in RpcInputType]: Success<T> }[RpcInputType]
  | { id?: string; type: "response"; command: string; success: false; error: string };
