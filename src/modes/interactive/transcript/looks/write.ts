import { countLines, excerpt } from "../excerpt.ts";
import { counted, drawn } from "../text.ts";
import { asCode, type Look, plainResult, shortPath, textOf, title } from "./look.ts";

/** While the content streams, its newest lines show. */
export const write: Look = {
  renderCall: (args, _theme, { cwd, expanded, argsComplete }) =>
    drawn((width) => {
      const content = textOf(args?.content);
      const paint = asCode(textOf(args?.path));
      return [
        ...title(width, "write", shortPath(args?.path, cwd), `  ${counted(countLines(content), "line")}`),
        ...excerpt(content, width, { expanded, lines: 8, fromEnd: !argsComplete, isLive: !argsComplete, paint }),
      ];
    }),
  renderResult: (result, options, theme, context) =>
    context.isError ? plainResult(result, options, theme, context) : drawn(() => []),
};
