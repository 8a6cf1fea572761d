import type { AgentMessage } from "../agent/messages.ts";
import type { ImageContent, Message, TextContent, UserMessage } from "../ai/types/messages.ts";
import { fenced } from "../base/text/format.ts";

/** A command that the user ran, as opposed to one that the model called for. */
export interface BashExecutionMessage {
  role: "bashExecution";
  command: string;
  output: string;
  exitCode: number | undefined;
  cancelled: boolean;
  truncated: boolean;
  fullOutputPath?: string;
  /** Why there is no `fullOutputPath` although the output was cut. */
  fullOutputError?: string;
  excludeFromContext?: boolean;
  timestamp: number;
}

/** Context from an extension. The model reads `content` and never `details`. */
export interface CustomMessage<T = unknown> {
  role: "custom";
  customType: string;
  content: string | (TextContent | ImageContent)[];
  display: boolean;
  details?: T;
  timestamp: number;
}

const ROLES_WITH_CONTENT = ["user", "assistant", "toolResult", "custom"];

/** Untyped code and files may give `null` for content, or none. Both mean an empty list. */
export function withContent<T extends { role?: unknown; content?: unknown }>(message: T): T {
  const isMissing = message.content === null || message.content === undefined;
  return isMissing && ROLES_WITH_CONTENT.includes(message.role as string) ? { ...message, content: [] } : message;
}

/** Something that Pinion itself tells the model. */
export function noteToModel(kind: string, content: string): CustomMessage {
  return { role: "custom", customType: `pinion.${kind}`, content, display: false, timestamp: Date.now() };
}

export interface BranchSummaryMessage {
  role: "branchSummary";
  summary: string;
  fromId: string | null;
  timestamp: number;
}

export interface CompactionSummaryMessage {
  role: "compactionSummary";
  summary: string;
  tokensBefore: number;
  timestamp: number;
}

declare module "../agent/messages.ts" {
  interface SessionMessages {
    bashExecution: BashExecutionMessage;
    custom: CustomMessage;
    branchSummary: BranchSummaryMessage;
    compactionSummary: CompactionSummaryMessage;
  }
}

// The request serialiser serialises each message object once, so a message must convert to the same object every time.
const converted = new WeakMap<AgentMessage, UserMessage>();

/** What a model reads of a conversation. Roles that a host added are left out. */
export function convertToLlm(messages: AgentMessage[]): Message[] {
  return messages.map(toLlmMessage).filter((message) => message !== undefined);
}

function toLlmMessage(message: AgentMessage): Message | undefined {
  switch (message.role) {
    case "system":
    case "user":
    case "assistant":
    case "toolResult":
      return message;
    case "bashExecution":
      return message.excludeFromContext ? undefined : asUser(message, () => bashExecutionToText(message));
    case "custom":
      return asUser(message, () => message.content);
    case "branchSummary":
      return asUser(message, () => summaryText("Another approach was tried from here and then left", message.summary));
    case "compactionSummary":
      return asUser(message, () => summaryText("Earlier turns were removed to save room", message.summary));
    default:
      return undefined;
  }
}

function asUser(message: AgentMessage, render: () => UserMessage["content"]): UserMessage {
  const known = converted.get(message);
  if (known) return known;
  const rendered = render();
  const content = typeof rendered === "string" ? [{ type: "text" as const, text: rendered }] : rendered;
  const user: UserMessage = { role: "user", content, timestamp: message.timestamp };
  converted.set(message, user);
  return user;
}

function summaryText(occasion: string, summary: string): string {
  return `${occasion}. This is what happened:\n\n<summary>\n${summary}\n</summary>`;
}

export function bashExecutionToText(message: BashExecutionMessage): string {
  const { command, output, exitCode, cancelled, truncated, fullOutputPath, fullOutputError } = message;
  const parts = [`Ran \`${command}\`\n${output ? fenced(output) : "(no output)"}`];
  if (cancelled) parts.push("The user stopped it.");
  else if (exitCode) parts.push(`It exited with code ${exitCode}.`);
  if (truncated && fullOutputPath) parts.push(`The output was cut. All of it is in ${fullOutputPath}`);
  else if (truncated) parts.push(`The output was cut, and the rest was not saved. ${fullOutputError ?? ""}`.trim());
  return parts.join("\n\n");
}

/** What a person is shown in place of a note's words, which are meant for the model. */
export interface NoteSummary {
  text: string;
  /** A command's output. */
  output?: string;
}

export function shownNote(kind: string, content: string, summary: NoteSummary): CustomMessage {
  return { ...noteToModel(kind, content), display: true, details: { summary } };
}
