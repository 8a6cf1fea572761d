import { messageOf } from "../../base/errors.ts";
import { storable } from "../../base/json/json.ts";
import { convertToLlm } from "../../history/messages.ts";
import { SessionManager } from "../../history/session-manager.ts";
import { estimateAll } from "../../session/compaction/tokens.ts";
import { checkCustomMessage, checkUsage, ensure } from "../checks.ts";
import type { Scope } from "../scope.ts";
import type { AgentBeforeSettleEvent, BoundaryContextPreview, SessionBoundaryDraft, TurnEndEvent } from "../types.ts";

type Proposed = "entries" | "continue" | "context";
type Boundary = Omit<TurnEndEvent, Proposed> | Omit<AgentBeforeSettleEvent, Proposed>;

/** Lets handlers add entries between two requests, and stores them. Resolves to whether they want one more reply. */
export async function runBoundaryHandlers(scope: Scope, boundary: Boundary): Promise<boolean> {
  const { dispatch, session, port } = scope;
  const history = session.sessionManager;
  let entries: SessionBoundaryDraft[] = [];
  let goOn = false;
  let event: TurnEndEvent | AgentBeforeSettleEvent;

  const describe = (): typeof event => {
    let preview: BoundaryContextPreview | undefined;
    event = {
      ...boundary,
      entries: [...entries],
      continue: goOn,
      get context() {
        preview ??= previewWith(scope, entries);
        return preview;
      },
    };
    return event;
  };
  // A handler that checks the run's work and breaks has not found it good.
  const isCheck = boundary.type === "agent_before_settle" && boundary.outcome === "completed";
  let failure: string | undefined;
  await dispatch.ask(boundary.type, describe, {
    onThrow(path, thrown) {
      if (isCheck) failure ??= `The extension ${path} failed in ${boundary.type}: ${messageOf(thrown)}`;
    },
    take(answer) {
      if (boundary.type === "agent_before_settle" && answer && "fail" in answer && answer.fail)
        failure ??= String(answer.fail);
      const drafts = storable(answer?.entries ?? event.entries);
      ensure(Array.isArray(drafts), '"entries" must be a list.');
      const wanted = Boolean(answer?.continue ?? goOn);
      const canContinue = (drafts.length > 0 || wanted) && previewWith(scope, drafts).canContinue;
      entries = drafts;
      goOn = wanted && canContinue;
      ensure(goOn === wanted, "There is nothing to continue: no message awaits a reply. Add a custom_message entry.");
    },
  });
  if (failure) port.failRun(failure);
  if (entries.length === 0) return goOn;

  const added = entries.map((draft) => append(history, draft));
  await history.flush();
  session.refreshContext();
  for (const id of added) port.announceEntry(id);
  return goOn;
}

/** Tries the drafts on a copy, so that one which cannot be stored is found before any is. */
function previewWith({ session }: Scope, drafts: SessionBoundaryDraft[]): BoundaryContextPreview {
  const real = session.sessionManager;
  const history =
    drafts.length === 0
      ? real
      : SessionManager.inMemory(real.getCwd(), undefined, [real.getHeader(), ...real.getBranch()]);
  for (const draft of drafts) append(history, draft);
  const { entries: contextEntries, messages: contextMessages } = history.buildSessionProjection();
  const llmMessages = convertToLlm(contextMessages);
  const pendingMessages = session.agent.peekQueuedMessages();
  const last = llmMessages.findLast(({ role }) => role !== "system");
  const canContinue = pendingMessages.length > 0 || (last !== undefined && last.role !== "assistant");
  return { contextEntries, contextMessages, llmMessages, pendingMessages, canContinue };
}

function append(history: SessionManager, draft: SessionBoundaryDraft): string {
  if (draft?.type === "custom") {
    ensure(typeof draft.customType === "string", 'A custom entry needs a "customType".');
    return history.appendCustomEntry(draft.customType, draft.data);
  }
  if (draft?.type === "custom_message") {
    checkCustomMessage(draft);
    return history.appendCustomMessageEntry(draft.customType, draft.content, Boolean(draft.display), draft.details);
  }
  if (draft?.type === "context_edit") return history.appendContextEdit(draft.targetId, draft.replacement);
  ensure(draft?.type === "compaction", "An entry's type must be custom, custom_message, context_edit or compaction.");
  const { summary, firstKeptEntryId, details, usage } = draft;
  ensure(typeof summary === "string", 'A compaction needs a "summary".');
  ensure(
    firstKeptEntryId === null || history.getEntry(firstKeptEntryId),
    `The entry "${firstKeptEntryId}" is not on this branch.`,
  );
  checkUsage(usage);
  const tokensBefore = estimateAll(history.buildSessionContext().messages);
  return history.appendCompaction(summary, firstKeptEntryId, tokensBefore, details, true, usage);
}
