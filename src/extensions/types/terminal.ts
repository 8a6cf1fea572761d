import type { Loose } from "../../base/loose.ts";

export type AutocompleteItem = Loose;
export type AutocompleteProvider = Loose;
export type Component = Loose;
export type EditorComponent = Loose;
export type EditorTheme = Loose;
export type KeybindingsManager = Loose;
export type OverlayHandle = Loose;
export type OverlayOptions = Loose;
export type Theme = Loose;
export type TUI = Loose;
