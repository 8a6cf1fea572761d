// Keeps the model's edits away from files whose path holds a word: pinion -e protect-files.ts --protect .env
import { type ExtensionAPI, isToolCallEventType } from "pinion-agent";

export default function protectFiles(pi: ExtensionAPI): void {
  pi.registerFlag("protect", {
    type: "string",
    default: ".env",
    description: "Ask before changing paths that hold this",
  });

  pi.on("tool_call", async (event, ctx) => {
    if (!isToolCallEventType("write", event) && !isToolCallEventType("edit", event)) return undefined;
    const { path } = event.input;
    if (!path.includes(String(pi.getFlag("protect")))) return undefined;
    // Where nobody can be asked, the answer is no.
    const allowed = await ctx.ui.confirm("Change a protected file?", path);
    return allowed ? undefined : { block: true, reason: `${path} is protected.` };
  });
}
