import type { RUN_COMMANDS } from "../../protocol/commands/run.ts";
import type { RpcResult } from "../../protocol/types.ts";
import type { PromptOptions } from "../../session/prompt-options.ts";
import type { Call, Handlers } from "../handler.ts";

type Accepted = RpcResult<"prompt">;

/** A run that was aborted while it waited still starts, so that it ends as every run does: with `agent_settled`. */
export async function runOptions({ accept, session, signal }: Call<Accepted>): Promise<PromptOptions> {
  // The same abort is ending the run before this one, which must settle first.
  if (signal?.aborted) await session.abort();
  return { signal, source: "rpc", preflightResult: (disposition) => accept({ disposition }) };
}

export const runHandlers: Handlers<keyof typeof RUN_COMMANDS> = {
  async prompt({ message, ...options }, call) {
    await call.session.prompt(message, { ...options, ...(await runOptions(call)) });
  },
  async continue(options, call) {
    await call.session.continue({ ...options, ...(await runOptions(call)) });
  },
  steer: async ({ message, images }, { session }) => ({
    disposition: await session.steer(message, images, { source: "rpc" }),
  }),
  follow_up: async ({ message, images }, { session }) => ({
    disposition: await session.followUp(message, images, { source: "rpc" }),
  }),
  async abort(_, { runtime, dialogs, inTurn }) {
    dialogs.closeAll();
    await Promise.all([runtime.session.abort(), inTurn(() => runtime.session.abort())]);
  },
  clear_queue: (_, { session }) => session.clearQueue(),
  set_steering_mode: ({ mode }, { session }) => session.setSteeringMode(mode),
  set_follow_up_mode: ({ mode }, { session }) => session.setFollowUpMode(mode),
  set_auto_retry: ({ enabled }, { session }) => session.setAutoRetryEnabled(enabled),
  abort_retry: (_, { session }) => session.abortRetry(),
};
