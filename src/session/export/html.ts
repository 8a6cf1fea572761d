import { basename } from "node:path";
import type { SessionManager } from "../../history/session-manager.ts";
import { writeExport } from "./destination.ts";
import { renderPage } from "./page.ts";

/** Writes the whole session as one page that needs no script and no network, and returns the path. */
export async function exportHtml(
  history: SessionManager,
  outputPath: string | undefined,
  cwd: string,
): Promise<string> {
  const name = basename(history.getSessionFile() ?? history.getSessionId(), ".jsonl");
  return writeExport(history, outputPath || `pinion-session-${name}.html`, cwd, renderPage(history));
}
