// What print mode says and writes about a run's checks and changes, beside its answer.
import { counted } from "../../base/text/format.ts";
import type { AgentSession } from "../../sdk/agent-session.ts";
import type { PatchFile } from "../../sdk/patch-file.ts";
import type { RunResult } from "../../session/run/result.ts";
import { report } from "../output.ts";

export function reportFailedCheck({ verification }: RunResult): void {
  if (verification && !verification.passed)
    report({ type: "info", message: `$ ${verification.command}\n${verification.output}`.trimEnd() });
}

export function reportRevert({ revert, changes }: RunResult): void {
  if (revert?.done === false) report({ type: "warning", message: `The run was not reverted. ${revert.message}` });
  if (!revert?.done) return;
  if (changes.length > 0) report({ type: "info", message: `Reverted ${counted(changes.length, "file")}.` });
  if (revert.message) report({ type: "warning", message: revert.message });
}

/** One patch for all these runs. */
export async function writePatch(file: PatchFile, session: AgentSession, results: RunResult[]): Promise<void> {
  const { patch, runIds, partial } = await session.getDiff({ runIds: results.map(({ runId }) => runId) });
  await file.write(patch);
  const isElsewhere = ({ runId, changes }: RunResult): boolean => changes.length > 0 && !runIds.includes(runId);
  const cause =
    partial ??
    results.find(({ changesPartial }) => changesPartial)?.changesPartial ??
    (results.some(isElsewhere) && "an extension moved on to another session");
  if (cause) report({ type: "warning", message: `The patch may lack some changes: ${cause}.` });
}
