import type { CustomUIOptions, ExtensionUIContext, ExtensionUIDialogOptions } from "../../extensions/types/ui.ts";
import type { AgentSession } from "../../sdk/agent-session.ts";
import type { AgentSessionRuntime } from "../../sdk/session-runtime.ts";
import type { Component } from "../../tui/component.ts";
import type { KeybindingsManager } from "../../tui/keys/keybindings.ts";
import type { TUI } from "../../tui/tui.ts";

export interface ShowOptions extends CustomUIOptions {
  /** A list that is soon closed: the lines that it pushes off the screen come back then. */
  restoresScroll?: boolean;
}

export interface InputOptions extends ExtensionUIDialogOptions {
  /** Shows dots for what is typed. */
  masked?: boolean;
}

export type Panel = Component & { dispose?(): void };

/** All that a dialog needs. */
export type PanelHost = Pick<App, "tui" | "show">;

/** What a command may do with the terminal. */
export interface App extends Pick<ExtensionUIContext, "select" | "confirm" | "notify"> {
  readonly runtime: AgentSessionRuntime;
  /** The current session. The screen follows by itself when the runtime replaces it. */
  readonly session: AgentSession;
  readonly tui: TUI;
  readonly keybindings: KeybindingsManager;
  readonly editor: {
    getText(): string;
    setText(text: string): void;
    paste(text: string): void;
    /** Puts texts before the draft. */
    prepend(texts: string[]): void;
    addToHistory(text: string): void;
  };
  readonly submitter: { restoreQueued(): boolean };
  /** Puts a component in place of the editor, with the focus, until it calls `done`. */
  show<T>(factory: (done: (result: T) => void) => Panel | Promise<Panel>, options?: ShowOptions): Promise<T>;

  input(title: string, placeholder?: string, options?: InputOptions): Promise<string | undefined>;

  /** Adds a component to the transcript. */
  print(component: Component): void;
  /** Applies the settings, theme and key files as they are now. */
  reconfigure(): void;
  /** Does that, and prints the session's branch from scratch. */
  redraw(): void;
  /** Shows a spinner while `work` runs. Escape aborts its signal, and the result is then undefined. */
  withLoader<T>(label: string, work: (signal: AbortSignal) => Promise<T>): Promise<T | undefined>;
  quit(): void;
}
