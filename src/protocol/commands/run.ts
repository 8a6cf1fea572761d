import { ImageContent, JsonObject } from "../messages.ts";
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
} from "../schema.ts";
import { QueueMode, queues } from "../values.ts";
import type { CommandRows } from "./row.ts";

const input = { message: string, images: optional(array(ImageContent)) };
const contract = {
  maxTurns: optional(refine(integer, { minimum: 1, description: "The most replies that the run may ask for." })),
  maxCost: optional(
    refine(number, { exclusiveMinimum: 0, description: "US dollars. No request starts once they are spent." }),
  ),
  maxTimeMs: optional(refine(number, { exclusiveMinimum: 0, description: "How long the run may last." })),
  outputSchema: optional(
    refine(JsonObject as Schema<object>, { description: "The JSON Schema of the result's `output`." }),
  ),
};
const Accepted = named("PromptAccepted", object({ disposition: choice("started", "queued", "handled") }));
const Queued = named("MessageQueued", object({ disposition: choice("queued", "handled") }));

export const RUN_COMMANDS = {
  prompt: {
    doc: "Starts a run, and responds before its first event. During a run it needs `streamingBehavior`, and is queued.",
    order: "exclusive",
    stoppedBy: "abort",
    params: { ...input, streamingBehavior: optional(choice("steer", "followUp")), ...contract },
    result: Accepted,
  },
  continue: {
    doc: "Starts a run with no new message, as after a limit, an abort or a failure.",
    order: "exclusive",
    stoppedBy: "abort",
    params: contract,
    result: Accepted,
  },
  steer: {
    doc: "Queues a message that the model reads as soon as the current turn's tools have finished.",
    order: "write",
    params: input,
    result: Queued,
  },
  follow_up: {
    doc: "Queues a message for the moment when the run would otherwise end.",
    order: "write",
    params: input,
    result: Queued,
  },
  abort: {
    doc: "Ends every run and compaction sent before it, closes the open dialogs, and responds once the session is idle.",
    order: "immediate",
  },
  clear_queue: { doc: "Takes the waiting messages back.", order: "write", result: object(queues) },
  set_steering_mode: {
    doc: "Sets how many steering messages one turn takes.",
    order: "write",
    params: { mode: QueueMode },
  },
  set_follow_up_mode: { doc: "Sets how many follow-ups one turn takes.", order: "write", params: { mode: QueueMode } },
  set_auto_retry: {
    doc: "Sets whether a request is sent again after a passing failure.",
    order: "write",
    params: { enabled: boolean },
  },
  abort_retry: { doc: "Gives up a retry that is waiting.", order: "immediate" },
} as const satisfies CommandRows;
