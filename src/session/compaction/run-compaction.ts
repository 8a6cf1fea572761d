import type { AgentMessage } from "../../agent/messages.ts";
import { contentText, type ImageContent } from "../../ai/types/messages.ts";
import { PinionError } from "../../base/errors.ts";
import { convertToLlm } from "../../history/messages.ts";
import { announceEntry, type SessionCore } from "../core.ts";
import { findStandIn, markStandIn } from "../model/stored-selection.ts";
import { type CompactionPlan, planCompaction, type Situation } from "./plan.ts";
import { quotePrompts } from "./prompts.ts";
import { removedBy, summarizeCompaction } from "./summaries.ts";
import { requireModel, sessionSummaryModel } from "./summary-model.ts";
import { estimateAll, fitToWindow } from "./tokens.ts";
import type { CompactionAttempt, CompactionRequest, CompactionResult } from "./types.ts";

const PROMPT_IMAGES = "prompt-images";

/** Plans, summarizes, stores. `quoted` holds the prompts that earlier compactions removed, and gains this one's. */
export async function runCompaction(
  core: SessionCore,
  request: CompactionRequest,
  tokensBefore: number,
  quoted: WeakSet<AgentMessage>,
  attempt: CompactionAttempt,
): Promise<CompactionResult> {
  const { reason, signal, prompts = [] } = request;
  const plan = planFor(core, { reason, prompts, tokensBefore });
  // A session that another process writes is refused before a summary is paid for.
  core.history.claim();
  const { cancel, compaction } = (await core.env.hooks?.history.beforeCompact(plan.preparation, request)) ?? {};
  Object.assign(attempt, { cancelled: cancel === true, fromExtension: compaction !== undefined });
  if (cancel) throw new PinionError("Compaction cancelled by an extension.");
  const summarize = async (): Promise<CompactionResult> => {
    const summaryModel = await sessionSummaryModel(core, { source: "compaction", reason }, request);
    return summarizeCompaction(plan.preparation, summaryModel, request.customInstructions);
  };
  const draft = compaction ?? (await summarize());
  signal.throwIfAborted();

  const removed = compaction ? messagesBefore(core, compaction.firstKeptEntryId) : removedBy(plan.preparation);
  const toQuote = prompts.filter((prompt) => quoted.has(prompt) || removed.includes(prompt));
  const result = await store(core, draft, plan.edits, toQuote, attempt.fromExtension);
  for (const prompt of toQuote) quoted.add(prompt);
  return result;
}

/** Whether a compaction that the user asks for would find something to do. */
export function canCompact(core: SessionCore, tokensBefore: number): boolean {
  try {
    planFor(core, { reason: "manual", prompts: [], tokensBefore });
    return true;
  } catch (thrown) {
    if (thrown instanceof PinionError) return false;
    throw thrown;
  }
}

function planFor(core: SessionCore, occasion: Pick<Situation, "reason" | "prompts" | "tokensBefore">): CompactionPlan {
  const model = requireModel(core);
  const { contextWindow } = model;
  const settings = fitToWindow(core.settings.getCompactionSettings(model), contextWindow);
  return planCompaction(core.history.buildSessionProjection(), { ...occasion, contextWindow, settings });
}

function messagesBefore({ history }: SessionCore, firstKeptEntryId: string): AgentMessage[] {
  const { entries } = history.buildSessionProjection();
  const cut = entries.findIndex(({ sourceEntry }) => sourceEntry.id === firstKeptEntryId);
  return entries.slice(0, cut < 0 ? undefined : cut).flatMap(({ messages }) => messages);
}

async function store(
  core: SessionCore,
  draft: CompactionResult,
  edits: CompactionPlan["edits"],
  toQuote: AgentMessage[],
  fromExtension: boolean,
): Promise<CompactionResult> {
  const { history, agent } = core;
  const contents = convertToLlm(toQuote).map(({ content }) => content);
  const summary = draft.summary + quotePrompts(contents.map((content) => contentText(content)));
  const { firstKeptEntryId, tokensBefore, details, usage } = draft;
  const name = history.getSessionName();
  const marker = findStandIn(history);

  for (const { targetId, content } of edits) announceEntry(core, history.appendContextEdit(targetId, { content }));
  const id = history.appendCompaction(summary, firstKeptEntryId || null, tokensBefore, details, fromExtension, usage);
  const images = contents.flatMap(imagesIn);
  const restored = restoreImages(core, images);
  if (restored) announceEntry(core, restored);
  // With these repeated here, opening the session needs nothing from before the kept messages.
  history.appendThinkingLevelChange(agent.state.thinkingLevel);
  if (marker) markStandIn(history, marker.standIn, marker.own);
  if (name) history.appendSessionInfo(name);
  await history.flush();

  // Whoever hears that the compaction ended sees its outcome.
  agent.state.messages = history.buildSessionContext().messages;
  const estimatedTokensAfter = estimateAll(agent.state.messages);
  return { ...draft, summary, firstKeptEntryId: firstKeptEntryId || id, estimatedTokensAfter };
}

function imagesIn(content: string | readonly { type: string }[]): ImageContent[] {
  return typeof content === "string" ? [] : content.filter((block): block is ImageContent => block.type === "image");
}

/** A summary is text, so the images of a quoted prompt come back in a message of their own. Returns its id. */
function restoreImages({ history }: SessionCore, images: ImageContent[]): string | undefined {
  if (images.length === 0) return undefined;
  const { messages } = history.buildSessionContext();
  const present = messages.flatMap((message) => (message.role === "custom" ? imagesIn(message.content) : []));
  const missing = images.filter((image) => !present.includes(image));
  if (missing.length === 0) return undefined;
  const caption = { type: "text", text: "These images came with the request that the summary quotes." } as const;
  return history.appendCustomMessageEntry(PROMPT_IMAGES, [caption, ...missing], false);
}
