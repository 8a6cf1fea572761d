import { UsageError } from "../../../base/errors.ts";
import type { App } from "../app.ts";
import { hasWords, pick } from "./shared.ts";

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
      const matches = hasWords(query);
      return prompts.filter(({ text }) => matches(text));
    },
    row: ({ text }) => ({ label: text }),
    start: prompts.at(-1),
  });
  if (!choice) return;
  const { cancelled, selectedText = "" } = await app.runtime.fork(choice.item.entryId);
  if (cancelled) return;
  app.editor.setText(selectedText);
  app.notify("Forked into a new session");
}

export async function clone(app: App): Promise<void> {
  const { sessionManager, messages } = app.session;
  const leafId = sessionManager.getLeafId();
  if (!leafId || messages.length === 0) throw new UsageError("There is nothing to clone yet.");
  const { cancelled } = await app.runtime.fork(leafId, { position: "at" });
  if (!cancelled) app.notify("Cloned into a new session");
}

export async function compact({ session }: App, instructions: string): Promise<void> {
  // The transcript tells how a compaction ended, so only a refusal to start one is left to throw.
  let told = false;
  const unsubscribe = session.subscribe(({ type }) => {
    told ||= type === "compaction_end";
  });
  try {
    await session.compact(instructions || undefined);
  } catch (thrown) {
    if (!told) throw thrown;
  } finally {
    unsubscribe();
  }
}

export async function reload(app: App): Promise<void> {
  await app.session.reload();
  app.reconfigure();
  app.notify("Reloaded");
}
