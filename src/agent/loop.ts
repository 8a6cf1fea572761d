import { EventStream } from "../ai/event-stream.ts";
import type { AssistantMessage, SystemMessage } from "../ai/messages.ts";
import { getCurrentTools, getToolStateChanges } from "../ai/transcript.ts";
import type { AgentEvent, AgentEventSink } from "./events.ts";
import type { AgentContext, AgentLoopConfig, AgentRequestUpdate, PrepareRequestContext, StreamFn } from "./hooks.ts";
import type { AgentMessage } from "./messages.ts";
import { requestReply } from "./request.ts";
import { runToolBatch } from "./tool-batch.ts";

/** Model, tools, model, until a reply asks for nothing and no message waits. Returns the messages that it added. */
export async function runAgentLoop(
  prompts: AgentMessage[],
  initial: AgentContext,
  config: AgentLoopConfig,
  emit: AgentEventSink,
  signal: AbortSignal | undefined,
  streamFn: StreamFn,
): Promise<AgentMessage[]> {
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
    apply((await config.prepareRequest?.({ ...request }, signal)) ?? {});
    const reply = await requestReply(request, config, emit, signal, streamFn);
    await finish(reply);
    return reply;
  };

  let unfinished = config.takeUnfinishedReply?.();
  await emit({ type: "agent_start" });
  let incoming = unfinished ? [] : [...prompts, ...(await steering())];
  for (;;) {
    await emit({ type: "turn_start" });
    const message = unfinished ?? (await ask(incoming));
    unfinished = undefined;
    const { context } = request;
    const { toolResults, awaitsReply } = await runToolBatch(message, context, config, emit, signal);
    await add(toolResults);

    const turn = { message, toolResults, awaitsReply, context, newMessages };
    const decision = await config.finishTurn?.(turn, signal);
    await emit({ type: "turn_end", message, toolResults });
    const broken = message.stopReason === "error" || message.stopReason === "aborted";
    if (broken || signal?.aborted || decision?.action === "end") break;

    incoming = await steering();
    if (!awaitsReply && incoming.length === 0) incoming = (await config.getFollowUpMessages?.()) ?? [];
    if (!awaitsReply && incoming.length === 0 && decision?.action !== "continue") break;

    const update = (await config.prepareNextTurn?.(turn)) ?? {};
    apply(update);
    // Preparing can take long, as compaction does, so look again for steering that came meanwhile.
    incoming = [...(update.messages ?? []), ...(incoming.length > 0 ? incoming : await steering())];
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
