import { drawn } from "../text.ts";
import { type Look, plainResult, shownPath, textOf, title } from "./look.ts";

function search(name: string): Look {
  return {
    renderCall(args, _theme, { cwd }) {
      const places = [shownPath(args?.path, cwd), textOf(args?.glob)].filter(Boolean).join(", ");
      return drawn((width) => title(width, name, textOf(args?.pattern), places && ` in ${places}`));
    },
    renderResult: plainResult,
  };
}

export const grep = search("grep");
export const find = search("find");

export const ls: Look = {
  renderCall: (args, _theme, { cwd }) => drawn((width) => title(width, "ls", shownPath(args?.path, cwd) || ".")),
  renderResult: plainResult,
};
