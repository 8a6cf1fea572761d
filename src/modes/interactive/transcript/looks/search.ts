import { drawn } from "../text.ts";
import { type Look, plainResult, shortPath, textOf, title } from "./look.ts";

function search(name: string): Look {
  return {
    renderCall(args, _theme, { cwd }) {
      const places = [shortPath(args?.path, cwd), textOf(args?.glob)].filter(Boolean).join(", ");
      return drawn((width) => title(width, name, textOf(args?.pattern), places && ` in ${places}`));
    },
    renderResult: plainResult,
  };
}

export const grep = search("grep");
export const find = search("find");

export const ls: Look = {
  renderCall: (args, _theme, { cwd }) => drawn((width) => title(width, "ls", shortPath(args?.path, cwd) || ".")),
  renderResult: plainResult,
};
