import { existsSync } from "node:fs";
import { UsageError } from "../../../base/errors.ts";
import { resolvePath } from "../../../config/paths.ts";
import { readHeader } from "../../../history/session-file.ts";
import type { App } from "../app.ts";
import { shortPath } from "../short-path.ts";
import { assertIdle } from "./idle.ts";
import { ask, pick, wordMatcher } from "./picker.ts";

export async function startNew(app: App): Promise<void> {
  const { cancelled } = await app.runtime.newSession();
  if (!cancelled) app.notify("Started a new session");
}

export async function name(app: App, wanted: string): Promise<void> {
  const { session } = app;
  if (wanted) session.setSessionName(wanted);
  const { sessionName } = session;
  app.notify(sessionName ? `Session name: ${sessionName}` : "This session has no name. Give it one with /name <name>.");
}

export async function fork(app: App): Promise<void> {
  const prompts = app.session.getUserMessagesForForking();
  if (prompts.length === 0) throw new UsageError("There is no prompt to fork from yet.");
  const choice = await pick(app, {
    title: "Fork from before a prompt",
    items(query) {
      const matches = wordMatcher(query);
      return prompts.filter(({ text }) => matches(text));
    },
    row: ({ text }) => ({ label: text }),
    start: prompts.at(-1),
  });
  if (!choice) return;
  const { cancelled, selectedText = "" } = await app.runtime.fork(choice.item.entryId);
  if (cancelled) return;
  app.editor.prepend([selectedText]);
  app.notify("Forked into a new session");
}

export async function clone(app: App): Promise<void> {
  const { sessionManager, messages } = app.session;
  const leafId = sessionManager.getLeafId();
  if (!leafId || messages.length === 0) throw new UsageError("There is nothing to clone yet.");
  const { cancelled } = await app.runtime.fork(leafId, { position: "at" });
  if (!cancelled) app.notify("Cloned into a new session");
}

export async function compact({ session, submitter }: App, instructions: string): Promise<void> {
  // A compaction stops the run that would have taken the queue.
  if (session.isStreaming) submitter.restoreQueued();
  // The transcript tells how a compaction ended, so only a refusal to start one is left to throw.
  let wasReported = false;
  const unsubscribe = session.subscribe(({ type }) => {
    wasReported ||= type === "compaction_end";
  });
  try {
    await session.compact(instructions || undefined);
  } catch (thrown) {
    if (!wasReported) throw thrown;
  } finally {
    unsubscribe();
  }
}

export async function reload(app: App): Promise<void> {
  assertIdle(app);
  await app.session.reload();
  app.reconfigure();
  app.notify("Reloaded");
}

export async function exportSession(app: App, args: string): Promise<void> {
  const { session, runtime } = app;
  const wanted = args ? pathIn(args, runtime.cwd) : undefined;
  // The export itself refuses to replace a session file.
  if (wanted && existsSync(wanted) && !readHeader(wanted)) {
    const replace = await ask(app, "Replace the file?", `${shortPath(wanted)} exists.`, [
      { value: false, label: "Keep it" },
      { value: true, label: "Replace it" },
    ]);
    if (!replace) return;
  }
  const path = /\.jsonl$/i.test(wanted ?? "") ? session.exportToJsonl(wanted) : await session.exportToHtml(wanted);
  app.notify(`Exported to ${shortPath(path)}`);
}

export async function importSession(app: App, args: string): Promise<void> {
  if (!args) throw new UsageError("Name the file: /import <path>.");
  const { runtime } = app;
  const path = pathIn(args, runtime.cwd);
  const folder = readHeader(path)?.cwd;
  const isGone = !!folder && !existsSync(folder);
  if (isGone && !(await offerFork(app, `Its folder ${shortPath(folder)} is gone.`))) return;
  const { cancelled } = await runtime.importFromJsonl(path, isGone ? runtime.cwd : undefined);
  if (!cancelled) app.notify(`Imported ${shortPath(path)}`);
}

export function offerFork(app: App, reason: string): Promise<boolean | undefined> {
  return ask(app, "Fork this session?", `${reason} A fork is a copy, and leaves the session as it is.`, [
    { value: true, label: "Fork it" },
    { value: false, label: "Cancel" },
  ]);
}

/** A path as typed, completed after "@", or dropped on the terminal in quotes. */
function pathIn(args: string, cwd: string): string {
  return resolvePath(args.replace(/^@/, "").replace(/^(["'])(.+)\1$/, "$2"), cwd);
}
