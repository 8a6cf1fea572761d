import type { AgentSession } from "../../../sdk/agent-session.ts";
import type { BashResult } from "../../../tools/bash/run-shell.ts";
import type { Component } from "../../../tui/component.ts";
import type { TUI } from "../../../tui/tui.ts";
import type { NoticeLevel } from "../../../view/items.ts";
import type { DisplayContext } from "./display-context.ts";
import { EventPresenter, storedConversation } from "./event-presenter.ts";
import { Printer } from "./printer.ts";
import { ShellCard } from "./shell-card.ts";
import { notice } from "./text.ts";

export interface RunningShell {
  append(chunk: string): void;
  finish(result: BashResult): void;
}

/** The conversation on the screen. As a component it draws only the unfinished end; the rest is committed. */
export class TranscriptView implements Component, DisplayContext {
  session: AgentSession | undefined;
  /** The label shown in place of hidden thinking. */
  hiddenThinkingLabel: string | undefined;
  readonly #tui: TUI;
  readonly #printer: Printer;
  /** A command may run for hours, so it stays below the conversation instead of holding it up. */
  readonly #shells = new Set<ShellCard>();
  #toolsExpanded = false;
  #thinkingHidden = false;
  #detach: (() => void) | undefined;

  constructor(tui: TUI) {
    this.#tui = tui;
    this.#printer = new Printer((lines) => tui.commit(lines));
  }

  get toolsExpanded(): boolean {
    return this.#toolsExpanded;
  }

  set toolsExpanded(expanded: boolean) {
    if (expanded !== this.#toolsExpanded) this.requestReprint();
    this.#toolsExpanded = expanded;
  }

  get thinkingHidden(): boolean {
    return this.#thinkingHidden;
  }

  set thinkingHidden(hidden: boolean) {
    if (hidden !== this.#thinkingHidden) this.requestReprint();
    this.#thinkingHidden = hidden;
  }

  /** Prints a session's history and follows it. A later call, for another session or branch, starts a clean screen. */
  attach(session: AgentSession): void {
    this.dispose();
    if (this.session) this.#printer.clear();
    this.requestReprint();
    this.session = session;
    this.#printer.add(storedConversation(this, session.sessionManager.buildContextEntries()));
    const presenter = new EventPresenter(this, (entry) => this.#printer.add(entry));
    const unsubscribe = session.subscribe((event) => {
      presenter.handleEvent(event);
      this.requestRender();
    });
    this.#detach = () => {
      unsubscribe();
      presenter.close();
    };
    this.requestRender();
  }

  /** Prints a component once, after all that came before it. */
  print(component: Component): void {
    this.#printer.add({ part: component, messages: 0 });
    this.requestRender();
  }

  notify(text: string, type: NoticeLevel = "info"): void {
    this.print(notice(String(text), type));
  }

  startShell(command: string, excluded: boolean): RunningShell {
    const card = new ShellCard(this, command, excluded);
    this.#shells.add(card);
    this.requestRender();
    return {
      append: (chunk) => {
        card.append(chunk);
        this.requestRender();
      },
      finish: (result) => {
        if (this.#shells.delete(card)) this.#printer.add({ part: card.finish(result), messages: 1 });
        this.requestRender();
      },
    };
  }

  render(width: number): string[] {
    return [...this.#printer.render(width), ...[...this.#shells].flatMap((card) => card.render(width))];
  }

  /** For `tui.onReprint`: the recent part of all that was committed, drawn again. */
  reprint(width: number): string[] {
    return this.#printer.reprint(width);
  }

  /** Committed lines change only with a reprint, which draws every part again. */
  invalidate(): void {}

  requestRender(): void {
    this.#tui.requestRender();
  }

  /** Before the first session nothing needs it. */
  requestReprint(): void {
    if (this.session) this.#tui.reprint();
  }

  reprintRecent(grownBy: number): void {
    this.#tui.reprintRecent(grownBy);
  }

  dispose(): void {
    this.#detach?.();
    this.#detach = undefined;
  }
}
