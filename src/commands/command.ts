import type { Fields, ObjectOf, Schema } from "../base/json/schema.ts";
import type { Ordering } from "../protocol/order.ts";
import type { AgentSession } from "../sdk/agent-session.ts";
import type { AgentSessionRuntime } from "../sdk/session-runtime.ts";
import type { ClientTools } from "./client-tools.ts";
import type { DialogBroker } from "./dialogs.ts";

/** What the schema, the reference page and the clients learn of a command. */
export interface CommandRow extends Ordering {
  doc: string;
  params?: Fields;
  /** The response's `data`. */
  result?: Schema;
  /** It answers the agent's request with the same `id`. On a stream, only its failure gets a response. */
  isAnswer?: boolean;
  /** It responds through `accept`, and its handler goes on until the run ends. */
  startsRun?: boolean;
}

/** What a handler works with. */
export interface Call<Result = unknown> {
  id: string | undefined;
  runtime: AgentSessionRuntime;
  /** The session as it was when the command's turn came. */
  session: AgentSession;
  dialogs: DialogBroker;
  clientTools: ClientTools;
  commandNames: string[];
  /** Aborts when the `stoppedBy` command comes, which may be before the handler starts. */
  signal: AbortSignal | undefined;
  /** Responds now and lets the next command begin, while the handler goes on. */
  accept(result: Result): void;
  /** For an immediate command: does `work` after the commands before it, and ahead of those after it. */
  inTurn(work: () => Promise<void>): Promise<void>;
}

export type ParamsOf<F> = F extends Fields ? ObjectOf<F> : unknown;
type Returned<Result> = [Result] extends [undefined] ? unknown : Result | Promise<Result>;

/** A row with its handler, whose types follow from the row's schemas. */
export interface Command<F extends Fields | undefined, Result, IsAnswer extends boolean, StartsRun extends boolean>
  extends CommandRow {
  params?: F;
  result?: Schema<Result>;
  isAnswer?: IsAnswer;
  startsRun?: StartsRun;
  run(
    params: NoInfer<ParamsOf<F>>,
    call: Call<NoInfer<Result>>,
  ): NoInfer<StartsRun extends true ? Promise<void> : Returned<Result>>;
}

/** Changes nothing: it is the call that lets the compiler infer the handler's types. */
export function command<
  F extends Fields | undefined = undefined,
  Result = undefined,
  IsAnswer extends boolean = false,
  StartsRun extends boolean = false,
>(definition: Command<F, Result, IsAnswer, StartsRun>): Command<F, Result, IsAnswer, StartsRun> {
  return definition;
}
