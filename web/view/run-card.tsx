import type { Signal } from "@preact/signals";
import type { VNode } from "preact";
import { counted } from "../../src/base/text/format.ts";
import type { RpcResult, RunResult } from "../../src/client/browser.ts";
import { NO_CHANGES, runCostText } from "../../src/view/outcome.ts";
import { duration } from "../format.ts";
import type { Session } from "../state/session.ts";
import type { RunItem } from "../state/transcript.ts";
import { Changes } from "./changes.tsx";
import { Output } from "./content.tsx";
import { Fold } from "./fold.tsx";
import { Icon } from "./icon.tsx";
import { focusMessage } from "./keys.ts";
import { Notice } from "./notice.tsx";

/** What a run changed, whether that was verified, and what it cost. */
export function RunCard({ row, session }: { row: Signal<RunItem>; session: Session }): VNode | null {
  const { result, isUndone } = row.value;
  const { runId, changes, changesPartial, verification, warnings = [], turns, durationMs } = result;
  const isIdle = !session.activity.isBusy.value;
  const isLatest = isIdle && session.transcript.lastRun.value === result;
  const canUndo = isIdle && session.transcript.lastChange.value === row && (!isUndone || isLatest);
  const figures = [runCostText(result), duration(durationMs)].filter(Boolean).join(" · ");
  const resume = isLatest && canContinue(result, session) && (
    <button type="button" class="primary" onClick={() => void session.continue().then(focusMessage)}>
      Continue
    </button>
  );
  if (changes.length === 0 && !verification && warnings.length === 0) {
    const hasSteps = turns > 1;
    if (!hasSteps && !resume) return null;
    return (
      <div class="run-end">
        {resume}
        {hasSteps && <small>{figures}</small>}
      </div>
    );
  }
  const loadPatch = async (): Promise<string> => (await session.client.getDiff({ runIds: [runId] })).patch;
  return (
    <section class="card run" aria-label={`Result of the run ${runId.slice(-6)}`}>
      <header>
        <h2>{changes.length > 0 ? `${counted(changes.length, "file")} changed` : "No files changed"}</h2>
        {isUndone && <span class="badge">undone</span>}
        <small>{figures}</small>
        {canUndo && (
          <button type="button" onClick={() => session.undo(isUndone ? {} : { since: runId })}>
            {isUndone ? "Redo" : "Undo"}
          </button>
        )}
        {resume}
      </header>
      {verification && <Verification {...verification} />}
      {warnings.map((text) => (
        <Notice key={text} level="warning" text={text} />
      ))}
      <Changes changes={changes} partial={changesPartial} loadPatch={loadPatch} />
    </section>
  );
}

function canContinue({ status, limit, verification }: RunResult, session: Session): boolean {
  if (status === "completed" || limit === "budget") return false;
  const { steering, followUp } = session.queue.value;
  return session.transcript.awaitsReply || verification?.passed === false || steering.length + followUp.length > 0;
}

function Verification({ passed, rounds, command, output }: NonNullable<RunResult["verification"]>): VNode {
  const summary = (
    <>
      <span class="tool-status">
        <Icon name={passed ? "check" : "cross"} />
      </span>
      <span class="tool-name">{passed ? "Verified" : "Not verified"}</span>
      <span class="tool-subject">{command}</span>
      {rounds > 1 && <small>{counted(rounds, "round")}</small>}
    </>
  );
  return (
    <Fold class={`card-row ${passed ? "done" : "failed"}`} summary={summary} isOpen={!passed}>
      <Output text={output || "(no output)"} />
    </Fold>
  );
}

/** The answer to `/diff`. */
export function DiffCard({ diff: { changes, partial, patch } }: { diff: RpcResult<"get_diff"> }): VNode {
  if (changes.length === 0 && !partial) return <Notice level="info" text={NO_CHANGES} />;
  return (
    <div class="card">
      <header>
        <h2>The last run changed {counted(changes.length, "file")}</h2>
      </header>
      <Changes changes={changes} partial={partial} loadPatch={async () => patch} isOpen />
    </div>
  );
}
