import { UsageError } from "../../../base/errors.ts";
import { copyVia } from "../../clipboard.ts";
import type { App } from "../app.ts";

export async function copyAnswer(app: App): Promise<void> {
  const text = app.session.getLastAssistantText();
  if (!text) throw new UsageError("There is no answer to copy yet.");
  await copyText(app, text);
}

export async function copyText(app: App, text: string): Promise<void> {
  const way = await copyVia(text, app.tui.terminal);
  app.notify(way === "system" ? "Copied" : "Sent to the terminal's clipboard");
}
