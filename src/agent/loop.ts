import { failedReply } from "../ai/stream/defer-stream.ts";
import { type AssistantMessageEvent, batchesOf, EventStream } from "../ai/stream/event-stream.ts";
import { getCurrentTools, getToolStateChanges } from "../ai/transcript.ts";
import type { AssistantMessage, SystemMessage } from "../ai/types/messages.ts";
import { unlessAborted } from "../base/async/abort.ts";
import { monotonicMs } from "../base/async/clock.ts";
import { UsageError } from "../base/errors.ts";
import type { AgentEvent, AgentEventSink } from "./events.ts";
import { BARE_HARNESS, type Harness } from "./harness.ts";
import type { AgentContext, AgentLoopConfig, AgentRequestUpdate, PrepareRequestContext, StreamFn } from "./hooks.ts";
import type { AgentMessage } from "./messages.ts";
import { runToolBatch } from "./tool-batch.ts";
import { correctToolNames } from "./tool-names.ts";

/** Model, tools, model, until a reply asks for nothing and no message waits. Returns the messages that it added. */
export function runAgentLoop(
  prompts: AgentMessage[],
  context: AgentContext,
  config: AgentLoopConfig,
  emit: AgentEventSink,
  signal: AbortSignal | undefined,
  streamFn: StreamFn,
): Promise<AgentMessage[]> {
  return runLoop(prompts, context, { config, emit, signal, streamFn, harness: BARE_HARNESS });
}

export async function runLoop(prompts: AgentMessage[], initial: AgentContext, loop: Loop): Promise<AgentMessage[]> {
  const { config, emit, signal, harness } = loop;
  const request: PrepareRequestContext = {
    context: { tools: initial.tools, messages: [...initial.messages] },
    model: config.model,
    thinkingLevel: config.reasoning ?? "off",
  };
  const newMessages: AgentMessage[] = [];

  const apply = (update: AgentRequestUpdate): void => {
    if (update.context) request.context = { ...update.context, messages: [...update.context.messages] };
    request.model = update.model ?? request.model;
    request.thinkingLevel = update.thinkingLevel ?? request.thinkingLevel;
  };
  const finish = async (message: AgentMessage): Promise<void> => {
    request.context.messages.push(message);
    newMessages.push(message);
    await emit({ type: "message_end", message });
  };
  const add = async (messages: AgentMessage[]): Promise<void> => {
    for (const message of messages) {
      await emit({ type: "message_start", message });
      await finish(message);
    }
  };
  const steering = async (): Promise<AgentMessage[]> => (await config.getSteeringMessages?.()) ?? [];
  const ask = async (incoming: AgentMessage[]): Promise<AssistantMessage> => {
    await add([...undeclaredTools(request.context, incoming), ...incoming]);
    apply({ context: await harness.prepareContext?.() });
    apply((await config.prepareRequest?.({ ...request }, signal)) ?? {});
    const reply = await requestReply(request, loop);
    await finish(reply);
    return reply;
  };

  let unfinished = harness.takeUnfinishedReply?.();
  await emit({ type: "agent_start" });
  let incoming = unfinished ? [] : [...prompts, ...(signal?.aborted ? [] : await steering())];
  for (;;) {
    await emit({ type: "turn_start" });
    const message = unfinished ?? (await ask(incoming));
    unfinished = undefined;
    const { context } = request;
    const batch = { assistantMessage: message, context, tools: context.tools ?? [], hooks: config, emit, signal };
    const { toolResults, awaitsReply } = await runToolBatch(batch, harness.callTool, config.toolExecution);
    await add(toolResults);

    const turn = { message, toolResults, awaitsReply, context, newMessages };
    const wanted = (await config.finishTurn?.(turn, signal)) ?? undefined;
    const decision = harness.finishTurn ? await harness.finishTurn(turn, wanted) : wanted;
    await emit({ type: "turn_end", message, toolResults });
    const broken = message.stopReason === "error" || message.stopReason === "aborted";
    if (broken || signal?.aborted || decision?.action === "end") break;

    // Compaction takes long, so queued messages stay in their queue, where they can be taken back, until it is done.
    apply({ context: await harness.prepareContext?.() });
    if (signal?.aborted) break;
    incoming = await steering();
    if (!awaitsReply && incoming.length === 0) incoming = (await config.getFollowUpMessages?.()) ?? [];
    if (!awaitsReply && incoming.length === 0 && decision?.action !== "continue") break;

    const update = (await config.prepareNextTurn?.(turn)) ?? {};
    apply(update);
    // The host's hook can take long too, so look again for steering that came meanwhile.
    if (incoming.length === 0) incoming = await steering();
    incoming = [...((await harness.takeUpdates?.()) ?? []), ...(update.messages ?? []), ...incoming];
  }
  await emit({ type: "agent_end", messages: newMessages });
  return newMessages;
}

/** The loop as a stream of its events. */
export function agentLoop(
  prompts: AgentMessage[],
  context: AgentContext,
  config: AgentLoopConfig,
  signal: AbortSignal | undefined,
  streamFn: StreamFn,
): EventStream<AgentEvent, AgentMessage[]> {
  const events = new EventStream<AgentEvent, AgentMessage[]>(
    (event) => event.type === "agent_end",
    (event) => (event.type === "agent_end" ? event.messages : []),
  );
  const running = runAgentLoop(prompts, context, config, (event) => events.push(event), signal, streamFn);
  running.catch(() => events.end(running));
  return events;
}

/** A system message for the difference between the tools that can run and those that the model was told of. */
function undeclaredTools({ messages, tools = [] }: AgentContext, incoming: AgentMessage[]): SystemMessage[] {
  const declared = getCurrentTools(incoming.length > 0 ? [...messages, ...incoming] : messages);
  const changes = getToolStateChanges(declared, tools);
  if (changes.toolsAdded.length + changes.toolsRemoved.length === 0) return [];
  return [{ role: "system", content: "", ...changes, timestamp: Date.now() }];
}

type WithoutPrompts<Loop> = Loop extends (prompts: never, ...rest: infer Rest) => infer Result
  ? (...rest: Rest) => Result
  : never;

/** The loop with no new prompt, as for a retry. */
export const agentLoopContinue: WithoutPrompts<typeof agentLoop> = (context, ...rest) =>
  agentLoop([], unanswered(context), ...rest);

export const runAgentLoopContinue: WithoutPrompts<typeof runAgentLoop> = async (context, ...rest) =>
  runAgentLoop([], unanswered(context), ...rest);

function unanswered(context: AgentContext): AgentContext {
  const last = context.messages.at(-1);
  if (last && last.role !== "assistant") return context;
  throw new UsageError("There is nothing to continue: the conversation is empty, or ends with a reply.");
}

/** How long a stream may take to end after an abort. */
const ABORT_GRACE_MS = 1000;

/** What stays the same for one run of the loop. */
interface Loop {
  config: AgentLoopConfig;
  harness: Harness;
  streamFn: StreamFn;
  emit: AgentEventSink;
  signal: AbortSignal | undefined;
}

/** Asks the model for one reply and relays its stream, up to `message_end`. Any failure comes back as a reply. */
async function requestReply(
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
