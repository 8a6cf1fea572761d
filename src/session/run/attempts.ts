// Starts a run over when its model has failed: the files as they were, the context as it was, and the next model.
import type { Usage } from "../../ai/types/messages.ts";
import { type Model, modelsAreEqual } from "../../ai/types/model.ts";
import { addUsage } from "../../ai/types/usage.ts";
import { messageOf } from "../../base/errors.ts";
import type { SessionEntry } from "../../history/entries.ts";
import { findModelByName, fullName, type ScopedModel } from "../../models/model-name.ts";
import { forgetSeenFiles } from "../../tools/seen/seen-files.ts";
import type { SessionCore } from "../core.ts";
import type { ModelSelection } from "../model/selection.ts";
import type { Fallback } from "../recovery/recovery.ts";
import type { Transcript } from "../transcript.ts";
import type { ChangeTracking } from "./change-tracking.ts";
import { assertAttemptsAreChecked } from "./limits.ts";
import type { Attempt } from "./result.ts";
import type { Run } from "./run.ts";

const MARKER_TYPE = "pinion.attempt";
const MARKER_VERSION = 1;

/** Stored in the history where each attempt begins, so that another process can go on with it. */
interface Marker {
  version: number;
  runId: string;
  /** The attempts before this one, and what they used together. */
  failed: Attempt[];
  usage: Usage;
  /** What the session gets back when the run ends. */
  own: { provider: string; id: string; thinkingLevel: ScopedModel["thinkingLevel"] };
}

interface AttemptParts {
  transcript: Transcript;
  models: ModelSelection;
  fallback: Fallback;
  changes: ChangeTracking;
}

/** The attempts of one run. They share its id, its limits and its record of changes. */
export class Attempts {
  readonly #run: Run;
  readonly #core: SessionCore;
  readonly #parts: AttemptParts;
  readonly #models: ScopedModel[];
  /** The jobs from before the run, which no attempt owns. */
  readonly #earlierJobs: Set<number>;
  readonly #initialModel: Model;
  #own: Marker["own"];
  #chosen: ScopedModel | undefined;

  /** Throws a `UsageError` if some attempt could not be made. */
  constructor(run: Run, core: SessionCore, parts: AttemptParts) {
    assertAttemptsAreChecked(run.limits);
    this.#run = run;
    this.#core = core;
    this.#parts = parts;
    this.#models = (run.limits.attemptModels ?? []).map((name) => findModelByName(core.models, name));
    for (const { model } of this.#models) {
      core.models.assertUsable(model);
      if (run.hasCostLimit) core.models.assertPriced(model);
    }
    const { model, thinkingLevel } = core.agent.state;
    this.#initialModel = model;
    this.#own = { provider: model.provider, id: model.id, thinkingLevel };
    this.#earlierJobs = new Set(core.jobs.list().map(({ id }) => id));
  }

  /** Starts the first attempt, or takes up the one that was under way. A run that `isResumed` knows what it has spent. */
  async begin(isResumed: boolean): Promise<void> {
    const run = this.#run;
    const { marker, replies } = this.#currentAttempt();
    if (marker) {
      this.#own = marker.own;
      run.failedAttempts = [...marker.failed];
      if (!isResumed) {
        addUsage(run.usage, marker.usage);
        run.turns += sum(marker.failed, "turns");
      }
    } else {
      this.#mark();
    }
    // The process may have been killed while it put the files back.
    const attempt = run.failedAttempts.length;
    if (attempt > 0 && replies.length === 0) await this.#parts.changes.discard({ attempt });
    // The session has opened with its own model, which differs if the user chose one during the attempt.
    await this.#start(isResumed && !this.#isOwn(this.#initialModel));
  }

  /** Follows an attempt that has stopped. Resolves to whether another has begun. */
  async next(): Promise<boolean> {
    const run = this.#run;
    const { transcript, fallback, changes } = this.#parts;
    if (!run.mayStartOver) return false;
    await run.sideWorkEnded();
    const attempt = this.#describe();
    const number = run.failedAttempts.length + 1;
    try {
      await this.#killJobs();
      const { changes: undone, warnings } = await changes.discard({ attempt: number, dryRun: true });
      Object.assign(attempt, { changes: undone }, warnings.length > 0 && { warnings });
    } catch (thrown) {
      if (run.mayStartOver) run.stop("failed", `${attempt.error} No further attempt was made. ${messageOf(thrown)}`);
    }
    await fallback.restore();
    // With nothing left to spend, the work stays, so that it can be continued.
    run.mayRequest();
    if (!run.mayStartOver) return false;

    transcript.endTurn();
    const abandoned = this.#core.history.getLeafId();
    run.startOver(attempt);
    this.#rewind();
    await this.#core.history.flush();
    await changes.discard({ attempt: number });
    await this.#core.env.hooks?.history.afterTree(abandoned, undefined, false);
    await this.#start();
    return !run.signal.aborted;
  }

