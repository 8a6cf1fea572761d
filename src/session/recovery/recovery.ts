import type { AssistantMessage } from "../../ai/types/messages.ts";
import { type Model, modelsAreEqual } from "../../ai/types/model.ts";
import { addUsage } from "../../ai/types/usage.ts";
import { messageOf } from "../../base/errors.ts";
import { fullName, type ScopedModel } from "../../models/model-name.ts";
import type { Summarizer } from "../compaction/summarizer.ts";
import { isCutOffByContext } from "../compaction/tokens.ts";
import type { SessionCore } from "../core.ts";
import { effectiveModel } from "../model/routing.ts";
import type { ModelSelection } from "../model/selection.ts";
import type { Selection } from "../model/stored-selection.ts";
import type { Run } from "../run/run.ts";
import type { Transcript } from "../transcript.ts";
import { type ImageEdit, imageEditsFor } from "./images.ts";
import type { ReplyProblem } from "./reply-problem.ts";
import { Retry } from "./retry.ts";

/** Token counts are estimates, so a first compaction can fall short. */
const MAX_OVERFLOWS = 2;
/** A fresh start can help with these, unlike with an outage or a wrong key. */
const MODEL_FAULTS: readonly ReplyProblem["kind"][] = ["empty", "cut-off", "overflow"];

/** What a run does about a bad reply or a full context: ask again, compact, drop an image, change model, or give up. */
export class Recovery {
  readonly retry: Retry;
  readonly #core: SessionCore;
  readonly #transcript: Transcript;
  readonly #summarizer: Summarizer;
  readonly #fallback: Fallback;

  constructor(
    core: SessionCore,
    { transcript, summarizer, fallback }: { transcript: Transcript; summarizer: Summarizer; fallback: Fallback },
  ) {
    this.#core = core;
    this.#transcript = transcript;
    this.#summarizer = summarizer;
    this.#fallback = fallback;
    this.retry = new Retry(core);
  }

  willRetry(run: Run, problem: ReplyProblem): boolean {
    const isFixable = this.#needsRoom(run, problem) || this.#imageEdits(run, problem).length > 0;
    return isFixable || this.retry.allows(problem) || this.#fallback.next(problem) !== undefined;
  }

  /** Compacts when the context is nearly full. If that fails the request goes ahead, since it may still fit. */
  async makeRoom(run: Run): Promise<void> {
    if (run.signal.aborted || !this.#core.automatic.compaction || !this.#summarizer.compactor.isDue(run.prompts))
      return;
    await this.#compact(run, "threshold").catch(() => {});
    run.mayRequest();
  }

  /** Readies the conversation for another request, or stops the run. */
  async recover(run: Run, reply: AssistantMessage, problem: ReplyProblem): Promise<void> {
    if (!this.willRetry(run, problem)) {
      const error = finalError(problem);
      return MODEL_FAULTS.includes(problem.kind) ? run.failAttempt(error) : run.stop("failed", error);
    }
    run.discount(reply);
    if (!run.mayRequest()) return;
    this.#transcript.withdraw(reply);
    const replacement = this.retry.allows(problem) ? undefined : this.#fallback.next(problem);
    const imageEdits = this.#imageEdits(run, problem);
    if (imageEdits.length > 0) {
      for (const { targetId, content } of imageEdits) this.#transcript.edit(targetId, { content });
    } else if (replacement) {
      this.retry.end(problem.message);
      await this.#fallback.moveTo(replacement, problem);
    } else if (this.#needsRoom(run, problem)) {
      run.overflows++;
      await this.#compact(run, "overflow").catch((thrown: unknown) =>
        run.stop("failed", `${problem.message} Compaction did not help: ${messageOf(thrown)}`),
      );
    } else if (!(await this.retry.wait(problem, run.signal))) run.stop("failed", problem.message);
  }

  #imageEdits({ prompts }: Run, problem: ReplyProblem): ImageEdit[] {
    return imageEditsFor(this.#core.history, problem, prompts);
  }

  #needsRoom({ overflows, lastReply }: Run, { kind }: ReplyProblem): boolean {
    if (!this.#core.automatic.compaction || overflows >= MAX_OVERFLOWS) return false;
    if (kind !== "cut-off" || !lastReply) return kind === "overflow";
    return isCutOffByContext(lastReply, effectiveModel(this.#core));
  }

  async #compact(run: Run, reason: "threshold" | "overflow"): Promise<void> {
    await this.#summarizer.compact({
      reason,
      signal: run.signal,
      prompts: run.prompts,
      willRetry: reason === "overflow",
      beforeRequest: () => {
        if (!run.mayRequest()) run.signal.throwIfAborted();
      },
      onUsage: (usage) => addUsage(run.usage, usage),
    });
  }
}

function finalError({ message, retryAfterMs }: ReplyProblem): string {
  return retryAfterMs ? `${message} The provider asks for a wait of ${Math.ceil(retryAfterMs / 1000)} s.` : message;
}

/** A wrong key or a bad request is the caller's to fix, and another model would only hide it. */
const FALLBACK_KINDS: readonly ReplyProblem["kind"][] = ["transient", "quota", "empty"];

/** The models that take over when the session's own cannot answer. Each run starts again with the session's own. */
export class Fallback {
  readonly choices: readonly ScopedModel[];
  readonly #core: SessionCore;
  readonly #selection: ModelSelection;
  /** The session's own first. */
  #failed: Model[] = [];
  #replacement: Model | undefined;
  /** Set if the first to fail was a stand-in itself, as an attempt's model is. */
  #stoodInFor: Selection | undefined;

  constructor(core: SessionCore, selection: ModelSelection, models: readonly (Model | ScopedModel)[]) {
    this.#core = core;
    this.#selection = selection;
    this.choices = models.map((choice) => ("id" in choice ? { model: choice } : choice));
  }

  get models(): Model[] {
    return this.choices.map(({ model }) => model);
  }

  /** The models that have failed in this run. */
  get failed(): readonly Model[] {
    return this.#failed;
  }

  /** For a run that an earlier process had moved on from these models. The session has opened with its own. */
  async adopt(failed: Model[]): Promise<void> {
    const next = failed.length > 0 && this.#firstExcept(failed);
    if (next) await this.#use(next, failed);
  }

  next({ kind }: ReplyProblem): ScopedModel | undefined {
    if (!FALLBACK_KINDS.includes(kind)) return undefined;
    return this.#firstExcept([...this.#failed, this.#core.agent.state.model]);
  }

  async moveTo(next: ScopedModel, { message }: ReplyProblem): Promise<void> {
    const from = this.#core.agent.state.model;
    await this.#use(next, [...this.#failed, from]);
    this.#core.emit({ type: "model_fallback", from: fullName(from), to: fullName(next.model), errorMessage: message });
  }

  /** Gives the session its own model back, unless the user has chosen another meanwhile. */
  async restore(): Promise<void> {
    const [model] = this.#failed.splice(0);
    if (model && this.#core.agent.state.model === this.#replacement)
      await this.#selection.returnTo(model, this.#stoodInFor);
  }

  #firstExcept(spent: Model[]): ScopedModel | undefined {
    return this.choices.find(({ model }) => !spent.some((other) => modelsAreEqual(other, model)));
  }

  async #use(next: ScopedModel, failed: Model[]): Promise<void> {
    if (this.#failed.length === 0) this.#stoodInFor = this.#selection.standsInFor;
    await this.#selection.useStandIn(next);
    this.#failed = failed;
    this.#replacement = next.model;
  }
}
