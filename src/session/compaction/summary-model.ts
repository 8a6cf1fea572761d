import type { Model } from "../../ai/types/model.ts";
import { isVirtualModel } from "../../ai/types/virtual.ts";
import { PinionError } from "../../base/errors.ts";
import type { SessionCore } from "../core.ts";
import type { AgentSessionEvent } from "../events.ts";
import { effectiveModel, resolveRoute } from "../model/routing.ts";
import { Retry } from "../recovery/retry.ts";
import type { SummaryModel } from "./summaries.ts";
import { type Summary, SummaryWriter } from "./summary-writer.ts";
import type { CompactionReason, SummaryControls } from "./types.ts";

type SummarySource = { source: "branchSummary" } | { source: "compaction"; reason: CompactionReason };

/** Writes with the session's model, credentials and retry settings, and reports through its events. */
export async function sessionSummaryModel(
  core: SessionCore,
  source: SummarySource,
  controls: SummaryControls,
): Promise<SummaryModel> {
  const { agent, history, emit } = core;
  const model = await physicalModel(core, controls.signal);
  const retry = new Retry({ ...core, emit: (event) => emit(asSummaryEvent(event)) });
  core.summaryRetry = retry;
  const writer = new SummaryWriter({
    ...controls,
    model,
    send: (context, options) =>
      core.requestModel({ purpose: "summary", model, context, options, hooks: agent, streamFn: agent.streamFunction }),
    retry,
    onRetryAttempt: () => emit({ type: "summarization_retry_attempt_start", ...source }),
  });
  const write = (record: string, task: string): Promise<Summary> =>
    writer.summarize(record, task).catch((thrown: unknown) => {
      // No summary entry will carry this cost.
      const { usage } = writer;
      if (usage.totalTokens > 0) history.appendUsage("failed_summary", model.provider, model.id, usage);
      throw thrown;
    });
  return { contextWindow: model.contextWindow, write };
}

/** A virtual model routes once for all parts of a summary, since their size depends on the window. */
async function physicalModel(core: SessionCore, signal: AbortSignal | undefined): Promise<Model> {
  const { model, messages, thinkingLevel } = core.agent.state;
  if (!isVirtualModel(model)) return requireModel(core);
  return (await resolveRoute(core, { model, context: { messages } }, { reason: "direct", thinkingLevel, signal }))
    .model;
}

export function requireModel(core: SessionCore): Model {
  const model = effectiveModel(core);
  if (!model.contextWindow) throw new PinionError("A summary needs a model with a context window. Choose one first.");
  return model;
}

function asSummaryEvent(event: AgentSessionEvent): AgentSessionEvent {
  return event.type === "auto_retry_start"
    ? { ...event, type: "summarization_retry_scheduled" }
    : { type: "summarization_retry_finished" };
}
