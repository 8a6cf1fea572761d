import {
  array,
  boolean,
  choice,
  integer,
  named,
  number,
  object,
  optional,
  refine,
  type Schema,
  string,
  type TypeOf,
  union,
} from "../../base/json/schema.ts";
import { ImageContent, JsonObject } from "../../protocol/messages.ts";
import { QueueMode, queues } from "../../protocol/values.ts";
import type { PromptOptions } from "../../session/input/options.ts";
import { type Call, command } from "../command.ts";

const input = { message: string, images: optional(array(ImageContent)) };
const oneOrMore = union(string, array(string));
const limits = {
  maxTurns: optional(refine(integer, { minimum: 1, description: "The most replies that the run may ask for." })),
  maxCost: optional(
    refine(number, { exclusiveMinimum: 0, description: "US dollars. No request starts once they are spent." }),
  ),
  maxTimeMs: optional(refine(number, { exclusiveMinimum: 0, description: "How long the run may last." })),
  outputSchema: optional(
    refine(JsonObject as Schema<object>, { description: "The JSON Schema of the result's `output`." }),
  ),
  verify: optional(refine(oneOrMore, { description: "Commands that must succeed when the model stops." })),
  verifyRounds: optional(
    refine(integer, { minimum: 0, description: "How often the model may go on after one has failed. Default 3." }),
  ),
  protect: optional(
    refine(oneOrMore, { description: "Globs of files that are put back before each verification, and at the end." }),
  ),
  attempts: optional(
    refine(integer, { minimum: 1, description: "How often the run may be tried afresh. It needs `verify`." }),
  ),
  attemptModels: optional(refine(array(string), { description: "The name of each attempt's model, in turn." })),
  revertOnFailure: optional(refine(boolean, { description: "Undoes the run's changes if it does not complete." })),
  budget: optional(
    refine(number, { exclusiveMinimum: 0, description: "US dollars for the whole session, from this run on." }),
  ),
};
const traceparent = optional(refine(string, { description: "The W3C parent of the run's span, with `--otel`." }));
const messageId = optional(refine(string, { description: "Your own id for the message, which is stored with it." }));
/** The options of any run, which a job of a batch takes too. */
export const runParams = { ...limits, traceparent };
const Accepted = named("PromptAccepted", object({ disposition: choice("started", "queued", "handled") }));
const Queued = named("MessageQueued", object({ disposition: choice("queued", "handled") }));

export const RUN_COMMANDS = {
  prompt: command({
    doc: "Starts a run, and responds before its first event. During a run it needs `streamingBehavior`, and is queued.",
    order: "exclusive",
    stoppedBy: "abort",
    params: { ...input, streamingBehavior: optional(choice("steer", "followUp")), ...limits, traceparent, messageId },
    startsRun: true,
    result: Accepted,
    async run({ message, ...options }, call) {
      await call.session.prompt(message, { ...options, ...(await runOptions(call)) });
    },
  }),
  continue: command({
    doc: "Starts a run with no new message, as after a limit, an abort or a failure.",
    order: "exclusive",
    stoppedBy: "abort",
    params: runParams,
    startsRun: true,
    result: Accepted,
    async run(options, call) {
      await call.session.continue({ ...options, ...(await runOptions(call)) });
    },
  }),
  steer: command({
    doc: "Queues a message that the model reads as soon as the current turn's tools have finished.",
    order: "write",
    params: input,
    result: Queued,
    run: async ({ message, images }, { session }) => ({
      disposition: await session.steer(message, images, { source: "rpc" }),
    }),
  }),
  follow_up: command({
    doc: "Queues a message for the moment when the run would otherwise end.",
    order: "write",
    params: input,
    result: Queued,
    run: async ({ message, images }, { session }) => ({
      disposition: await session.followUp(message, images, { source: "rpc" }),
    }),
  }),
  abort: command({
    doc: "Ends every run and compaction sent before it, closes the open dialogs, and responds once the session is idle.",
    order: "immediate",
    async run(_, { runtime, dialogs, inTurn }) {
      dialogs.requests.abortAll();
      await Promise.all([runtime.session.abort(), inTurn(() => runtime.session.abort())]);
    },
  }),
  clear_queue: command({
    doc: "Takes the waiting messages back.",
    order: "write",
    result: object(queues),
    run: (_, { session }) => session.clearQueue(),
  }),
  set_steering_mode: command({
    doc: "Sets how many steering messages one turn takes.",
    order: "write",
    params: { mode: QueueMode },
    run: ({ mode }, { session }) => session.setSteeringMode(mode),
  }),
  set_follow_up_mode: command({
    doc: "Sets how many follow-ups one turn takes.",
    order: "write",
    params: { mode: QueueMode },
    run: ({ mode }, { session }) => session.setFollowUpMode(mode),
  }),
  set_auto_retry: command({
    doc: "Sets whether a request is sent again after a passing failure.",
    order: "write",
    params: { enabled: boolean },
    run: ({ enabled }, { session }) => session.setAutoRetryEnabled(enabled),
  }),
  abort_retry: command({
    doc: "Gives up a retry that is waiting.",
    order: "immediate",
    run: (_, { session }) => session.abortRetry(),
  }),
};

/** A run that was aborted while it waited still starts, so that it ends as every run does: with `agent_settled`. */
export async function runOptions({ accept, session, signal }: Call<TypeOf<typeof Accepted>>): Promise<PromptOptions> {
  // The same abort is ending the run before this one, which must settle first.
  if (signal?.aborted) await session.abort();
  return { signal, source: "rpc", preflightResult: (disposition) => accept({ disposition }) };
}
