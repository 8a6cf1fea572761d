import { failedReply } from "../ai/defer-stream.ts";
import { type AssistantMessageEvent, batchesOf } from "../ai/event-stream.ts";
import type { AssistantMessage } from "../ai/messages.ts";
import { unlessAborted } from "../base/abort.ts";
import { monotonicMs } from "../base/clock.ts";
import type { AgentEventSink } from "./events.ts";
import type { AgentLoopConfig, PrepareRequestContext, StreamFn } from "./hooks.ts";
import { isLlmMessage } from "./messages.ts";
import { correctToolNames } from "./tool-names.ts";

/** How long a stream may take to end after an abort. */
const ABORT_GRACE_MS = 1000;

/** Asks the model for one reply and relays its stream, up to `message_end`. Any failure comes back as a reply. */
export async function requestReply(
  { context, model, thinkingLevel }: PrepareRequestContext,
  config: AgentLoopConfig,
  emit: AgentEventSink,
  signal: AbortSignal | undefined,
  streamFn: StreamFn,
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
    const transformed = (await config.transformContext?.([...context.messages], signal)) ?? context.messages;
    const messages = (await config.convertToLlm(transformed)).filter(isLlmMessage);
    const apiKey = (await config.getApiKey?.(model.provider)) ?? config.apiKey;
    signal?.throwIfAborted();
    const reasoning = thinkingLevel === "off" ? undefined : thinkingLevel;
    const stream = await streamFn(model, { messages }, { ...config, apiKey, reasoning, signal });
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
