// A batch from start to end: plan it, keep enough jobs running, and write each one's line.
import { setMaxListeners } from "node:events";
import { onAbort } from "../base/async/abort.ts";
import { messageOf, UsageError } from "../base/errors.ts";
import { resolvePath } from "../config/paths.ts";
import { SessionManager } from "../history/session-manager.ts";
import { noModelError } from "../models/initial-model.ts";
import { Budget } from "../session/model/budget.ts";
import type { BatchHost } from "./host.ts";
import { JobSpool } from "./job-spool.ts";
import { Journal, type UnfinishedJob } from "./journal.ts";
import { type BatchFiles, Plan } from "./plan.ts";
import { ResultsFile } from "./results-file.ts";
import { type JobContext, JobRun } from "./run-job.ts";
import { Throttle } from "./throttle.ts";
import type { BatchJob, BatchOptions, BatchProgress, BatchSummary } from "./types.ts";

const DEFAULT_CONCURRENCY = 4;

export async function runBatchOn(host: BatchHost, options: BatchOptions): Promise<BatchSummary> {
  const { concurrency = DEFAULT_CONCURRENCY, out, signal } = options;
  if (!Number.isSafeInteger(concurrency) || concurrency < 1)
    throw new UsageError(`concurrency must be a whole number above 0, not ${concurrency}.`);
  if (out === "-")
    throw new UsageError('The place for results must be a file, not "-": a batch reads it to go on where it stopped.');
  const results = new ResultsFile(resolvePath(out, host.cwd));
  let spool: JobSpool | undefined;
  try {
    const journal = new Journal(host.agentDir, results.path);
    spool = new JobSpool(journal.path);
    const files = { results, journal, spool };
    const plan = new Plan(host, options, files);
    try {
      await plan.read();
      if (plan.usesDefaultModel) await checkDefaults(host, results.path, options.budget !== undefined);
    } catch (thrown) {
      if (results.isNew) results.remove();
      throw thrown;
    }
    if (signal?.aborted) return { ...plan.progress, stoppedBy: "signal" };
    const batch = new Batch(host, { ...options, concurrency }, files, plan);
    await plan.commit();
    const summary = await batch.run();
    if (journal.jobs.size === 0) journal.remove();
    return summary;
  } finally {
    spool?.close();
    results.close();
  }
}

/** A set-up that no job could run on is one error, and not a failed line for each. */
async function checkDefaults(host: BatchHost, resultsPath: string, hasBudget: boolean): Promise<void> {
  const sessionManager = SessionManager.inMemory(host.cwd);
  const { cwd: folder, modelRuntime } = host;
  const { session } = await host.createSession({ job: {}, folder, sessionManager, modelRuntime, resultsPath });
  try {
    const { model, modelRuntime: models } = session;
    if (!model) throw noModelError(models);
    if (hasBudget) models.assertPriced(model);
    await models.prepare(model);
  } finally {
    await session[Symbol.asyncDispose]();
  }
}

class Batch {
  readonly #options: BatchOptions;
  readonly #files: BatchFiles;
  readonly #plan: Plan;
  readonly #progress: BatchProgress;
  readonly #context: JobContext;
  readonly #stopping = new AbortController();
  /** What keeps the batch from storing its work. */
  #failure: unknown;

  constructor(host: BatchHost, options: BatchOptions & { concurrency: number }, files: BatchFiles, plan: Plan) {
    const { budget, concurrency, worktree = false } = options;
    this.#options = options;
    this.#files = files;
    this.#plan = plan;
    this.#progress = plan.progress;
    setMaxListeners(0, this.#stopping.signal);
    this.#context = {
      host,
      resultsPath: files.results.path,
      usesWorktrees: worktree,
      budget: typeof budget === "number" ? new Budget(budget, plan.progress.cost, plan.lastCost) : budget,
      throttle: new Throttle(concurrency, () => this.#announce()),
      signal: this.#stopping.signal,
      warn: (message) => this.#tell(() => options.onDiagnostic?.({ type: "warning", message })),
      save: (id, state) => this.#save(id, state),
    };
  }

  async run(): Promise<BatchSummary> {
    const { throttle, budget, signal } = this.#context;
    const progress = this.#progress;
    const stopListening = onAbort(this.#options.signal, () => this.#stopping.abort());
    let wake: (() => void) | undefined;
    this.#announce();
    while (progress.remaining + progress.running > 0) {
      // A job that started in a pause would spend its time limit on waiting.
      if (progress.remaining > progress.running) await throttle.waitOutPause(signal);
      const mayStart = !signal.aborted && !budget?.isExhausted && progress.running < throttle.concurrency;
      const next = mayStart && this.#plan.queue.take();
      if (next) {
        progress.running++;
        void this.#runJob(next.job)
          .catch((thrown: unknown) => this.#fail(thrown))
          .then(() => {
            progress.running--;
            next.release();
            this.#announce();
            wake?.();
          });
        this.#announce();
      } else if (progress.running === 0) break;
      else await new Promise<void>((resolve) => (wake = resolve));
    }
    stopListening();
    if (this.#failure) throw this.#failure;
    return { ...progress, ...(progress.remaining > 0 && { stoppedBy: signal.aborted ? "signal" : "budget" }) };
  }

  async #runJob(index: number): Promise<void> {
    const { spool, journal, results } = this.#files;
    const job: BatchJob = spool.get(index);
    const id = String(job.id);
    const result = await new JobRun(job, journal.jobs.get(id), this.#context).run();
    // After a failed write the file may end in mid-line, and only a last line can be repaired.
    if (!result || this.#failure) return;
    try {
      results.append(result);
      journal.set(id, undefined);
    } catch (thrown) {
      return this.#fail(thrown);
    }
    this.#progress[result.status === "completed" ? "completed" : "failed"]++;
    this.#progress.remaining--;
    this.#tell(() => this.#options.onResult?.(result));
  }

  #save(id: string, state: UnfinishedJob): void {
    const { journal } = this.#files;
    const { total, unknown } = state.usage.cost;
    this.#progress.cost += total - (journal.jobs.get(id)?.usage.cost.total ?? 0);
    if (unknown) this.#progress.costUnknown = true;
    try {
      journal.set(id, state);
    } catch (thrown) {
      this.#fail(thrown);
    }
    this.#announce();
  }

  #fail(thrown: unknown): void {
    this.#failure ??= thrown;
    this.#stopping.abort();
  }

  #announce(): void {
    const { pausedUntil } = this.#context.throttle;
    this.#tell(() => this.#options.onProgress?.({ ...this.#progress, ...(pausedUntil && { pausedUntil }) }));
  }

  /** A listener that throws costs only itself. */
  #tell(callListener: () => void): void {
    try {
      callListener();
    } catch (thrown) {
      process.emitWarning(`A batch's listener failed: ${messageOf(thrown)}`, "PinionWarning");
    }
  }
}
