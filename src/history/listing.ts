import { contentText } from "../ai/types/messages.ts";
import { orElse } from "../base/errors.ts";
import type { SessionInfo, SessionListProgress } from "./entries.ts";
import { readSessionFile } from "./session-file.ts";
import { EntryTree } from "./tree.ts";

/** Each partial list is sorted, so at a steady rate they would make a long list quadratic. */
const FILES_PER_PARTIAL_LIST = 50;
const MAX_PARTIAL_LISTS = 20;

/** Describes each file that is a session, the latest activity first. */
export async function listSessions(
  paths: string[],
  onProgress?: SessionListProgress,
  signal?: AbortSignal,
): Promise<SessionInfo[]> {
  signal?.throwIfAborted();
  const sessions: SessionInfo[] = [];
  const sorted = (): SessionInfo[] => sessions.toSorted((a, b) => b.modified.getTime() - a.modified.getTime());
  const filesPerList = Math.max(FILES_PER_PARTIAL_LIST, Math.ceil(paths.length / MAX_PARTIAL_LISTS));
  for (const [index, path] of paths.entries()) {
    await new Promise((resume) => setImmediate(resume));
    signal?.throwIfAborted();
    const session = describe(path);
    if (session) sessions.push(session);
    const withList = index % filesPerList === 0 || index === paths.length - 1;
    onProgress?.(index + 1, paths.length, withList ? sorted() : undefined);
  }
  return sorted();
}

function describe(path: string): SessionInfo | undefined {
  // One unreadable file must not hide the others. Opening it tells what is wrong.
  const file = orElse(() => readSessionFile(path), undefined);
  if (!file?.header) return undefined;
  const { header, stats } = file;
  const tree = new EntryTree(file.entries);
  const messages = tree.entries().flatMap((entry) => (entry.type === "message" ? [entry.message] : []));
  const spoken = messages.filter((message) => message.role === "user" || message.role === "assistant");
  const texts = spoken.map(({ role, content }) => ({ role, text: contentText(content) })).filter(({ text }) => text);
  const lastSpoken = spoken.reduce((latest, { timestamp }) => Math.max(latest, Number(timestamp) || 0), 0);
  return {
    path,
    id: header.id,
    cwd: header.cwd,
    name: tree.name(),
    parentSessionPath: header.parentSession,
    created: new Date(Date.parse(header.timestamp) || stats.birthtimeMs),
    modified: new Date(lastSpoken || stats.mtimeMs),
    messageCount: messages.length,
    firstMessage: texts.find(({ role }) => role === "user")?.text ?? "(no messages)",
    allMessagesText: texts.map(({ text }) => text).join(" "),
  };
}
