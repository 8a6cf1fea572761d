import { basename } from "node:path";
import { stripControls } from "../../base/text/terminal-text.ts";
import { VERSION } from "../../base/version.ts";
import type { AgentSession } from "../../sdk/agent-session.ts";
import { type Component, renderGuarded } from "../../tui/component.ts";
import { keyHint, rawKeyHint } from "../../tui/keys/hints.ts";
import { wrapTextWithAnsi } from "../../tui/text/wrap.ts";
import { theme } from "../../tui/theme/current.ts";
import { TUI } from "../../tui/tui.ts";
import type { App } from "./app.ts";
import { shortPath } from "./short-path.ts";

/** The name, the first keys to know, and what was loaded. */
export function startupHeader(app: App, verbose: boolean): Component {
  return {
    invalidate(): void {},
    render(width: number): string[] {
      const quiet = !verbose && app.session.settingsManager.current.quietStartup;
      if (quiet === true) return [];
      const hints = [rawKeyHint("/", "commands"), rawKeyHint("@", "files"), rawKeyHint("!", "shell")];
      const lines = [
        `${theme.bold(theme.fg("accent", "Pinion"))} ${theme.fg("dim", VERSION)}`,
        [...hints, rawKeyHint("/hotkeys", "keys"), keyHint("app.exit", "quit")].join("  "),
        ...(quiet ? [] : loaded(app.session)),
      ];
      return ["", ...lines.flatMap((line) => wrapTextWithAnsi(line, Math.max(1, width - 2))).map((row) => ` ${row}`)];
    },
  };
}

function loaded({ resourceLoader }: AgentSession): string[] {
  const kinds = {
    Context: resourceLoader.getAgentsFiles().agentsFiles.map(({ path }) => shortPath(path)),
    Skills: resourceLoader.getSkills().skills.map(({ name }) => name),
    Prompts: resourceLoader.getPrompts().prompts.map(({ name }) => `/${name}`),
    Extensions: resourceLoader
      .getExtensions()
      .extensions.filter(({ hidden }) => !hidden)
      .map(({ path }) => basename(path.replace(/.index\.[jt]s$/, ""))),
  };
  return Object.entries(kinds).flatMap(([kind, names]) =>
    names.length > 0 ? theme.fg("dim", stripControls(`${kind}: ${names.join(", ")}`)) : [],
  );
}

/**
 * A TUI with a header above all that is committed. The header stays live until something follows it, so that a theme
 * or an extension can change it at the start without a reprint.
 */
export class HeaderTUI extends TUI {
  #header: Component | undefined;
  #hasPrinted = false;

  setHeader(header: Component, reprintBody: (width: number) => readonly string[]): void {
    this.#header = header;
    this.onReprint = (width) => {
      const body = reprintBody(width);
      this.#hasPrinted = body.length > 0;
      return this.#hasPrinted ? [...this.#headerLines(width), ...body] : [];
    };
  }

  /** Shows a change to what may be printed already. */
  refresh(): void {
    this.requestRender(this.#hasPrinted);
  }

  override commit(lines: readonly string[]): void {
    if (lines.length === 0) return;
    if (!this.#hasPrinted) super.commit(this.#headerLines(this.terminal.columns));
    this.#hasPrinted = true;
    super.commit(lines);
  }

  override render(width: number): readonly string[] {
    // The children come first, since they may commit as they draw.
    const live = super.render(width);
    return this.#hasPrinted ? live : [...this.#headerLines(width), ...live];
  }

  override stop(): void {
    // The live region is about to be committed, which puts the header before it.
    if (!this.#hasPrinted) this.commit([""]);
    super.stop();
  }

  #headerLines(width: number): readonly string[] {
    return this.#header ? renderGuarded(this.#header, width) : [];
  }
}
