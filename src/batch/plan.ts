// All that happens before the first job runs: finding what is left to do, and whether it can be done.

import { dirname } from "node:path";
import type { Usage } from "../ai/types/messages.ts";
import { emptyUsage } from "../ai/types/usage.ts";
import { messageOf, UsageError } from "../base/errors.ts";
import { isFolder } from "../base/fs/is-folder.ts";
import { followLinks } from "../base/fs/safe-write.ts";
import { counted } from "../base/text/format.ts";
import { resolvePath } from "../config/paths.ts";
import { findModelByName } from "../models/model-name.ts";
import { findRepository } from "../resources/git-repository.ts";
import { PatchFile } from "../sdk/patch-file.ts";
import { assertAttemptsAreChecked, resolveLimits } from "../session/run/limits.ts";
import { FolderQueue } from "./folder-queue.ts";
import type { BatchHost } from "./host.ts";
import type { JobSpool } from "./job-spool.ts";
import { hashOf, jobsIn } from "./jobs.ts";
import type { Journal } from "./journal.ts";
import { type ResultsFile, readResults } from "./results-file.ts";
import type { BatchJob, BatchOptions, BatchProgress } from "./types.ts";

const MAX_PROBLEMS_SHOWN = 10;

export interface BatchFiles {
  results: ResultsFile;
  journal: Journal;
  spool: JobSpool;
}

interface EarlierResult {
  isCompleted: boolean;
  jobHash?: string;
  /** Kept only for a job that will run again. */
  usage?: Usage;
}

/** Reads the results so far and the jobs. Nothing is written to the results or the journal before `commit`. */
export class Plan {
  readonly queue: FolderQueue = new FolderQueue();
  readonly progress: BatchProgress = { total: 0, completed: 0, failed: 0, running: 0, remaining: 0, cost: 0 };
  /** What a request of an earlier start cost, by which a budget judges the next. */
  lastCost = 0;
  /** Whether a job that is left names no model. */
  usesDefaultModel = false;
  readonly #host: BatchHost;
  readonly #options: BatchOptions;
  readonly #files: BatchFiles;
  readonly #earlier = new Map<string, EarlierResult>();
  readonly #retried = new Set<string>();
  readonly #usableModels = new Set<string>();
  readonly #outputs = new Set<string>();
  #cleanSize = 0;

  constructor(host: BatchHost, options: BatchOptions, files: BatchFiles) {
    this.#host = host;
    this.#options = options;
    this.#files = files;
    this.#outputs.add(files.results.path);
  }

