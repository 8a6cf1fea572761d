export { loadThemeFile } from "../tui/theme/theme-file.ts";
