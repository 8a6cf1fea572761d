import type { ImageContent, ToolCall } from "../../ai/types/messages.ts";
import type { ToolAnswer } from "../../protocol/client-tools.ts";
import type { DialogResponse, RpcDialog } from "../../protocol/dialogs.ts";
import type { RpcToolRequest } from "../../protocol/events.ts";
import type { RpcToolDeclaration } from "../../protocol/types.ts";
import type { RunResult } from "../../session/run/result.ts";
import type { NoticeLevel, TextItem } from "../../view/items.ts";

export interface Prompt {
  message: string;
  images: ImageContent[];
  messageId?: string;
}

/** Which of the user's earlier messages a prompt replaces. One that the page has loaded is known by its timestamp. */
export interface Replaced {
  timestamp?: number;
  /** The message before it. */
  follows?: number;
  isEdit: boolean;
}

/** What the front end already shows of the reply, and so must not be sent again. */
export interface Shown {
  texts: { id?: string; text: string }[];
  /** Whether each call has its result, by id, in order. */
  calls: Map<string, boolean>;
}

/** A request of either protocol. Without a prompt, it joins the latest run. */
export interface ChatRequest {
  prompt?: Prompt;
  replaces?: Replaced;
  /** Makes a repeat of the request follow the first one's run. */
  idempotencyKey?: string;
  /** The W3C parent of the span of a run that it starts. */
  traceparent?: string;
  tools?: RpcToolDeclaration[];
  shown?: Shown;
  /** By the dialog's id. */
  dialogAnswers?: Map<string, Omit<DialogResponse, "id">>;
  /** By the call's id. */
  toolAnswers?: Map<string, Omit<ToolAnswer, "id">>;
}

export type OpenRequest = RpcDialog | RpcToolRequest;

export type Ending =
  /** An extension's command has no result. */
  | { kind: "done"; result?: RunResult }
  | { kind: "waiting"; requests: OpenRequest[] }
  | { kind: "error"; message: string };

/** Writes one response in a front end's protocol. Texts never overlap, and `start` and `end` come once each. */
export interface ChatWriter {
  /** `promptTime` is the timestamp of the user's message, which identifies the reply. */
  start(promptTime: number | undefined): void;
  /** The model begins another message. */
  nextStep(): void;
  startText(id: string, kind: TextItem["kind"]): void;
  appendText(id: string, kind: TextItem["kind"], delta: string): void;
  endText(id: string, kind: TextItem["kind"]): void;
  call(call: ToolCall): void;
  result(toolCallId: string, text: string, isError: boolean): void;
  notice(level: NoticeLevel, text: string): void;
  end(ending: Ending): void;
}

/** Sends one server-sent event. */
export type SendData = (data: string) => void;
