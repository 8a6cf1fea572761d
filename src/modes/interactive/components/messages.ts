import type { AssistantMessage } from "../../../ai/types/messages.ts";
import type { MarkdownTransformer, MessageRenderer } from "../../../extensions/types/tools.ts";
import type { BranchSummaryMessage, CompactionSummaryMessage, CustomMessage } from "../../../history/messages.ts";
import type { ParsedSkillBlock } from "../../../resources/skill-text.ts";
import type { MarkdownTheme } from "../../../tui/markdown/theme.ts";
import { replyNotice } from "../../../view/items.ts";
import { branchSummary, compactionSummary, customMessage, skillBlock, userMessage } from "../transcript/messages.ts";
import { type Origin, Prose } from "../transcript/prose.ts";
import { notice } from "../transcript/text.ts";
import { Standalone } from "./standalone.ts";

type Details = [
  outputPad?: number,
  markdownTransformers?: readonly MarkdownTransformer[],
  messageId?: string,
  timestamp?: string,
];
type Look = [markdownTheme?: MarkdownTheme, ...Details];

class MessageComponent extends Standalone {
  protected readonly origin: Origin;

  constructor([markdownTheme, margin, transformers, id, timestamp]: Look) {
    super({ markdownTheme, margin, transformers });
    this.origin = { id, timestamp };
  }
}

export class UserMessageComponent extends MessageComponent {
  constructor(text: string, ...look: Look) {
    super(look);
    this.children = userMessage(this.stage, { content: text }, this.origin);
  }
}

/** A reply's text and thinking. Each of its tool calls is a `ToolExecutionComponent`. */
export class AssistantMessageComponent extends MessageComponent {
  constructor(
    message?: AssistantMessage,
    hideThinkingBlock = false,
    markdownTheme?: MarkdownTheme,
    hiddenThinkingLabel?: string,
    ...details: Details
  ) {
    super([markdownTheme, ...details]);
    this.stage.thinkingHidden = hideThinkingBlock;
    this.stage.hiddenThinkingLabel = hiddenThinkingLabel;
    if (message) this.updateContent(message);
  }

  setHideThinkingBlock(hide: boolean): void {
    this.stage.thinkingHidden = hide;
  }

  setHiddenThinkingLabel(label: string): void {
    this.stage.hiddenThinkingLabel = label;
  }

  updateContent(message: AssistantMessage, isStreaming = false): void {
    const prose = (type: "assistant" | "assistant-thinking", text: string): Prose[] =>
      text.trim() ? [new Prose(this.stage, { type, text, isOpen: isStreaming, entry: this.origin })] : [];
    this.children = message.content.flatMap((block) => {
      if (block.type === "thinking") return prose("assistant-thinking", block.thinking);
      return block.type === "text" ? prose("assistant", block.text) : [];
    });
    const ending = replyNotice(message);
    if (ending) this.addChild(notice(ending.text, ending.level));
  }
}

export class CustomMessageComponent extends MessageComponent {
  constructor(message: CustomMessage, customRenderer?: MessageRenderer, ...look: Look) {
    super(look);
    this.stage.given.messageRenderer = customRenderer;
    this.addChild(customMessage(this.stage, message, this.origin));
  }
}

export class BranchSummaryMessageComponent extends MessageComponent {
  constructor(message: BranchSummaryMessage, ...look: Look) {
    super(look);
    this.addChild(branchSummary(this.stage, message, this.origin));
  }
}

export class CompactionSummaryMessageComponent extends MessageComponent {
  constructor(message: CompactionSummaryMessage, ...look: Look) {
    super(look);
    this.addChild(compactionSummary(this.stage, message, this.origin));
  }
}

export class SkillInvocationMessageComponent extends MessageComponent {
  constructor(skill: ParsedSkillBlock, ...look: Look) {
    super(look);
    this.addChild(skillBlock(this.stage, skill, this.origin));
  }
}
