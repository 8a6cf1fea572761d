import { toJson } from "../base/json/json.ts";
import type { SessionManager } from "../history/session-manager.ts";
import { writeExport } from "./destination.ts";

/** Writes the current branch as a session file of its own, and returns the path. */
export function exportJsonl(history: SessionManager, outputPath: string | undefined, cwd: string): string {
  const lines = [history.getHeader(), ...history.exportBranch()].map((entry) => `${toJson(entry)}\n`);
  const path = outputPath || `session-${new Date().toISOString().replace(/[:.]/g, "-")}.jsonl`;
  return writeExport(history, path, cwd, lines.join(""));
}
