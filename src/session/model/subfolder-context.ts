import type { AgentMessage } from "../../agent/messages.ts";
import type { ToolCall } from "../../ai/types/messages.ts";
import { isRecord } from "../../base/json/json.ts";
import { isWithin, selfAndAncestors } from "../../config/paths.ts";
import type { CustomMessage } from "../../history/messages.ts";
import type { InstructionFile } from "../../resources/instruction-file.ts";
import { quoteInstructions } from "../../resources/system-prompt.ts";
import { pathsNamedBy } from "../../tools/named-paths.ts";
import { DEFAULT_MAX_BYTES } from "../../tools/truncate.ts";

const CUSTOM_TYPE = "pinion-subfolder-context";

/** A folder's context file after its imports, and what was left out. */
export type LoadFolderContext = (folder: string) => Promise<{ files: InstructionFile[]; warnings: string[] }>;

/**
 * A message for each subfolder with a context file that the latest tool calls worked in. The conversation is the only
 * record of what was told, so a resumed session repeats nothing, and what a compaction removed is told again.
 */
export async function subfolderContext(
  messages: AgentMessage[],
  cwd: string,
  load: LoadFolderContext,
): Promise<CustomMessage[]> {
  const folders = new Set(
    latestCalls(messages)
      .flatMap((call) => pathsNamedBy(call, cwd))
      .flatMap((path) => selfAndAncestors(path).reverse())
      .filter((folder) => folder !== cwd && isWithin(folder, cwd)),
  );
  const untold = [...folders].filter((folder) => !messages.some((message) => isAbout(message, folder)));
  const loaded = await Promise.all(untold.map(async (folder) => ({ folder, ...(await load(folder)) })));
  return loaded.flatMap(({ folder, files, warnings }) => {
    if (files.length + warnings.length === 0) return [];
    const content = [describe(files), ...warnings].filter(Boolean).join("\n\n");
    const details = { folder };
    return { role: "custom", customType: CUSTOM_TYPE, content, display: false, details, timestamp: Date.now() };
  });
}

/** The calls whose results end the conversation. A file tool that failed did no work; a command that failed did. */
function latestCalls(messages: AgentMessage[]): ToolCall[] {
  const at = messages.findLastIndex(({ role }) => role === "assistant");
  const reply = messages[at];
  if (reply?.role !== "assistant") return [];
  const worked = new Set(
    messages
      .slice(at + 1)
      .flatMap((each) =>
        each.role === "toolResult" && (!each.isError || each.toolName === "bash") ? each.toolCallId : [],
      ),
  );
  return reply.content.filter((block): block is ToolCall => block.type === "toolCall" && worked.has(block.id));
}

function isAbout(message: AgentMessage, folder: string): boolean {
  if (message.role !== "custom" || message.customType !== CUSTOM_TYPE) return false;
  return isRecord(message.details) && message.details.folder === folder;
}

function describe(files: InstructionFile[]): string {
  if (files.length === 0) return "";
  const quoted = files.map(quoteInstructions).join("\n\n");
  const fits = Buffer.byteLength(quoted) <= DEFAULT_MAX_BYTES;
  const body = fits ? quoted : `Read them first: ${files.map(({ path }) => JSON.stringify(path)).join(", ")}`;
  return `A folder that you are working in has its own instructions. Follow them for the files in it, and go on with the task.\n\n${body}`;
}
