export { InteractiveMode } from "../modes/interactive/interactive-mode.ts";
