// A process has one terminal, and components written for Pi look its theme up here.
import { Listeners } from "../../base/async/listeners.ts";
import { didYouMean } from "../../base/text/suggest.ts";
import { builtInTheme } from "./built-in.ts";
import type { Theme, ThemeAppearance } from "./theme.ts";

/** Always the current theme: it changes in place. */
export const theme: Theme = builtInTheme(detectTerminalTheme());

const changes = new Listeners<[]>();
let registered: readonly Theme[] = [];

/** What COLORFGBG says of the background, or else dark. `tui.queryTerminalColors` asks the terminal itself. */
export function detectTerminalTheme(env: NodeJS.ProcessEnv = process.env): ThemeAppearance {
  return /;(7|9|1[0-5])$/.test(env.COLORFGBG ?? "") ? "light" : "dark";
}

/** The theme that a setting means on this background: a name, a "light/dark" pair, or "system", which is the default. */
export function resolveThemeSetting(setting: string | undefined, terminal: ThemeAppearance): string {
  const [light = "", dark = light] = (setting ?? "").split("/");
  const name = (terminal === "light" ? light : dark).trim();
  return name === "" || name === "system" ? terminal : name;
}

/** Themes from files, which take the place of any registered before. */
export function setRegisteredThemes(themes: readonly Theme[]): void {
  registered = [...themes];
}

export function getAvailableThemesWithPaths(): { name: string; path: string | undefined }[] {
  const names = new Set(["dark", "light", ...registered.flatMap(({ name }) => name ?? [])]);
  return [...names].map((name) => ({ name, path: getThemeByName(name)?.sourcePath }));
}

export function getAvailableThemes(): string[] {
  return getAvailableThemesWithPaths().map(({ name }) => name);
}

export function getThemeByName(name: string): Theme | undefined {
  const custom = registered.find((candidate) => candidate.name === name);
  return custom ?? (name === "dark" || name === "light" ? builtInTheme(name) : undefined);
}

export function setThemeInstance(next: Theme): void {
  Object.assign(theme, next);
  changes.notify();
}

/** An unknown name leaves the current theme as it is. */
export function setTheme(setting: string): { success: boolean; error?: string } {
  const name = resolveThemeSetting(setting, detectTerminalTheme());
  const next = getThemeByName(name);
  if (!next) return { success: false, error: `Unknown theme "${name}".${didYouMean(name, getAvailableThemes())}` };
  setThemeInstance(next);
  return { success: true };
}

/** Like `setTheme`, but an unknown name gives the built-in theme that suits the terminal. */
export function initTheme(setting = "system"): void {
  if (!setTheme(setting).success) setThemeInstance(builtInTheme(detectTerminalTheme()));
}

export function onThemeChange(listener: () => void): () => void {
  return changes.add(listener);
}
