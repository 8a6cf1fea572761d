import { failedReply } from "../ai/stream/defer-stream.ts";
import { type AssistantMessageEvent, batchesOf } from "../ai/stream/event-stream.ts";
import type { AssistantMessage } from "../ai/types/messages.ts";
import { unlessAborted } from "../base/async/abort.ts";
import { monotonicMs } from "../base/async/clock.ts";
import type { AgentEventSink } from "./events.ts";
import type { Harness } from "./harness.ts";
import type { AgentLoopConfig, PrepareRequestContext, StreamFn } from "./hooks.ts";
import { correctToolNames } from "./tool-names.ts";

/** How long a stream may take to end after an abort. */
const ABORT_GRACE_MS = 1000;

/** What stays the same for one run of the loop. */
export interface Loop {
  config: AgentLoopConfig;
  harness: Harness;
  streamFn: StreamFn;
  emit: AgentEventSink;
  signal: AbortSignal | undefined;
}

/** Asks the model for one reply and relays its stream, up to `message_end`. Any failure comes back as a reply. */
export async function requestReply(
  { context, model, thinkingLevel }: PrepareRequestContext,
  { config, emit, signal, streamFn, harness }: Loop,
): Promise<AssistantMessage> {
  const startedAt = monotonicMs();
  let partial: AssistantMessage | undefined;
  let finished = false;

  const relay = (event: AssistantMessageEvent): Promise<void> | void => {
    if (finished || event.type === "done" || event.type === "error") return;
    const opened = partial !== undefined;
    partial = event.partial;
    if (opened) return emit({ type: "message_update", message: partial, assistantMessageEvent: event });
    // The shared partial may be ahead, and a reader that adds the deltas to it would see that text twice.
    const started = emit({ type: "message_start", message: { ...partial, content: [], stopReason: "pending" } });
    return event.type === "start" ? started : Promise.resolve(started).then(() => relay(event));
  };

  const ask = async (): Promise<AssistantMessage> => {
    const { messages } = context;
    const options = { ...config, reasoning: thinkingLevel === "off" ? undefined : thinkingLevel, signal };
    const stream = await harness.requestModel({
      purpose: "turn",
      model,
      context: { messages },
      options,
      hooks: config,
      streamFn,
    });
    for await (const batch of batchesOf(stream)) {
      for (const event of batch) {
        const pending = relay(event);
        if (pending) await pending;
      }
    }
    return stream.result();
  };

  const message = await unlessAborted(ask(), signal, ABORT_GRACE_MS).catch(
    (thrown: unknown): AssistantMessage => ({
      ...failedReply(model, thrown, signal),
      content: [...(partial?.content ?? [])],
    }),
  );
  finished = true;
  correctToolNames(message, context.tools ?? []);
  message.thinkingLevel ??= thinkingLevel;
  message.durationMs ??= Math.round(monotonicMs() - startedAt);
  if (!partial) await emit({ type: "message_start", message });
  return message;
}
