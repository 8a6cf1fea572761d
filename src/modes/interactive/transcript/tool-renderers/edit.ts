import { excerpt } from "../excerpt.ts";
import { richText } from "../stage.ts";
import { drawn } from "../text.ts";
import { type Look, plainResult, shownPath, textOf, title } from "./look.ts";

const paint = (lines: string[]): string[] => richText().renderDiff(lines.join("\n")).split("\n");
const isVital = (line: string): boolean => /^[-+]/.test(line);

export const edit: Look = {
  renderCall: (args, _theme, { cwd }) => drawn((width) => title(width, "edit", shownPath(args?.path, cwd))),
  renderResult(result, options, theme, context) {
    const diff = textOf(result.details?.diff);
    if (context.isError || !diff) return plainResult(result, options, theme, context);
    return drawn((width) => excerpt(diff, width, { expanded: options.expanded, lines: 24, paint, isVital }));
  },
};
