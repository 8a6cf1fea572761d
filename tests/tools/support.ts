import { createBuiltInToolDefinitions } from "../../src/tools/built-in.ts";
import { scratch } from "../support/scratch.ts";

/** A scratch project and a way to call the tools in it. */
export function project(options?) {
  const folder = scratch();
  const tools = createBuiltInToolDefinitions(folder.cwd, options);
  async function call(name, args, { signal, onUpdate, ctx } = {}) {
    const tool = tools.find((each) => each.name === name);
    const result = await tool.execute("id", tool.prepareArguments?.(args) ?? args, signal, onUpdate, ctx);
    return { ...result, text: result.content[0].text };
  }
  const edit = (path, oldText, newText, encoding?) => call("edit", { path, edits: [{ oldText, newText }], encoding });
  return { ...folder, call, edit };
}
