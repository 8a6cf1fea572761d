export { getAvailableThemesWithPaths, getThemeByName, theme } from "../tui/theme/current.ts";
