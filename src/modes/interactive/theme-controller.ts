import type { Diagnostic } from "../../base/diagnostic.ts";
import type { TerminalColors } from "../../tui/screen/terminal-colors.ts";
import { isLightColor } from "../../tui/theme/color.ts";
import { detectTerminalTheme, resolveThemeSetting, setRegisteredThemes, setTheme } from "../../tui/theme/current.ts";
import type { App } from "./app.ts";

const ANSWER_WAIT_MS = 100;

/** Picks the theme from the settings, the command line and the terminal's background. */
export class ThemeController {
  readonly #app: App;
  #background = detectTerminalTheme();
  #override: string | undefined;
  #saved: string | undefined;

  constructor(app: App, override: string | undefined) {
    this.#app = app;
    this.#override = override;
    this.#saved = app.session.settingsManager.current.theme;
  }

  apply(): Diagnostic[] {
    const { resourceLoader, settingsManager } = this.#app.session;
    const { themes, diagnostics } = resourceLoader.getThemes();
    setRegisteredThemes(themes);
    // A choice that the user makes in the session outranks the one that they started it with.
    if (settingsManager.current.theme !== this.#saved) this.#override = undefined;
    this.#saved = settingsManager.current.theme;
    const { error } = setTheme(resolveThemeSetting(this.#override ?? this.#saved, this.#background));
    if (error) setTheme(this.#background);
    const problems = [...diagnostics.map(({ message }) => message), ...(error ? [error] : [])];
    return problems.map((message) => ({ type: "warning", message }));
  }

  /** An extension's choice, which holds for this run. */
  choose(setting: string): { success: boolean; error?: string } {
    const outcome = setTheme(resolveThemeSetting(setting, this.#background));
    if (outcome.success) this.#override = setting;
    return outcome;
  }

  async detectBackground(): Promise<void> {
    const take = ({ background }: TerminalColors): void => {
      const appearance = background && (isLightColor(background) ? "light" : "dark");
      if (!appearance || appearance === this.#background) return;
      this.#background = appearance;
      this.apply();
    };
    take(await this.#app.tui.queryTerminalColors({ timeoutMs: ANSWER_WAIT_MS, onLateReply: take }));
  }
}
