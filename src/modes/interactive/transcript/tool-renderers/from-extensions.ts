import type { ToolRenderers } from "../../../../extensions/types/tools.ts";
import type { DisplayContext } from "../display-context.ts";
import { withoutControls } from "../text.ts";
import { BUILT_IN, type BuiltInRenderers } from "./built-in.ts";

/** An extension's renderers for a tool. One that it leaves out, or leaves built in, is absent. */
export function extensionRenderers(name: string, { session, overrides }: DisplayContext): ToolRenderers {
  const builtIn = BUILT_IN.get(name);
  const registered = (): ToolRenderers | undefined => {
    const tool = overrides?.toolRenderers ?? (session?.getToolDefinition(name) as ToolRenderers | undefined);
    if (!tool) return builtIn;
    const { renderShell, renderCall = builtIn?.renderCall, renderResult = builtIn?.renderResult } = tool;
    return { renderShell, renderCall, renderResult };
  };
  try {
    const runner = session?.extensionRunner;
    return sanitized((runner ? runner.resolveToolRenderers(name, registered) : registered()) ?? {}, builtIn);
  } catch {
    return sanitized(registered() ?? {}, builtIn);
  }
}

/** What a renderer draws may hold colours, so a model's or a tool's own are taken out of what it is given. */
function sanitized(
  { renderShell, renderCall, renderResult }: ToolRenderers,
  builtIn: BuiltInRenderers | undefined,
): ToolRenderers {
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
