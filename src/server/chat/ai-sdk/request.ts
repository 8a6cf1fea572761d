import { toJson } from "../../../base/json/json.ts";
import type { ObjectOf, TypeOf } from "../../../base/json/schema.ts";
import { AI_SDK_REQUEST, type UiPart } from "../../../protocol/chat.ts";
import { readParams } from "../../../protocol/check.ts";
import { HostError } from "../../host/host.ts";
import { type PromptPart, readPrompt } from "../prompt.ts";
import type { ChatRequest, Shown } from "../types.ts";
import { promptTimeOf } from "./messages.ts";

type Part = TypeOf<typeof UiPart>;

export interface AiSdkRequest extends ChatRequest {
  /** The user's decisions, by the id of the call that each is about. */
  approvals?: Map<string, { id: string; approved: boolean }>;
}

/** The session has the conversation, so only the last message is news: a prompt, or a reply with answers in it. */
export async function readAiSdkRequest(body: Record<string, unknown>): Promise<AiSdkRequest> {
  const params = await readParams({ ...body, type: "chat request" }, AI_SDK_REQUEST);
  const { messages, trigger, messageId } = params as ObjectOf<typeof AI_SDK_REQUEST>;
  const last = messages.at(-1);
  if (last?.role === "assistant") return readAnswers(last.parts);
  if (last?.role !== "user")
    throw new HostError("invalid", '"messages" must end with one of the user or the assistant.');

  const prompt = { ...(await readPrompt(last.parts.flatMap(promptPartOf))), messageId: last.id ?? undefined };
  const isEdit = trigger !== "regenerate-message";
  if (isEdit && (messageId === undefined || messageId !== last.id)) return { prompt };
  const times = messages.slice(0, -1).map(({ id }) => promptTimeOf("assistant", id) ?? promptTimeOf("user", id));
  const follows = times.findLast((time) => time !== undefined);
  return { prompt, replaces: { timestamp: promptTimeOf("user", last.id), follows, isEdit } };
}

function promptPartOf({ type, text, url, filename }: Part): PromptPart[] {
  if (type === "file") return [{ url: url ?? "", name: filename ?? undefined }];
  return type === "text" && text ? [text] : [];
}

function readAnswers(parts: Part[]): AiSdkRequest {
  const shown: Shown = { texts: [], calls: new Map() };
  const dialogAnswers: ChatRequest["dialogAnswers"] = new Map();
  const toolAnswers: ChatRequest["toolAnswers"] = new Map();
  const approvals: AiSdkRequest["approvals"] = new Map();
  for (const { text, toolCallId, state, approval, output, errorText } of parts) {
    if (text) shown.texts.push({ text });
    if (!toolCallId) continue;
    shown.calls.set(toolCallId, !!state?.startsWith("output-"));
    if (state === "approval-responded" && approval) {
      approvals.set(toolCallId, { id: approval.id, approved: approval.approved === true });
      dialogAnswers.set(approval.id, { confirmed: approval.approved === true, reason: approval.reason ?? undefined });
    } else if (state === "output-available") {
      const content = typeof output === "string" ? output : toJson(output ?? null);
      toolAnswers.set(toolCallId, { content });
      // A dialog that is shown as a call has its own id as the call's.
      dialogAnswers.set(toolCallId, { value: content });
    } else if (state === "output-error") {
      toolAnswers.set(toolCallId, { content: errorText ?? "", isError: true });
      dialogAnswers.set(toolCallId, { cancelled: true });
    }
  }
  return { shown, dialogAnswers, toolAnswers, approvals };
}
