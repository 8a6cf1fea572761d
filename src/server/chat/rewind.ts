import { contentText, type UserMessage } from "../../ai/types/messages.ts";
import type { SessionEntry } from "../../history/entries.ts";
import { HostError } from "../host/host.ts";
import type { ChatSession } from "./session.ts";
import type { Prompt, Replaced } from "./types.ts";

type StoredPrompt = UserMessage & { entryId: string };

interface Branch {
  entries: SessionEntry[];
  leafId: string | null;
}

export const outdated = (): HostError =>
  new HostError("conflict", "These messages are no longer the session's. Load them again.");

/**
 * Moves the session to before the message that the user edits or sends again, and calls `send` there. The old branch
 * stays in the history, and the session returns to it if `send` is refused, or only repeats an earlier request.
 */
export async function sendInstead<Sent extends { eventId: number }>(
  session: ChatSession,
  replaced: Replaced,
  prompt: Prompt,
  send: () => Promise<Sent>,
): Promise<Sent> {
  const { data: branch, eventId: before } = await session.command<Branch>({ type: "get_entries" });
  const target = findReplaced(promptsOn(branch), replaced, prompt);
  // The message may never have arrived, as when its request was refused.
  if (!target) return send();
  const moveTo = (targetId: string | null): Promise<{ data: { cancelled: boolean } }> =>
    session.command({ type: "navigate_tree", targetId });
  if ((await moveTo(target.entryId)).data.cancelled)
    throw new HostError("conflict", "An extension refused to go back to that message.");
  let sent: Sent | undefined;
  try {
    sent = await send();
    return sent;
  } finally {
    // This fails if another request has started a run meanwhile, and the first refusal is the one to report.
    if (!sent || sent.eventId < before) await moveTo(branch.leafId).catch(() => {});
  }
}

function findReplaced(prompts: StoredPrompt[], replaced: Replaced, prompt: Prompt): StoredPrompt | undefined {
  const known = prompts.findLast(
    ({ timestamp, messageId }) => timestamp === replaced.timestamp || (messageId && messageId === prompt.messageId),
  );
  if (known) return known;
  const before = prompts.findIndex(({ timestamp }) => timestamp === replaced.follows);
  if (before === -1 && replaced.follows !== undefined) throw outdated();
  // Only a message that was stored without its id is left to be found by its place.
  const firstWithId = prompts.findIndex(({ messageId }) => messageId);
  const later = prompts.slice(before + 1, firstWithId === -1 ? undefined : firstWithId);
  return replaced.isEdit ? later[0] : later.findLast(({ content }) => contentText(content) === prompt.message);
}

function promptsOn({ entries, leafId }: Branch): StoredPrompt[] {
  const prompts: StoredPrompt[] = [];
  let wanted = leafId;
  for (const entry of entries.toReversed()) {
    if (entry.id !== wanted) continue;
    wanted = entry.parentId;
    if (entry.type === "message" && entry.message.role === "user")
      prompts.push({ ...entry.message, entryId: entry.id });
  }
  return prompts.reverse();
}
