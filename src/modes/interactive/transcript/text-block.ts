import { orElse } from "../../../base/errors.ts";
import type { MarkdownMessageType, MarkdownTransformer } from "../../../extensions/types/tools.ts";
import type { SessionEntry } from "../../../history/entries.ts";
import type { Markdown } from "../../../tui/markdown/markdown.ts";
import { truncateToWidth } from "../../../tui/text/slice.ts";
import { theme } from "../../../tui/theme/current.ts";
import { type DisplayContext, marginOf, richText } from "./display-context.ts";
import type { TranscriptPart } from "./printer.ts";

export type EntryRef = Partial<Pick<SessionEntry, "id" | "timestamp">>;

export interface MarkdownSource {
  type: MarkdownMessageType;
  text: string;
  /** Set while more text may come. */
  isOpen?: boolean;
  /** Where it is stored, for a message out of the history. */
  entry?: EntryRef;
}

const COLORS = {
  user: "userMessageText",
  "assistant-thinking": "thinkingText",
  custom: "customMessageText",
  summary: "customMessageText",
} as const;

function transformersOf(display: DisplayContext): readonly MarkdownTransformer[] {
  return display.overrides?.transformers ?? display.session?.extensionRunner?.getMarkdownTransformers() ?? [];
}

function transformed(display: DisplayContext, source: MarkdownSource, text: string, availableWidth: number): string {
  const { type: messageType, isOpen: isStreaming = false, entry } = source;
  const context = { messageType, isStreaming, availableWidth, messageId: entry?.id, timestamp: entry?.timestamp };
  return transformersOf(display).reduce((markdown, transform) => {
    const result = orElse(() => transform(markdown, context), markdown);
    return typeof result === "string" ? result : markdown;
  }, text);
}

export function markdownOf(display: DisplayContext, source: MarkdownSource, margin = 0): Markdown {
  const { Markdown, getMarkdownTheme } = richText();
  const { type, text } = source;
  const color = type === "assistant" || type === "changelog" ? undefined : COLORS[type];
  return new Markdown(
    text,
    margin,
    0,
    display.overrides?.markdownTheme ?? {
      ...getMarkdownTheme(),
      codeBlockIndent: display.session?.settingsManager.getCodeBlockIndent(),
    },
    { color: color && ((words) => theme.fg(color, words)), italic: type === "assistant-thinking" },
    {
      preserveOrderedListMarkers: type === "user",
      preserveBackslashEscapes: type === "user",
      transform: (markdown, width) => transformed(display, source, markdown, width),
    },
  );
}

/** A block of the model's answer or thinking, which may still be growing. */
export class TextBlock implements TranscriptPart {
  readonly source: MarkdownSource;
  readonly #display: DisplayContext;
  #markdown: Markdown | undefined;
  #hasBegun = false;

  constructor(display: DisplayContext, source: MarkdownSource) {
    this.#display = display;
    this.source = source;
  }

  get isOpen(): boolean {
    return this.source.isOpen === true;
  }

  takeFinished(width: number): readonly string[] {
    // A transformer may rewrite any line until the text is whole.
    if (this.#isFolded() || transformersOf(this.#display).length > 0) return [];
    const lines = this.#spaced(this.#current().takeFinished(width));
    this.#hasBegun ||= lines.length > 0;
    return lines;
  }

  render(width: number): readonly string[] {
    if (!this.#isFolded()) return this.#spaced(this.#current().render(width));
    const label = " ".repeat(marginOf(this.#display)) + (this.#display.hiddenThinkingLabel ?? "Thinking…");
    return ["", theme.italic(theme.fg("thinkingText", truncateToWidth(label, width, "…")))];
  }

  invalidate(): void {
    this.#markdown = undefined;
    this.#hasBegun = false;
  }

  #isFolded(): boolean {
    return this.source.type === "assistant-thinking" && this.#display.thinkingHidden;
  }

  #current(): Markdown {
    this.#markdown ??= markdownOf(this.#display, this.source, marginOf(this.#display));
    this.#markdown.setText(this.source.text);
    return this.#markdown;
  }

  /** Without the padding at the right, which would be copied with the text. */
  #spaced(lines: readonly string[]): string[] {
    const trimmed = lines.map((line) => line.trimEnd());
    return this.#hasBegun || lines.length === 0 ? trimmed : ["", ...trimmed];
  }
}
