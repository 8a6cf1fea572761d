import { wrapTextWithAnsi } from "../../../../tui/text/wrap.ts";
import { theme } from "../../../../tui/theme/current.ts";
import { excerpt } from "../excerpt.ts";
import { drawn, hanging } from "../text.ts";
import { type Look, outputOf, textOf } from "./look.ts";

const ENDING = /(?:^|\n)Command (exited with code -?\d+|timed out after [\d.]+ seconds|aborted)$/;
const FOLDED_COMMAND_LENGTH = 600;

/** A command is shown whole unless it is very long: the reader should know what ran. */
export function commandLines(command: string, width: number, expanded: boolean): string[] {
  const isShort = command.length < FOLDED_COMMAND_LENGTH && command.split("\n").length <= 8;
  const paint = (lines: string[]): string[] => lines.map((line) => theme.bold(theme.fg("toolTitle", line)));
  const rows = excerpt(command || "…", width - 2, { expanded: expanded || isShort, lines: 4, paint });
  return hanging(theme.fg("muted", "$"), rows);
}

export const bash: Look = {
  renderCall: (args, _theme, { expanded }) => drawn((width) => commandLines(textOf(args?.command), width, expanded)),
  renderResult: (result, { expanded, isPartial }, _theme, { isError }) =>
    drawn((width) => {
      const text = outputOf(result);
      const [line = "", ending] = (isError && ENDING.exec(text.slice(-80))) || [];
      const output = excerpt(text.slice(0, text.length - line.length), width, {
        expanded,
        lines: 5,
        fromEnd: true,
        isLive: isPartial,
      });
      return ending ? [...output, ...wrapTextWithAnsi(theme.fg("error", ending), width)] : output;
    }),
};
