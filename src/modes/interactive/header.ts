import { basename } from "node:path";
import { stripControls } from "../../base/text/terminal-text.ts";
import { VERSION } from "../../base/version.ts";
import type { AgentSession } from "../../sdk/agent-session.ts";
import type { Component } from "../../tui/component.ts";
import { keyHint, rawKeyHint } from "../../tui/keys/hints.ts";
import { wrapTextWithAnsi } from "../../tui/text/wrap.ts";
import { theme } from "../../tui/theme/current.ts";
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
