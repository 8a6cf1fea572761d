// The conversation as a small model reads it: plain turns of text, which every chat template can show. Each turn depends
// only on what came before it, so that requests only grow at the end.

import type { ConversationMessage } from "../../../ai/repair.ts";
import {
  type AssistantMessage,
  contentText,
  type ImageContent,
  type Message,
  type Tool,
  type ToolCall,
  type ToolResultMessage,
  toolCallsOf,
  type UserMessage,
} from "../../../ai/types/messages.ts";
import { isWholeFile, KnownFiles } from "./known-files.ts";
import { OpeningLook } from "./opening.ts";
import { Progress } from "./progress.ts";
import { isPlainQuestion } from "./request.ts";
import { shorten, showFile } from "./results.ts";
import { type Call, goalOf, writeSteps } from "./step.ts";

/** The `responseModel` of a reply whose calls Pinion made on the model's behalf. */
export const LOOK_MODEL = "pinion-look";

const MAX_REREAD_LINES = 400;

export class Conversation {
  readonly messages: Message[] = [];
  readonly files: KnownFiles;
  progress: Progress;
  readonly #calls = new Map<string, ToolCall>();
  /** It ends at the model's first reply. */
  #opening: OpeningLook | undefined;
  /** What the model has yet to reply to. */
  #texts: string[] = [];
  #images: ImageContent[] = [];
  #lastReply: "answer" | "call" | "look" = "answer";

  constructor(turns: ConversationMessage[], cwd: string) {
    this.files = new KnownFiles(cwd);
    this.progress = new Progress("", this.files);
    this.#opening = new OpeningLook(this.files);
    for (const turn of turns) {
      if (turn.role === "assistant") this.#addReply(turn);
      else if (turn.role === "user") this.#addPrompt(turn);
      else this.#addResult(turn);
    }
    this.#closeUserTurn();
  }

  /** The calls to make before the model is asked: the opening look, or later a read of each file that may have changed. */
  look(tools: Tool[]): Call[] {
    const has = (name: string): boolean => tools.some((tool) => tool.name === name);
    if (!has("read")) return [];
    if (this.#opening) return this.#opening.next(this.progress.request, has("bash"));
    return [...this.files.stale].map((path) => ({ name: "read", arguments: { path, limit: MAX_REREAD_LINES } }));
  }

  #addReply(reply: AssistantMessage): void {
    const calls = toolCallsOf(reply);
    for (const call of calls) this.#calls.set(call.id, call);
    this.files.stale.clear();
    if (reply.responseModel === LOOK_MODEL) {
      this.#lastReply = "look";
      return;
    }
    this.#closeUserTurn();
    this.#opening = undefined;
    this.#lastReply = calls.length > 0 ? "call" : "answer";
    this.progress.goal ??= goalOf(reply);
    this.messages.push({ ...reply, content: [{ type: "text", text: writeSteps(reply) }], stopReason: "stop" });
  }

  #addPrompt({ content }: UserMessage): void {
    this.#texts.push(contentText(content));
    this.#addImages(content);
    if (this.#lastReply === "answer") {
      this.progress = new Progress(this.#texts.join("\n\n"), this.files);
      // The user may have changed them meanwhile.
      this.files.markAllStale();
    } else if (!this.#opening) this.progress.steer();
  }

  #addResult(result: ToolResultMessage): void {
    // A repaired history has no result without its call.
    const call = this.#calls.get(result.toolCallId) as ToolCall;
    if (this.#opening) this.#opening.record(call, result);
    else if (this.#lastReply === "look") this.#addReread(call, result);
    else {
      const text = contentText(result.content);
      if (call.name === "read" && !result.isError) this.#recordRead(call, text);
      const note = this.progress.record(call, result.isError);
      this.#texts.push(`Result of ${call.name}:\n${shorten(call, text)}`, ...(note ? [note] : []));
      this.#addImages(result.content);
    }
  }

  /** Only a file that did change is shown. */
  #addReread(call: Call, result: ToolResultMessage): void {
    const path = this.files.pathOf(call);
    const text = contentText(result.content);
    if (result.isError) this.files.forget(path);
    else if (text !== this.files.texts.get(path)) {
      this.#texts.push(`Now in ${showFile(path, shorten(call, text))}`);
      this.#recordRead(call, text);
    }
  }

  #recordRead(call: Call, text: string): void {
    const path = this.files.pathOf(call);
    if (isWholeFile(call, text)) this.progress.update(path, text);
    // A later page takes nothing from a file that was seen whole.
    else if (!(Number(call.arguments.offset) > 1 && this.files.texts.has(path))) this.files.markPartial(path);
  }

  #addImages(content: UserMessage["content"]): void {
    if (typeof content !== "string") this.#images.push(...content.filter((block) => block.type === "image"));
  }

  #closeUserTurn(): void {
    if (this.#texts.length === 0) return;
    const findings = this.#opening?.findings(this.progress.request) ?? [];
    const said = this.#texts.join("\n\n");
    // What to do goes last, where a small model heeds it most.
    const parts =
      findings.length > 0
        ? [...findings, `${isPlainQuestion(said) ? "Answer from the files, and do not guess" : "Task"}: ${said}`]
        : [said, this.progress.reminder()];
    const text = parts.filter(Boolean).join("\n\n");
    this.messages.push({ role: "user", content: [{ type: "text", text }, ...this.#images], timestamp: 0 });
    this.#texts = [];
    this.#images = [];
  }
}
