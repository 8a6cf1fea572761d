import type { ToolCall } from "../../../ai/types/messages.ts";
import type { Loose } from "../../../base/loose.ts";
import type { ToolRenderers } from "../../../extensions/types/tools.ts";
import type { TruncationResult } from "../../../tools/truncate.ts";
import type { TUI } from "../../../tui/tui.ts";
import type { ToolOutput } from "../../../view/items.ts";
import { ShellCard } from "../transcript/shell-card.ts";
import { ToolCard } from "../transcript/tool-card.ts";
import { Standalone } from "./standalone.ts";

export interface ToolExecutionOptions {
  showImages?: boolean;
  outputPad?: number;
}

interface ShownResult {
  content: { type: string; text?: string; data?: string; mimeType?: string }[];
  details?: unknown;
  isError: boolean;
  durationMs?: number;
}

export class ToolExecutionComponent extends Standalone {
  readonly #call: ToolCall;
  readonly #card: ToolCard;

  constructor(
    toolName: string,
    toolCallId: string,
    args: Loose,
    options: ToolExecutionOptions | undefined,
    toolDefinition: ToolRenderers | undefined,
    ui: TUI,
    cwd: string,
  ) {
    super({ toolRenderers: toolDefinition, margin: options?.outputPad, showImages: options?.showImages, cwd }, ui);
    this.#call = { type: "toolCall", id: toolCallId, name: toolName, arguments: args };
    this.#card = new ToolCard(this.stage, { kind: "tool", call: this.#call, argsComplete: false, status: "waiting" });
    this.addChild(this.#card);
  }

  updateArgs(args: Loose): void {
    this.#card.update({ call: { ...this.#call, arguments: args } });
  }

  setArgsComplete(): void {
    this.#card.update({ argsComplete: true });
  }

  markExecutionStarted(): void {
    this.#card.update({ status: "running" });
    this.stage.requestRender();
  }

  updateResult({ content, details, isError, durationMs }: ShownResult, isPartial = false): void {
    const output = { content, details } as ToolOutput;
    if (isPartial) this.#card.update({ output });
    else this.#card.update({ output, durationMs, status: isError ? "failed" : "done" });
  }

  setShowImages(show: boolean): void {
    this.stage.given.showImages = show;
    this.invalidate();
  }
}

export class BashExecutionComponent extends Standalone {
  readonly #command: string;
  readonly #card: ShellCard;
  #output = "";

  constructor(command: string, ui: TUI, excludeFromContext = false, outputPad?: number) {
    super({ margin: outputPad }, ui);
    this.#command = command;
    this.#card = new ShellCard(this.stage, command, excludeFromContext);
    this.addChild(this.#card);
  }

  appendOutput(chunk: string): void {
    this.#output += chunk;
    this.#card.append(chunk);
    this.stage.requestRender();
  }

  setComplete(
    exitCode: number | undefined,
    cancelled: boolean,
    truncation?: TruncationResult,
    fullOutputPath?: string,
  ): void {
    this.#card.finish({ output: "", exitCode, cancelled, truncated: truncation?.truncated ?? false, fullOutputPath });
    this.stage.requestRender();
  }

  getOutput(): string {
    return this.#output;
  }

  getCommand(): string {
    return this.#command;
  }
}
