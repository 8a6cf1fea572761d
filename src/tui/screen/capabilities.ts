import { getTerminalColorMode } from "../theme/color.ts";

export interface TerminalCapabilities {
  images: "kitty" | "iterm2" | null;
  trueColor: boolean;
  hyperlinks: boolean;
}

/** What the toolkit makes use of. It draws no pictures, and writes links as text. */
export function getCapabilities(): TerminalCapabilities {
  return { images: null, trueColor: getTerminalColorMode() === "truecolor", hyperlinks: false };
}
