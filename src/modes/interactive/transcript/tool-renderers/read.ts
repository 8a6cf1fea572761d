import { formatReadLineRange } from "../../../../tools/read/line-range.ts";
import { excerpt } from "../excerpt.ts";
import { drawn } from "../text.ts";
import { asCode, type Look, outputOf, plainResult, shownPath, textOf, title } from "./look.ts";

/** Folded, it is one line: the reader has the file already. */
export const read: Look = {
  renderCall: (args, _theme, { cwd }) =>
    drawn((width) => title(width, "read", shownPath(args?.path, cwd), formatReadLineRange(args?.offset, args?.limit))),
  renderResult(result, options, theme, context) {
    const { args, isError } = context;
    if (isError || result.content.some(({ type }) => type !== "text"))
      return plainResult(result, options, theme, context);
    const paint = asCode(textOf(args?.path), Math.max(0, (Number(args?.offset) || 1) - 1));
    return drawn((width) =>
      options.expanded ? excerpt(outputOf(result), width, { expanded: true, lines: 0, paint }) : [],
    );
  },
};
