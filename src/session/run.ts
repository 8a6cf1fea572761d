import type { AgentMessage } from "../agent/messages.ts";
import { type AssistantMessage, contentText } from "../ai/messages.ts";
import { addUsage, emptyUsage } from "../ai/usage.ts";
import type { RunResult, RunStatus } from "./run-result.ts";

/** One prompt's work, through any retries and queued messages: what it has spent, and why it stopped. */
export class Run {
  lastReply: AssistantMessage | undefined;
  turns = 0;
  /** Replies in a row that hit the output limit. */
  cutOffs = 0;
  readonly usage = emptyUsage();
  readonly #controller = new AbortController();
  readonly #startedAt = performance.now();
  #ending: { status: RunStatus; error: string } | undefined;

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Ends the run early. The first reason stands, since the later ones follow from it. */
  stop(status: Exclude<RunStatus, "completed">, error: string): void {
    this.#ending ??= { status, error };
    this.#controller.abort();
  }

  count(message: AgentMessage): void {
    if (message.role === "toolResult") addUsage(this.usage, message.usage);
    if (message.role !== "assistant") return;
    addUsage(this.usage, message.usage);
    this.lastReply = message;
    this.turns++;
    this.cutOffs = message.stopReason === "length" ? this.cutOffs + 1 : 0;
  }

  result(): RunResult {
    const { turns, usage } = this;
    const ending = this.#ending ?? { status: "completed" };
    const text = this.#ending ? "" : contentText(this.lastReply?.content ?? "");
    return { ...ending, text, turns, usage, durationMs: Math.round(performance.now() - this.#startedAt) };
  }
}
