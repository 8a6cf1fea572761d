import type { RpcInputType, RpcParams, RpcResult } from "../protocol/types.ts";
import type { AgentSession } from "../runtime/agent-session.ts";
import type { AgentSessionRuntime } from "../runtime/session-runtime.ts";
import type { ClientTools } from "./client-tools.ts";
import type { DialogBroker } from "./dialogs.ts";

/** What a handler works with. */
export interface Call<Result = unknown> {
  id: string | undefined;
  runtime: AgentSessionRuntime;
  /** The session as it was when the command's turn came. */
  session: AgentSession;
  dialogs: DialogBroker;
  clientTools: ClientTools;
  /** Aborts when the row's `stoppedBy` command comes, which may be before the handler starts. */
  signal: AbortSignal | undefined;
  /** Responds now and lets the next command begin, while the handler goes on. */
  accept(result: Result): void;
  /** For an immediate command: does `work` after the commands before it, and ahead of those after it. */
  inTurn(work: () => Promise<void>): Promise<void>;
}

/** A command that starts a run responds through `accept`, and a command with no result need return nothing. */
type Returned<T extends RpcInputType> = T extends "prompt" | "continue"
  ? unknown
  : RpcResult<T> extends undefined
    ? unknown
    : RpcResult<T>;

export type Handlers<T extends RpcInputType = RpcInputType> = {
  [K in T]: (params: RpcParams<K>, call: Call<RpcResult<K>>) => Returned<K> | Promise<Returned<K>>;
};
