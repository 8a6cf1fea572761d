import { basename, dirname } from "node:path";
import { resolvePath } from "../config/paths.ts";
import type { SessionManager } from "../history/session-manager.ts";
import type { Sandbox } from "../workspace/sandbox/sandbox.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { checkDestination, writeExport } from "./destination.ts";
import { renderPage } from "./page.ts";

/** Writes the whole session as one page that needs no script and no network, and returns the path. */
export async function exportHtml(
  history: SessionManager,
  outputPath: string | undefined,
  cwd: string,
  { sandbox, workspace = sandbox }: { sandbox?: Sandbox; workspace?: Workspace } = {},
): Promise<string> {
  const name = basename(history.getSessionFile() ?? history.getSessionId(), ".jsonl");
  const path = resolvePath(outputPath || `pinion-session-${name}.html`, cwd);
  if (!workspace) return writeExport(history, path, cwd, renderPage(history));
  if ((await workspace.stat(path))?.kind === "file") checkDestination(history, path);
  if (sandbox) await sandbox.writeExport(path, renderPage(history));
  else await workspace.mkdir(dirname(path)).then(() => workspace.writeFile(path, renderPage(history)));
  return path;
}
