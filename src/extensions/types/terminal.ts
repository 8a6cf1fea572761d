export type { Component } from "../../tui/component.ts";
export type { AutocompleteItem, AutocompleteProvider } from "../../tui/editor/autocomplete.ts";
export type { EditorComponent, EditorTheme } from "../../tui/editor/editor.ts";
export type { KeybindingsManager } from "../../tui/keys/keybindings.ts";
export type { OverlayHandle, OverlayOptions } from "../../tui/screen/overlay-stack.ts";
export type { Theme } from "../../tui/theme/theme.ts";
export type { TUI } from "../../tui/tui.ts";
