import { existsSync } from "node:fs";
import { UsageError } from "../../../base/errors.ts";
import { resolvePath } from "../../../config/paths.ts";
import { readHeader } from "../../../history/session-file.ts";
import type { App } from "../app.ts";
import { shortPath } from "../short-path.ts";
import { ask } from "./shared.ts";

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
