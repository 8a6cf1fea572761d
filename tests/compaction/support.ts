import { BARE_HARNESS } from "../../src/agent/harness.ts";
import { createScriptedModel, type ScriptedReply } from "../../src/ai/testing/scripted.ts";
import { type AssistantMessage, type ToolResultMessage, userMessage } from "../../src/ai/types/messages.ts";
import { emptyUsage } from "../../src/ai/types/usage.ts";
import type { Loose } from "../../src/base/loose.ts";
import { Agent, SessionManager, SettingsManager } from "../../src/index.ts";
import { Compactor } from "../../src/session/compaction/compactor.ts";
import type { SessionCore } from "../../src/session/core.ts";

export const user = userMessage;

/** About `tokens` tokens of text that starts with `word`. */
export const filler = (word: string, tokens: number) => word.padEnd(tokens * 4, " abc");

export function reply(content: string | AssistantMessage["content"], input = 0): AssistantMessage {
  return {
    role: "assistant",
    content: typeof content === "string" ? [{ type: "text", text: content }] : content,
    api: "scripted",
    provider: "scripted",
    model: "scripted",
    usage: { ...emptyUsage(), input, totalTokens: input },
    stopReason: "stop",
    timestamp: 0,
  };
}

export const call = (id: string, name = "read", args: Loose = { path: `${id}.ts` }) =>
  ({ type: "toolCall", id, name, arguments: args }) as const;

export function result(toolCallId: string, text: string, more: Partial<ToolResultMessage> = {}): ToolResultMessage {
  const content = [{ type: "text" as const, text }];
  return { role: "toolResult", toolCallId, toolName: "read", content, isError: false, timestamp: 0, ...more };
}

/** A compactor over a history that the test writes by hand. */
export function bench(replies: ScriptedReply[], { contextWindow = 8000, history = SessionManager.inMemory() } = {}) {
  const { model, stream, requests } = createScriptedModel(replies, { contextWindow });
  const agent = new Agent({ initialState: { model }, streamFn: stream });
  const settings = SettingsManager.inMemory({ retry: { baseDelayMs: 1 } });
  const events: Loose[] = [];
  const automatic = { retry: true, compaction: true };
  const core = {
    agent,
    history,
    settings,
    automatic,
    env: {},
    requestModel: BARE_HARNESS.requestModel,
    emit: (event) => void events.push(event),
  } as SessionCore;
  const compactor = new Compactor(core);
  const context = () => history.buildSessionContext().messages;
  return {
    core,
    history,
    compactor,
    events,
    requests,
    context,
    text: () => JSON.stringify(context()),
    add(...messages: Loose[]) {
      const ids = messages.map((message) => history.appendMessage(message));
      agent.state.messages = context();
      return ids;
    },
    compact: (reason: Loose = "manual", more: object = {}) =>
      compactor.compact({ reason, signal: new AbortController().signal, ...more }),
  };
}

export const chat = (turns: number, tokens = 500) =>
  Array.from({ length: turns }, (_, n) => [user(filler(`ASK-${n}`, tokens)), reply(filler(`SAY-${n}`, tokens))]).flat();
