import { counted } from "../../../../base/text/format.ts";
import { countLines } from "../../../../base/text/line-count.ts";
import { excerpt } from "../excerpt.ts";
import { drawn } from "../text.ts";
import { asCode, type Look, plainResult, shownPath, textOf, title } from "./look.ts";

/** While the content streams, its newest lines show. */
export const write: Look = {
  renderCall: (args, _theme, { cwd, expanded, argsComplete }) =>
    drawn((width) => {
      const content = textOf(args?.content);
      const paint = asCode(textOf(args?.path));
      return [
        ...title(width, "write", shownPath(args?.path, cwd), `  ${counted(countLines(content), "line")}`),
        ...excerpt(content, width, { expanded, lines: 8, fromEnd: !argsComplete, isLive: !argsComplete, paint }),
      ];
    }),
  renderResult: (result, options, theme, context) =>
    context.isError ? plainResult(result, options, theme, context) : drawn(() => []),
};
