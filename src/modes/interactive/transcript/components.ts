import type { AssistantMessage, ToolCall } from "../../../ai/types/messages.ts";
import type { Loose } from "../../../base/loose.ts";
import type { MarkdownTransformer, MessageRenderer, ToolRenderers } from "../../../extensions/types/tools.ts";
import type { BranchSummaryMessage, CompactionSummaryMessage, CustomMessage } from "../../../history/messages.ts";
import type { ParsedSkillBlock } from "../../../resources/skill-text.ts";
import type { TruncationResult } from "../../../tools/truncate.ts";
import { Container } from "../../../tui/component.ts";
import type { MarkdownTheme } from "../../../tui/markdown/theme.ts";
import type { TUI } from "../../../tui/tui.ts";
import { replyNotice, type ToolOutput } from "../../../view/items.ts";
import type { DisplayContext, DisplayOverrides } from "./display-context.ts";
import { branchSummary, compactionSummary, customMessage, skillBlock, userMessage } from "./messages.ts";
import { ShellCard } from "./shell-card.ts";
import { notice } from "./text.ts";
import { type EntryRef, TextBlock } from "./text-block.ts";
import { ToolCard } from "./tool-card.ts";

type MutableDisplayContext = { -readonly [Key in keyof DisplayContext]: DisplayContext[Key] } & {
  overrides: DisplayOverrides;
};

/** Parts of the transcript with a display context of their own, for an extension to put where it likes. */
class StandaloneComponent extends Container {
  protected readonly display: MutableDisplayContext;

  constructor(overrides: DisplayOverrides, tui?: TUI) {
    super();
    const requestRender = (): void => tui?.requestRender();
    this.display = {
      session: undefined,
      overrides,
      toolsExpanded: false,
      thinkingHidden: false,
      hiddenThinkingLabel: undefined,
      requestRender,
      requestReprint: requestRender,
      reprintRecent: requestRender,
    };
  }

  setExpanded(expanded: boolean): void {
    this.display.toolsExpanded = expanded;
    this.invalidate();
  }

  setOutputPad(padding: number): void {
    this.display.overrides.margin = padding;
    this.invalidate();
  }
}

type CommonOptions = [
  outputPad?: number,
  markdownTransformers?: readonly MarkdownTransformer[],
  messageId?: string,
  timestamp?: string,
];
type MessageOptions = [markdownTheme?: MarkdownTheme, ...CommonOptions];

class MessageComponent extends StandaloneComponent {
  protected readonly origin: EntryRef;

  constructor([markdownTheme, margin, transformers, id, timestamp]: MessageOptions) {
    super({ markdownTheme, margin, transformers });
    this.origin = { id, timestamp };
  }
}

export class UserMessageComponent extends MessageComponent {
  constructor(text: string, ...options: MessageOptions) {
    super(options);
    this.children = userMessage(this.display, { content: text }, this.origin);
  }
}

/** A reply's text and thinking. Each of its tool calls is a `ToolExecutionComponent`. */
export class AssistantMessageComponent extends MessageComponent {
  constructor(
    message?: AssistantMessage,
    hideThinkingBlock = false,
    markdownTheme?: MarkdownTheme,
    hiddenThinkingLabel?: string,
    ...details: CommonOptions
  ) {
    super([markdownTheme, ...details]);
    this.display.thinkingHidden = hideThinkingBlock;
    this.display.hiddenThinkingLabel = hiddenThinkingLabel;
    if (message) this.updateContent(message);
  }

  setHideThinkingBlock(hide: boolean): void {
    this.display.thinkingHidden = hide;
  }

  setHiddenThinkingLabel(label: string): void {
    this.display.hiddenThinkingLabel = label;
  }

  updateContent(message: AssistantMessage, isStreaming = false): void {
    const textBlocks = (type: "assistant" | "assistant-thinking", text: string): TextBlock[] =>
      text.trim() ? [new TextBlock(this.display, { type, text, isOpen: isStreaming, entry: this.origin })] : [];
    this.children = message.content.flatMap((block) => {
      if (block.type === "thinking") return textBlocks("assistant-thinking", block.thinking);
      return block.type === "text" ? textBlocks("assistant", block.text) : [];
    });
    const endNotice = replyNotice(message);
    if (endNotice) this.addChild(notice(endNotice.text, endNotice.level));
  }
}

export class CustomMessageComponent extends MessageComponent {
  constructor(message: CustomMessage, customRenderer?: MessageRenderer, ...options: MessageOptions) {
    super(options);
    this.display.overrides.messageRenderer = customRenderer;
    this.addChild(customMessage(this.display, message, this.origin));
  }
}

export class BranchSummaryMessageComponent extends MessageComponent {
  constructor(message: BranchSummaryMessage, ...options: MessageOptions) {
    super(options);
    this.addChild(branchSummary(this.display, message, this.origin));
  }
}

export class CompactionSummaryMessageComponent extends MessageComponent {
  constructor(message: CompactionSummaryMessage, ...options: MessageOptions) {
    super(options);
    this.addChild(compactionSummary(this.display, message, this.origin));
  }
}

export class SkillInvocationMessageComponent extends MessageComponent {
  constructor(skill: ParsedSkillBlock, ...options: MessageOptions) {
    super(options);
    this.addChild(skillBlock(this.display, skill, this.origin));
  }
}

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

export class ToolExecutionComponent extends StandaloneComponent {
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
    this.#card = new ToolCard(this.display, { kind: "tool", call: this.#call, argsComplete: false, status: "waiting" });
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
    this.display.requestRender();
  }

  updateResult({ content, details, isError, durationMs }: ShownResult, isPartial = false): void {
    const output = { content, details } as ToolOutput;
    if (isPartial) this.#card.update({ output });
    else this.#card.update({ output, durationMs, status: isError ? "failed" : "done" });
  }

  setShowImages(show: boolean): void {
    this.display.overrides.showImages = show;
    this.invalidate();
  }
}

export class BashExecutionComponent extends StandaloneComponent {
  readonly #command: string;
  readonly #card: ShellCard;
  #output = "";

  constructor(command: string, ui: TUI, excludeFromContext = false, outputPad?: number) {
    super({ margin: outputPad }, ui);
    this.#command = command;
    this.#card = new ShellCard(this.display, command, excludeFromContext);
    this.addChild(this.#card);
  }

  appendOutput(chunk: string): void {
    this.#output += chunk;
    this.#card.append(chunk);
    this.display.requestRender();
  }

  setComplete(
    exitCode: number | undefined,
    cancelled: boolean,
    truncation?: TruncationResult,
    fullOutputPath?: string,
  ): void {
    this.#card.finish({ output: "", exitCode, cancelled, truncated: truncation?.truncated ?? false, fullOutputPath });
    this.display.requestRender();
  }

  getOutput(): string {
    return this.#output;
  }

  getCommand(): string {
    return this.#command;
  }
}
