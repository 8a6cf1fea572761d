export type Paint = (text: string) => string;

/** The style of text that has no markup of its own. */
export interface DefaultTextStyle {
  color?: Paint;
  bgColor?: Paint;
  bold?: boolean;
  italic?: boolean;
  strikethrough?: boolean;
  underline?: boolean;
}

export interface MarkdownTheme {
  heading: Paint;
  link: Paint;
  linkUrl: Paint;
  code: Paint;
  codeBlock: Paint;
  codeBlockBorder: Paint;
  quote: Paint;
  quoteBorder: Paint;
  hr: Paint;
  listBullet: Paint;
  bold: Paint;
  italic: Paint;
  strikethrough: Paint;
  underline: Paint;
  /** Returns one coloured line for each line of `code`. */
  highlightCode?: (code: string, lang?: string) => string[];
  codeBlockIndent?: string;
  /** The address to show for a link; `undefined` leaves its label as plain text. */
  resolveLink?: (href: string) => string | undefined;
}

export interface MarkdownOptions {
  /** Shows the numbers that were written, instead of counting on from the first. */
  preserveOrderedListMarkers?: boolean;
  preserveBackslashEscapes?: boolean;
  /** Rewrites the source before it is parsed. */
  transform?: (markdown: string, availableWidth: number) => string;
}

/** Everything that decides how a block is drawn, apart from the width. */
export interface MarkdownStyle {
  theme: MarkdownTheme;
  options: MarkdownOptions;
  plain: Paint;
}
