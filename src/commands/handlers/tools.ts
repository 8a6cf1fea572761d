import { UsageError } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json.ts";
import { didYouMean } from "../../base/suggest.ts";
import type { TOOL_COMMANDS } from "../../protocol/commands/tools.ts";
import type { Handlers } from "../handler.ts";

export const toolHandlers: Handlers<keyof typeof TOOL_COMMANDS> = {
  get_tools(_, { session }) {
    const active = new Set(session.getActiveToolNames());
    const tools = session.getAllTools().map(({ name, description, parameters }) => ({
      name,
      description,
      parameters: parameters as JsonObject,
      active: active.has(name),
    }));
    return { tools };
  },
  set_active_tools({ toolNames }, { session }) {
    const known = session.getAllTools().map(({ name }) => name);
    const unknown = toolNames.find((name) => !known.includes(name));
    if (unknown !== undefined)
      throw new UsageError(`Unknown tool "${unknown}" in toolNames.${didYouMean(unknown, known)}`);
    session.setActiveToolsByName(toolNames);
  },
  register_tools: ({ tools }, { session, clientTools }) => clientTools.replace(session, tools),
  tool_response: (answer, { clientTools }) => ({ open: clientTools.answer(answer) }),
  bash({ command, excludeFromContext }, { session, id, signal }) {
    if (signal?.aborted) return { output: "", cancelled: true, truncated: false };
    return session.executeBash(command, undefined, { excludeFromContext, id });
  },
  abort_bash: (_, { session }) => session.abortBash(),
};
