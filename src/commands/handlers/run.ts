import type { RUN_COMMANDS } from "../../protocol/commands/run.ts";
import type { RpcResult } from "../../protocol/types.ts";
import type { Call, Handlers } from "../handler.ts";

type Accepted = RpcResult<"prompt">;

/** A run that was aborted while it waited still starts, so that it ends as every run does: with `agent_settled`. */
function acceptRun({ accept, session, signal }: Call<Accepted>): (disposition: Accepted["disposition"]) => void {
  return (disposition) => {
    accept({ disposition });
    if (signal?.aborted) void session.abort();
  };
}

export const runHandlers: Handlers<keyof typeof RUN_COMMANDS> = {
  async prompt({ message, ...options }, call) {
    // A run that was told to stop must have settled, or this prompt would be refused as coming in mid-run.
    if (call.signal?.aborted) await call.session.abort();
    await call.session.prompt(message, { ...options, preflightResult: acceptRun(call) });
  },
  async continue(options, call) {
    if (call.signal?.aborted) await call.session.abort();
    await call.session.continue({ ...options, preflightResult: acceptRun(call) });
  },
  steer: async ({ message, images }, { session }) => ({ disposition: await session.steer(message, images) }),
  follow_up: async ({ message, images }, { session }) => ({ disposition: await session.followUp(message, images) }),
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
