export { renderDiff } from "../tui/markdown/diff.ts";
export { getLanguageFromPath, highlightCode } from "../tui/markdown/highlight.ts";
export { Markdown } from "../tui/markdown/markdown.ts";
export { getMarkdownTheme } from "../tui/theme/component-themes.ts";
