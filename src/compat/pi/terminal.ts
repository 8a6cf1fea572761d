// Pi's main package also offers these parts of the terminal toolkit. The toolkit loads when one is first used.
import { lazyFunction, lazyModule } from "../../base/lazy-module.ts";
// biome-ignore lint/style/noRestrictedImports: only the type of the entry that loads at first use
import type * as Tui from "../../tui.ts";

const tui = lazyModule<typeof Tui>("tui");
const lazy = <Name extends keyof typeof Tui>(name: Name): (typeof Tui)[Name] =>
  lazyFunction(() => tui()[name] as object) as (typeof Tui)[Name];

export const BorderedLoader: typeof Tui.BorderedLoader = lazy("BorderedLoader");
export type BorderedLoader = Tui.BorderedLoader;
export const CustomEditor: typeof Tui.CustomEditor = lazy("CustomEditor");
export type CustomEditor = Tui.CustomEditor;
export const DynamicBorder: typeof Tui.DynamicBorder = lazy("DynamicBorder");
export type DynamicBorder = Tui.DynamicBorder;
export const Theme: typeof Tui.Theme = lazy("Theme");
export type Theme = Tui.Theme;

export const getLanguageFromPath: typeof Tui.getLanguageFromPath = lazy("getLanguageFromPath");
export const getMarkdownTheme: typeof Tui.getMarkdownTheme = lazy("getMarkdownTheme");
export const getSelectListTheme: typeof Tui.getSelectListTheme = lazy("getSelectListTheme");
export const getSettingsListTheme: typeof Tui.getSettingsListTheme = lazy("getSettingsListTheme");
export const highlightCode: typeof Tui.highlightCode = lazy("highlightCode");
export const initTheme: typeof Tui.initTheme = lazy("initTheme");
export const keyHint: typeof Tui.keyHint = lazy("keyHint");
export const keyText: typeof Tui.keyText = lazy("keyText");
export const rawKeyHint: typeof Tui.rawKeyHint = lazy("rawKeyHint");
export const renderDiff: typeof Tui.renderDiff = lazy("renderDiff");
export const truncateToVisualLines: typeof Tui.truncateToVisualLines = lazy("truncateToVisualLines");

export type { VisualTruncateResult } from "../../tui/components/text.ts";
export type { AppKeybinding } from "../../tui/keys/default-bindings.ts";
export type { KeybindingsManager } from "../../tui/keys/keybindings.ts";
export type { RenderDiffOptions } from "../../tui/markdown/diff.ts";
export type { ThemeAppearance, ThemeStyle } from "../../tui/theme/theme.ts";
export type { ThemeBg, ThemeColor, ThemeToken } from "../../tui/theme/tokens.ts";
