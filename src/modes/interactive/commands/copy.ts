import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UsageError } from "../../../base/errors.ts";
import { detectImageType } from "../../../tools/read/image.ts";
import { copyVia, readClipboard } from "../../clipboard.ts";
import type { App } from "../app.ts";

export async function copyAnswer(app: App): Promise<void> {
  const text = app.session.getLastAssistantText();
  if (!text) throw new UsageError("There is no answer to copy yet.");
  await copyText(app, text);
}

export async function copyText(app: App, text: string): Promise<void> {
  const method = await copyVia(text, app.tui.terminal);
  app.notify(method === "system" ? "Copied" : "Sent to the terminal's clipboard");
}

/** The clipboard's text or, for an image, the path of a file that holds it. */
export async function textToPaste(): Promise<string> {
  const bytes = await readClipboard();
  const type = detectImageType(bytes);
  if (!type) return bytes.toString();
  const path = join(await mkdtemp(join(tmpdir(), "pinion-")), type.replace("/", "."));
  await writeFile(path, bytes);
  return `"${path}" `;
}
