import type { ToolRenderers } from "../../../../extensions/types/tools.ts";
import { excerpt } from "../excerpt.ts";
import type { Stage } from "../stage.ts";
import { drawn, withoutControls } from "../text.ts";
import { bash } from "./bash.ts";
import { edit } from "./edit.ts";
import { type Look, plainResult, title } from "./look.ts";
import { read } from "./read.ts";
import { find, grep, ls } from "./search.ts";
import { write } from "./write.ts";

const BUILT_IN = new Map(Object.entries({ bash, edit, find, grep, ls, read, write }));

/** The look of a tool that no extension draws. */
export function lookOf(name: string): Look {
  return (
    BUILT_IN.get(name) ?? {
      renderCall: (args, _theme, { expanded }) =>
        drawn((width) => {
          const pairs = Object.entries(args ?? {}).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
          if (!expanded) return title(width, name, "", pairs.join(", "));
          return [...title(width, name, ""), ...excerpt(pairs.join("\n"), width, { expanded, lines: 0 })];
        }),
      renderResult: plainResult,
    }
  );
}

/** What extensions want for a tool. A half that they leave out, or leave built in, is absent. */
export function renderersOf(name: string, { session, given }: Stage): ToolRenderers {
  const builtIn = BUILT_IN.get(name);
  const registered = (): ToolRenderers | undefined => {
    const tool = given?.toolRenderers ?? (session?.getToolDefinition(name) as ToolRenderers | undefined);
    if (!tool) return builtIn;
    const { renderShell, renderCall = builtIn?.renderCall, renderResult = builtIn?.renderResult } = tool;
    return { renderShell, renderCall, renderResult };
  };
  try {
    const runner = session?.extensionRunner;
    return guarded((runner ? runner.resolveToolRenderers(name, registered) : registered()) ?? {}, builtIn);
  } catch {
    return guarded(registered() ?? {}, builtIn);
  }
}

/** What a renderer draws may hold colours, so a model's or a tool's own are taken out of what it is given. */
function guarded({ renderShell, renderCall, renderResult }: ToolRenderers, builtIn: Look | undefined): ToolRenderers {
  const own: ToolRenderers = { renderShell };
  if (renderCall && renderCall !== builtIn?.renderCall)
    own.renderCall = (raw, theme, context) => {
      const args = withoutControls(raw);
      return renderCall(args, theme, { ...context, args });
    };
  if (renderResult && renderResult !== builtIn?.renderResult)
    own.renderResult = (result, options, theme, context) =>
      renderResult(withoutControls(result), options, theme, { ...context, args: withoutControls(context.args) });
  return own;
}
