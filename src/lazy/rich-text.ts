export { renderDiff } from "../tui/markdown/diff.ts";
export { highlightCode } from "../tui/markdown/highlight.ts";
export { getLanguageFromPath } from "../tui/markdown/languages.ts";
export { Markdown } from "../tui/markdown/markdown.ts";
export { getMarkdownTheme } from "../tui/theme/component-themes.ts";
