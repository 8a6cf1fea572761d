import { readFileSync } from "node:fs";
import { onTestFinished } from "vitest";
import { contentText } from "../../src/ai/types/messages.ts";
import { emptyUsage } from "../../src/ai/types/usage.ts";
import { SessionManager } from "../../src/history/session-manager.ts";
import { scratch } from "../support/scratch.ts";

export const user = (content: string) => ({ role: "user" as const, content, timestamp: 1 });
export const assistant = (text: string) => ({
  role: "assistant" as const,
  content: [{ type: "text" as const, text }],
  api: "openai-completions",
  provider: "mock",
  model: "m1",
  usage: emptyUsage(),
  stopReason: "stop" as const,
  timestamp: 2,
});
export const texts = (session: SessionManager) =>
  session.buildSessionContext().messages.map((message) => message.summary ?? contentText(message.content));
export const fixture = (version: number) =>
  readFileSync(new URL(`../fixtures/sessions/v${version}.jsonl`, import.meta.url), "utf8");

export function closing(session: SessionManager) {
  onTestFinished(() => session.close());
  return session;
}

export const open = (path: string) => closing(SessionManager.open(path));

/** A closed session with one user message for each of `prompts`. */
export function saved(...prompts: string[]) {
  const box = scratch();
  const session = closing(SessionManager.create(box.cwd, box.path("sessions")));
  const ids = prompts.map((prompt) => session.appendMessage(user(prompt)));
  session.close();
  return { ...box, session, ids, file: session.getSessionFile() as string };
}

/** A line as a program that takes no lock would append it. */
export const line = (id: string, parentId: string | null, text: string) =>
  `${JSON.stringify({ type: "message", id, parentId, timestamp: "2025-01-01T00:00:00.000Z", message: user(text) })}\n`;
