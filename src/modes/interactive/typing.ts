import { setTimeout as sleep } from "node:timers/promises";
import type { Component } from "../../tui/component.ts";
import { typedText } from "../../tui/editor/editing-keys.ts";
import { getKeybindings } from "../../tui/keys/keybindings.ts";
import { PASTE_START } from "../../tui/text/escapes.ts";
import type { TUI } from "../../tui/tui.ts";

const PAUSE_MS = 1000;

/** Keeps a question from opening in the middle of a sentence, whose rest it would swallow, and whose Enter would answer it. */
export class Typing {
  readonly #tui: TUI;
  #last: { at: number; into: Component | null } | undefined;

  constructor(tui: TUI) {
    this.#tui = tui;
    tui.addInputListener((data) => {
      this.#last = isWriting(data) ? { at: performance.now(), into: tui.getFocusedComponent() } : undefined;
      return undefined;
    });
  }

  /** `open`, held back for as long as the user goes on writing. */
  afterPause<Args extends unknown[], Result>(
    open: (...args: Args) => Promise<Result>,
  ): (...args: Args) => Promise<Result> {
    return async (...args) => {
      while (this.#timeToPause() > 0) await sleep(this.#timeToPause());
      return open(...args);
    };
  }

  #timeToPause(): number {
    if (this.#tui.terminal.isPasting) return PAUSE_MS;
    const last = this.#last;
    return last?.into === this.#tui.getFocusedComponent() ? last.at + PAUSE_MS - performance.now() : 0;
  }
}

function isWriting(data: string): boolean {
  const edits = ["tui.editor.deleteCharBackward", "tui.editor.deleteWordBackward", "tui.input.newLine"] as const;
  const isEdit = edits.some((action) => getKeybindings().matches(data, action));
  return isEdit || data.startsWith(PASTE_START) || typedText(data) !== undefined;
}
