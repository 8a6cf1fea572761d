// The entry `pinion-agent/tui`: the terminal toolkit.
export { Marked, type Token, type Tokens } from "marked";
export { Input, type InputOptions } from "./tui/components/input.ts";
export {
  type SelectItem,
  SelectList,
  type SelectListLayoutOptions,
  type SelectListTheme,
  type SelectListTruncatePrimaryContext,
} from "./tui/components/select-list.ts";
export * from "./tui/components/settings-list.ts";
export type {
  AutocompleteItem,
  AutocompleteProvider,
  AutocompleteSuggestions,
  SlashCommand,
} from "./tui/editor/autocomplete.ts";
export * from "./tui/editor/combined-provider.ts";
export * from "./tui/editor/custom-editor.ts";
export * from "./tui/editor/editor.ts";
export type { EditorComponent } from "./tui/editor/editor-component.ts";
export type { FileLister } from "./tui/editor/list-files.ts";
export * from "./tui/markdown/diff.ts";
export * from "./tui/markdown/highlight.ts";
export { getLanguageFromPath } from "./tui/markdown/languages.ts";
export { Markdown } from "./tui/markdown/markdown.ts";
export type { DefaultTextStyle, MarkdownOptions, MarkdownTheme } from "./tui/markdown/theme.ts";
