import { createHash } from "node:crypto";
import { isRecord, toJson } from "../../../base/json/json.ts";
import type { ObjectOf, TypeOf } from "../../../base/json/schema.ts";
import { AG_UI_REQUEST, type AgUiPart } from "../../../protocol/chat.ts";
import { readParams } from "../../../protocol/check.ts";
import type { DialogResponse } from "../../../protocol/dialogs.ts";
import { HostError } from "../../host/host.ts";
import { type PromptPart, readPrompt } from "../prompt.ts";
import type { ChatRequest, Shown } from "../types.ts";

type Input = ObjectOf<typeof AG_UI_REQUEST>;
type Message = Input["messages"][number];

export interface AgUiRequest extends ChatRequest {
  threadId: string;
  runId: string;
}

/** The session has the conversation, so only what comes after the last reply is news. */
export async function readAgUiRequest(body: Record<string, unknown>): Promise<AgUiRequest> {
  const input = (await readParams({ ...body, type: "AG-UI request" }, AG_UI_REQUEST)) as Input;
  const { threadId, runId, resume = [], context = [] } = input;
  const messages = input.messages.filter(({ role }) => ["user", "assistant", "reasoning", "tool"].includes(role));
  const last = messages.at(-1);
  if (last?.role !== "user" || resume.some(({ status }) => status === "resolved")) {
    const replyEnd = messages.findLastIndex(({ role }) => role !== "user") + 1;
    if (last?.role === "user" && replyEnd > 0)
      throw new HostError("invalid", 'Send either a new message or answers in "resume", not both.');
    const reply = messages.slice(messages.findLastIndex(({ role }) => role === "user") + 1);
    const dialogAnswers = new Map(resume.map((entry) => [entry.interruptId, answerOf(entry)]));
    return { threadId, runId, dialogAnswers, ...readReply(reply) };
  }

  const facts = context.map(({ description, value }) => `<context name=${toJson(description)}>\n${value}\n</context>`);
  const prompt = await readPrompt([...partsOf(last), ...facts]);
  const tools = input.tools?.map(({ name, description, parameters }) => ({
    name,
    description,
    parameters: parameters ?? {},
  }));
  const digest = createHash("sha256").update(toJson([runId, last.id, prompt]));
  // Programs make up a message's own id, and may give every message the same.
  const messageId = `ag-ui:${digest.digest("hex")}`;
  return { threadId, runId, prompt: { ...prompt, messageId }, tools, idempotencyKey: messageId };
}

function partsOf({ content }: Message): PromptPart[] {
  if (typeof content === "string") return [content];
  return Array.isArray(content) ? content.map(promptPartOf) : [];
}

function promptPartOf({ type, text, source, metadata }: TypeOf<typeof AgUiPart>): PromptPart {
  if (type === "text") return text ?? "";
  const name = isRecord(metadata) && typeof metadata.filename === "string" ? metadata.filename : undefined;
  return { url: source?.type === "data" ? `data:;base64,${source.value}` : (source?.value ?? ""), name };
}

function readReply(messages: Message[]): Pick<ChatRequest, "shown" | "toolAnswers"> {
  const shown: Shown = { texts: [], calls: new Map() };
  const toolAnswers: ChatRequest["toolAnswers"] = new Map();
  for (const message of messages) {
    const { id, toolCalls, toolCallId, error } = message;
    const text = partsOf(message)
      .filter((part) => typeof part === "string")
      .join("\n");
    for (const call of toolCalls ?? []) shown.calls.set(call.id, false);
    if (toolCallId) {
      shown.calls.set(toolCallId, true);
      toolAnswers.set(toolCallId, { content: error || text, isError: !!error });
    } else if (text) shown.texts.push({ id, text });
  }
  return { shown, toolAnswers };
}

function answerOf({ status, payload }: NonNullable<Input["resume"]>[number]): Omit<DialogResponse, "id"> {
  if (status === "cancelled") return { cancelled: true };
  const { approved, reason, scope, value, editedArgs } = isRecord(payload)
    ? payload
    : { approved: payload, value: payload };
  // Running the call as it was would not be what the user approved.
  if (editedArgs != null) throw new HostError("invalid", "A call cannot be edited. Deny it, and give a reason.");
  if (typeof approved === "boolean")
    return {
      confirmed: approved,
      reason: typeof reason === "string" ? reason : undefined,
      scope: scope === "session" ? scope : undefined,
    };
  if (typeof value === "string") return { value };
  throw new HostError("invalid", 'A "payload" in "resume" needs "approved": true or false, or a "value" as text.');
}