  /** Rejects with a `UsageError` that names the bad jobs. */
  async read(): Promise<void> {
    const { path } = this.#files.results;
    if (this.#host.modelRuntime.privateFiles.some((other) => followLinks(other) === path)) this.#claimOutput(path);
    await this.#readEarlier();
    const { jobs, signal } = this.#options;
    const unit = typeof jobs === "string" ? "line" : "job";
    const numbers = new Map<string, number>();
    const problems: string[] = [];
    let bad = 0;
    for await (const { number, read } of jobsIn(jobs, this.#host.cwd)) {
      if (signal?.aborted) return;
      try {
        const job = read();
        const id = String(job.id);
        if (numbers.has(id)) throw new UsageError(`The id "${id}" is also that of ${unit} ${numbers.get(id)}.`);
        numbers.set(id, number);
        this.#add(id, job);
      } catch (thrown) {
        if (!(thrown instanceof UsageError)) throw thrown;
        if (++bad <= MAX_PROBLEMS_SHOWN) problems.push(`  ${unit} ${number}: ${messageOf(thrown)}`);
      }
    }
    if (bad === 0) return;
    const heading = `Nothing was run, because of ${counted(bad, unit)}${unit === "line" ? ` of ${jobs}` : ""}:`;
    throw new UsageError([heading, ...problems].join("\n"));
  }

  /** The journal takes over the cost of a line before that is dropped, so that a kill between the two loses nothing. */
  async commit(): Promise<void> {
    const { results, journal } = this.#files;
    for (const id of this.#retried) journal.jobs.set(id, { usage: this.#earlier.get(id)?.usage ?? emptyUsage() });
    journal.save();
    if (this.#retried.size > 0 || results.size !== this.#cleanSize || !results.endsWithLineFeed())
      await results.rewrite(({ id }) => this.#retried.has(String(id)));
    this.#earlier.clear();
  }

  async #readEarlier(): Promise<void> {
    const { results, journal } = this.#files;
    // Whoever removes the results wants to start anew.
    if (results.isNew) journal.remove();
    await journal.load();
    for await (const { result, text } of readResults(results.path)) {
      const { id, status, jobHash, usage, turns } = result;
      const isCompleted = status === "completed";
      const mayRetry = this.#options.retryFailed && !isCompleted;
      this.#earlier.set(String(id), { isCompleted, jobHash, usage: mayRetry ? usage : undefined });
      journal.jobs.delete(String(id));
      this.#cleanSize += Buffer.byteLength(text) + 1;
      this.#addCost(usage, turns ? (usage?.cost.total ?? 0) / turns : 0);
    }
    for (const { usage, lastCost } of journal.jobs.values()) this.#addCost(usage, lastCost);
  }

  #addCost(usage: Usage | undefined, requestCost = 0): void {
    this.progress.cost += usage?.cost.total ?? 0;
    if (usage?.cost.unknown) this.progress.costUnknown = true;
    this.lastCost = requestCost || this.lastCost;
  }

  #add(id: string, job: BatchJob): void {
    const { worktree, retryFailed } = this.#options;
    const earlier = this.#earlier.get(id);
    this.progress.total++;
    if (earlier?.isCompleted && earlier.jobHash && earlier.jobHash !== hashOf(job, this.#host.runDefaults)) {
      const fix = `To run it again, give it a new id, or remove its line from ${this.#options.out}.`;
      throw new UsageError(`The job "${id}" has been edited, or given other checks, since it completed. ${fix}`);
    }
    if (earlier && (earlier.isCompleted || !retryFailed)) {
      this.progress[earlier.isCompleted ? "completed" : "failed"]++;
      return;
    }
    const folder = folderOf(job, this.#host);
    this.#checkCanRun(job, folder);
    if (earlier) this.#retried.add(id);
    this.usesDefaultModel ||= job.model === undefined;
    this.queue.add(this.#files.spool.add(job), worktree ? undefined : folder);
    this.progress.remaining++;
  }

  #checkCanRun(job: BatchJob, folder: string): void {
    const { model, budget, patch, record } = job;
    const { cwd, modelRuntime, runDefaults = {} } = this.#host;
    const limits = resolveLimits(runDefaults, job);
    assertAttemptsAreChecked(limits);
    if (this.#options.worktree && !findRepository(folder))
      throw new UsageError(`A worktree needs a git repository, and ${folder} is in none.`);
    if (budget !== undefined && this.#options.budget !== undefined)
      throw new UsageError('The batch has a budget, so a job cannot have its own. Use "maxCost".');
    for (const name of [model ?? [], limits.attemptModels ?? []].flat()) {
      if (this.#usableModels.has(name)) continue;
      modelRuntime.assertUsable(findModelByName(modelRuntime, name).model);
      this.#usableModels.add(name);
    }
    if (record !== undefined) {
      if (modelRuntime.recordsOrReplays)
        throw new UsageError('The whole batch is recorded or replayed, so a job cannot have its own "record".');
      const path = resolvePath(record, cwd);
      if (!isFolder(dirname(path))) throw new UsageError(`There is no folder ${dirname(path)} for the recording.`);
      this.#claimOutput(followLinks(path));
    }
    if (patch !== undefined) {
      const path = resolvePath(patch, cwd);
      new PatchFile(path, true);
      this.#claimOutput(followLinks(path));
    }
  }

  #claimOutput(path: string): void {
    const { jobs } = this.#options;
    if (typeof jobs === "string" && path === followLinks(resolvePath(jobs, this.#host.cwd)))
      throw new UsageError(`${path} holds the jobs. Name another file.`);
    if (this.#outputs.has(path)) throw new UsageError(`The batch already writes to ${path}. Name another file.`);
    this.#outputs.add(path);
  }
}

/** The real path of the folder that a job works in. */
export function folderOf(job: BatchJob, host: BatchHost): string {
  const path = resolvePath(job.cwd ?? ".", host.cwd);
  if (!isFolder(path)) throw new UsageError(`There is no folder ${path}.`);
  return followLinks(path);
}