  /** Lists the attempts, the last one too. Call it while that one's model is still the session's. */
  list(): Attempt[] {
    return [...this.#run.failedAttempts, this.#describe()];
  }

  /** Gives the session its own model back, unless the user has chosen another meanwhile. */
  async restoreModel(): Promise<void> {
    const { provider, id, thinkingLevel } = this.#own;
    const initial = this.#initialModel;
    const model = this.#isOwn(initial) ? initial : this.#core.models.getModel(provider, id);
    if (model && this.#chosen && modelsAreEqual(this.#chosen.model, this.#core.agent.state.model))
      await this.#parts.models.setModel({ model, thinkingLevel }, {});
  }

  #isOwn({ provider, id }: Model): boolean {
    return provider === this.#own.provider && id === this.#own.id;
  }

  async #start(keepsModel = false): Promise<void> {
    const run = this.#run;
    const { agent, models, emit } = this.#core;
    const failed = run.failedAttempts;
    this.#chosen = keepsModel ? undefined : (this.#models[failed.length] ?? this.#models.at(-1));
    // A resumed attempt may have moved on to a fallback.
    if (this.#chosen && this.#parts.fallback.failed.length === 0) {
      const { provider, id: modelId, thinkingLevel = "off" } = this.#own;
      const standsInFor = { model: { provider, modelId }, thinkingLevel };
      await this.#parts.models.setModel(this.#chosen, {}, { standsInFor });
    }
    await models.prepare(agent.state.model, run.signal);
    const errorMessage = failed.at(-1)?.error;
    emit({
      type: "attempt_start",
      attempt: failed.length + 1,
      maxAttempts: run.maxAttempts,
      model: fullName(agent.state.model),
      ...(errorMessage && { errorMessage }),
    });
  }

  #describe(): Attempt {
    const { ending, verification, turns, usage, files, failedAttempts } = this.#run;
    return {
      model: fullName(this.#core.agent.state.model),
      status: ending?.status ?? "completed",
      ...(ending && { error: ending.error }),
      ...(verification && { verification }),
      changes: files.changes,
      turns: turns - sum(failedAttempts, "turns"),
      cost: usage.cost.total - sum(failedAttempts, "cost"),
    };
  }

  /** A server that the attempt left running would hold its port, and go on writing files. */
  async #killJobs(): Promise<void> {
    const { jobs } = this.#core;
    const own = jobs.list().filter(({ id }) => !this.#earlierJobs.has(id));
    await Promise.all(own.map(({ id }) => jobs.kill(id)));
  }

  /** The failed attempt stays in the history, as a branch of its own. What the user said during it still holds. */
  #rewind(): void {
    const { history, jobs } = this.#core;
    const { replies } = this.#currentAttempt();
    const forkId = replies[0]?.parentId;
    if (forkId) history.branch(forkId);
    this.#mark();
    for (const entry of replies)
      if (entry.type === "message" && entry.message.role === "user") history.appendMessage(entry.message);
    this.#parts.models.recordInitial();
    this.#parts.transcript.refresh();
    jobs.takeNotices();
    forgetSeenFiles(history);
  }

  #mark(): void {
    const { id: runId, failedAttempts: failed, usage } = this.#run;
    const marker: Marker = { version: MARKER_VERSION, runId, failed, usage, own: this.#own };
    this.#core.history.appendCustomEntry(MARKER_TYPE, structuredClone(marker));
  }

  /** Its marker, and its entries from the model's first reply on. */
  #currentAttempt(): { marker?: Marker; replies: SessionEntry[] } {
    const branch = this.#core.history.getBranch();
    const at = branch.findLastIndex((entry) => markerOf(entry)?.runId === this.#run.id);
    const entries = at < 0 ? [] : branch.slice(at);
    const firstReply = entries.findIndex((entry) => entry.type === "message" && entry.message.role === "assistant");
    return { marker: entries[0] && markerOf(entries[0]), replies: firstReply < 0 ? [] : entries.slice(firstReply) };
  }
}

function markerOf(entry: SessionEntry): Marker | undefined {
  const marker = entry.type === "custom" && entry.customType === MARKER_TYPE ? (entry.data as Marker) : undefined;
  return marker?.version === MARKER_VERSION ? marker : undefined;
}

function sum(attempts: Attempt[], field: "turns" | "cost"): number {
  return attempts.reduce((total, attempt) => total + attempt[field], 0);
}
