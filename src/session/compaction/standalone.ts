// Summaries outside a session, for programs that choose the model themselves. The signatures are Pi's.
import type { StreamFn, ThinkingLevel } from "../../agent/hooks.ts";
import type { AgentMessage } from "../../agent/messages.ts";
import { streamSimple } from "../../ai/stream/stream.ts";
import type { Usage } from "../../ai/types/messages.ts";
import type { Model } from "../../ai/types/model.ts";
import { messageOf } from "../../base/errors.ts";
import { SettingsManager } from "../../config/settings-manager.ts";
import type { SessionEntry } from "../../history/entries.ts";
import type { AgentSessionEvent } from "../events.ts";
import { Retry } from "../recovery/retry.ts";
import { COMPACTION_TASK, withFocus } from "./prompts.ts";
import {
  prepareBranchEntries,
  recordOf,
  type SummaryModel,
  summarizeBranch,
  summarizeCompaction,
} from "./summaries.ts";
import { type Summary, SummaryWriter } from "./summary-writer.ts";
import type { CompactionDetails, CompactionPreparation, CompactionResult } from "./types.ts";

type Strings = Record<string, string>;

interface RetryPolicy {
  enabled: boolean;
  maxRetries: number;
  baseDelayMs: number;
  maxAgentDelayMs?: number;
}

interface RetryCallbacks {
  onRetryScheduled?: (attempt: number, maxAttempts: number, delayMs: number, errorMessage: string) => unknown;
  onRetryAttemptStart?: () => unknown;
  onRetryFinished?: (success: boolean, attempt: number, finalError?: string) => unknown;
}

/** The last arguments of `compact` and `generateSummary`. */
type RequestArguments = [
  thinkingLevel?: ThinkingLevel,
  streamFn?: StreamFn,
  env?: Strings,
  retry?: RetryPolicy,
  callbacks?: RetryCallbacks,
  sessionId?: string,
];

interface Access {
  model: Model;
  apiKey?: string;
  headers?: Strings;
  signal?: AbortSignal;
}

export interface GenerateBranchSummaryOptions extends Access {
  customInstructions?: string;
  replaceInstructions?: boolean;
  /** Not needed: a branch too long for one request is summarized in parts. */
  reserveTokens?: number;
  thinkingLevel?: ThinkingLevel;
  streamFn?: StreamFn;
  env?: Strings;
  retry?: RetryPolicy;
  callbacks?: RetryCallbacks;
}

export interface BranchSummaryResult extends Partial<CompactionDetails> {
  summary?: string;
  usage?: Usage;
  aborted?: boolean;
  error?: string;
}

export function compact(
  preparation: CompactionPreparation,
  model: Model,
  apiKey: string | undefined,
  headers?: Strings,
  customInstructions?: string,
  signal?: AbortSignal,
  ...rest: RequestArguments
): Promise<CompactionResult> {
  return summarizeCompaction(
    preparation,
    summaryModelFor({ model, apiKey, headers, signal }, rest),
    customInstructions,
  );
}

export function generateSummaryWithUsage(
  messages: AgentMessage[],
  model: Model,
  _reserveTokens: number | undefined,
  apiKey: string | undefined,
  headers?: Strings,
  signal?: AbortSignal,
  customInstructions?: string,
  previousSummary?: string,
  ...rest: RequestArguments
): Promise<Summary> {
  const summaryModel = summaryModelFor({ model, apiKey, headers, signal }, rest);
  return summaryModel.write(recordOf(messages, previousSummary), withFocus(COMPACTION_TASK, customInstructions));
}

export async function generateSummary(...args: Parameters<typeof generateSummaryWithUsage>): Promise<string> {
  return (await generateSummaryWithUsage(...args)).text;
}

/** Never rejects: a failure is the result's `error`. */
export async function generateBranchSummary(
  entries: SessionEntry[],
  options: GenerateBranchSummaryOptions,
): Promise<BranchSummaryResult> {
  const { thinkingLevel, streamFn, env, retry, callbacks, signal } = options;
  try {
    const summaryModel = summaryModelFor(options, [thinkingLevel, streamFn, env, retry, callbacks]);
    const made = await summarizeBranch(prepareBranchEntries(entries), summaryModel, options);
    return { summary: made?.text, usage: made?.usage, ...made?.details };
  } catch (thrown) {
    return signal?.aborted ? { aborted: true } : { error: messageOf(thrown) };
  }
}

function summaryModelFor({ model, apiKey, headers, signal }: Access, rest: RequestArguments): SummaryModel {
  const [level, stream = streamSimple, , policy, callbacks = {}, sessionId] = rest;
  const reasoning = level === "off" ? undefined : level;
  const settings = SettingsManager.inMemory({ retry: policy ?? {} });
  const automatic = { retry: policy?.enabled ?? false, compaction: false };
  const emit = (event: AgentSessionEvent): void => {
    if (event.type === "auto_retry_start") {
      callbacks.onRetryScheduled?.(event.attempt, event.maxAttempts, event.delayMs, event.errorMessage);
    } else if (event.type === "auto_retry_end")
      callbacks.onRetryFinished?.(event.success, event.attempt, event.finalError);
  };
  const writer = new SummaryWriter({
    model,
    signal,
    send: (context, options) => stream(model, context, { ...options, apiKey, headers, reasoning, sessionId }),
    retry: new Retry({ settings, emit, automatic }),
    onRetryAttempt: callbacks.onRetryAttemptStart,
  });
  return { contextWindow: model.contextWindow, write: (record, task) => writer.summarize(record, task) };
}
