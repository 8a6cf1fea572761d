import { basename } from "node:path";
import { resolvePath } from "../config/paths.ts";
import type { SessionManager } from "../history/session-manager.ts";
import type { Sandbox } from "../workspace/sandbox/sandbox.ts";
import { checkDestination, writeExport } from "./destination.ts";
import { renderPage } from "./page.ts";

/** Writes the whole session as one page that needs no script and no network, and returns the path. */
export async function exportHtml(
  history: SessionManager,
  outputPath: string | undefined,
  cwd: string,
  sandbox?: Sandbox,
): Promise<string> {
  const name = basename(history.getSessionFile() ?? history.getSessionId(), ".jsonl");
  const path = resolvePath(outputPath || `pinion-session-${name}.html`, cwd);
  if (!sandbox) return writeExport(history, path, cwd, renderPage(history));
  if ((await sandbox.stat(path))?.kind === "file") checkDestination(history, path);
  await sandbox.deliver(path, renderPage(history));
  return path;
}
