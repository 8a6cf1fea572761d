import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { AgentMessage } from "../../agent/messages.ts";
import type { AssistantMessage, UserMessage } from "../../ai/types/messages.ts";
import { sessionEntryToContextMessages } from "../../history/entry-messages.ts";
import type { AgentSession } from "../../sdk/agent-session.ts";
import type { AgentSessionRuntime } from "../../sdk/session-runtime.ts";
import type { AgentSessionEvent } from "../../session/events.ts";
import type { Editor } from "./editor.ts";
import { beginCall, type Call, describeCall, describeResult, outputContent, type ToolOutput } from "./tool-calls.ts";

type Voice = `${"user_message" | "agent_message" | "agent_thought"}_chunk`;

/** Tells the editor what happens in a session, and what has happened. */
export class Narrator {
  readonly #runtime: AgentSessionRuntime;
  readonly #editor: Editor;
  readonly #running = new Map<string, Call>();
  #hasStreamed = false;

  constructor(runtime: AgentSessionRuntime, editor: Editor) {
    this.#runtime = runtime;
    this.#editor = editor;
  }

  get running(): Call[] {
    return [...this.#running.values()];
  }

  tell(event: AgentSessionEvent): void {
    const editor = this.#editor;
    switch (event.type) {
      case "message_update": {
        const piece = event.assistantMessageEvent;
        if (piece.type !== "text_delta" && piece.type !== "thinking_delta") break;
        this.#hasStreamed = true;
        this.#say(piece.type === "text_delta" ? "agent_message_chunk" : "agent_thought_chunk", piece.delta);
        break;
      }
      case "message_end":
        this.#endMessage(event.message);
        break;
      case "tool_execution_start": {
        const call = beginCall({
          id: event.toolCallId,
          name: event.toolName,
          args: event.args,
          cwd: this.#runtime.cwd,
        });
        this.#begin(call, this.#running);
        break;
      }
      case "tool_execution_update": {
        const content = outputContent(event.partialResult as ToolOutput);
        if (content.length > 0)
          editor.update({ sessionUpdate: "tool_call_update", toolCallId: event.toolCallId, content });
        break;
      }
      case "tool_execution_end":
        this.#end(event.toolCallId, event.result, event.isError, this.#running);
        break;
      case "turn_end":
        this.usage(this.#runtime.session);
        break;
      case "session_info_changed":
        editor.update({ sessionUpdate: "session_info_update", title: event.name ?? null });
        break;
      case "auto_retry_start":
        editor.notice("warning", `Trying again (${event.attempt} of ${event.maxAttempts}): ${event.errorMessage}`);
        break;
      case "model_fallback":
        editor.notice("warning", `Going on with ${event.to}, since ${event.from} failed: ${event.errorMessage}`);
        break;
      case "compaction_end":
        if (event.result) editor.notice("info", "The earlier conversation was summarised.");
        else if (event.errorMessage && event.reason !== "manual") editor.notice("warning", event.errorMessage);
        break;
    }
  }

  usage(session: AgentSession): void {
    const { contextUsage, cost } = session.getSessionStats();
    if (typeof contextUsage?.tokens !== "number") return;
    const { tokens: used, contextWindow: size } = contextUsage;
    this.#editor.update({ sessionUpdate: "usage_update", used, size, cost: { amount: cost, currency: "USD" } });
  }

  /** The whole branch, with what a compaction has taken from the model's view. */
  async replay(): Promise<void> {
    const { session } = this.#runtime;
    const calls = new Map<string, Call>();
    for (const entry of session.sessionManager.getBranch()) {
      for (const message of sessionEntryToContextMessages(entry)) this.#retell(message, calls);
      await this.#editor.backlog();
    }
    // A call that was cut short by a crash has no result, and would spin for ever.
    for (const id of calls.keys()) if (!this.#running.has(id)) this.#end(id, {}, true, calls);
    this.usage(session);
  }

  #endMessage(message: AgentMessage): void {
    if (message.role === "custom") this.#retell(message, new Map());
    if (message.role !== "assistant") return;
    // An extension's provider may give its reply whole.
    if (!this.#hasStreamed) for (const block of message.content) this.#sayBlock(block);
    this.#hasStreamed = false;
  }

  #retell(message: AgentMessage, calls: Map<string, Call>): void {
    if (message.role === "user") this.#say("user_message_chunk", message.content);
    else if (message.role === "custom" && message.display) this.#say("agent_message_chunk", message.content);
    else if (message.role === "toolResult") this.#end(message.toolCallId, message, message.isError, calls);
    else if (message.role === "assistant" && message.stopReason !== "error") {
      for (const block of message.content) {
        if (block.type !== "toolCall") this.#sayBlock(block);
        else this.#begin({ id: block.id, name: block.name, args: block.arguments, cwd: this.#runtime.cwd }, calls);
      }
    }
  }

  #begin(call: Call, calls: Map<string, Call>): void {
    calls.set(call.id, call);
    this.#editor.update({ sessionUpdate: "tool_call", ...describeCall(call), status: "in_progress" });
  }

  #end(id: string, output: ToolOutput, isError: boolean, calls: Map<string, Call>): void {
    const call = calls.get(id);
    calls.delete(id);
    if (call) this.#editor.update({ sessionUpdate: "tool_call_update", ...describeResult(call, output, isError) });
  }

  #sayBlock(block: AssistantMessage["content"][number]): void {
    if (block.type === "text") this.#say("agent_message_chunk", block.text);
    if (block.type === "thinking") this.#say("agent_thought_chunk", block.thinking);
  }

  #say(sessionUpdate: Voice, said: UserMessage["content"]): void {
    const blocks: ContentBlock[] = typeof said === "string" ? [{ type: "text", text: said }] : said;
    for (const content of blocks)
      if (content.type !== "text" || content.text !== "") this.#editor.update({ sessionUpdate, content });
  }
}
