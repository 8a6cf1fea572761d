// Notes that outlast compaction: the model adds them with a tool, and /notes shows them.
import type { ExtensionAPI, ExtensionContext } from "pinion-agent";

/** Read from the branch each time, so the notes are right after a fork or a move in the tree. */
function notesOf(ctx: ExtensionContext): string[] {
  return ctx.sessionManager
    .getBranch()
    .flatMap((entry) => (entry.type === "custom" && entry.customType === "note" ? `- ${entry.data}` : []));
}

export default function notes(pi: ExtensionAPI): void {
  pi.registerTool({
    name: "note",
    label: "Note",
    description: "Keeps one fact for the rest of this session.",
    parameters: { type: "object", properties: { fact: { type: "string" } }, required: ["fact"] },
    async execute(_id, { fact }) {
      pi.appendEntry("note", fact);
      return { content: [{ type: "text", text: "Noted." }], details: undefined };
    },
  });

  pi.on("before_agent_start", (event, ctx) => {
    event.systemPromptOptions.sections.notes = notesOf(ctx).join("\n");
  });

  pi.registerCommand("notes", {
    description: "Show this session's notes",
    handler: (_args, ctx) => ctx.ui.notify(notesOf(ctx).join("\n") || "There are no notes."),
  });
}
