import * as fs from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { messageOf, orElse, PinionError } from "../../base/errors.ts";
import { recordFolder, type SandboxRecord, writeRecord } from "../../config/sandbox-records.ts";
import { Audit, type AuditScope } from "./audit.ts";
import type { Layout } from "./layout.ts";
import { pin } from "./paths.ts";

/** The steps of an audit that a command waits for. They cover the top of a large workspace, and all of a small one. */
const QUICK_STEPS = 64;
/** The steps that the background takes at a time, between which other work gets its turn. */
const BACKGROUND_STEPS = 8;
/** A full pass is followed by a pause of this many times its length, so that it takes a small part of one core. */
const PAUSE_FACTOR = 10;

export interface PendingAudit extends SandboxRecord {
  /** Unlike `since`, this stays when the user trusts the project again. */
  activeSince: number;
  scope: AuditScope;
}

/** Knows when a sandbox was active, and runs the audit: a quick part at once, and the rest in the background. */
export class Auditor {
  /** Exists while something that the sandbox may have written has not been audited. */
  readonly recordPath: string;
  readonly #scope: AuditScope;
  readonly #audit: Audit;
  readonly #report: (note: string) => void;
  readonly #clockPath: string;
  readonly #periods: { from: number; to: number }[] = [];
  #pendingSince: number | undefined;
  #background: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #notBefore = 0;

  /** `clockPath` is a file of the sandbox's own, which is touched to read the clock that stamps files. */
  constructor(
    place: Pick<AuditScope, "agentDir" | "root" | "hasRestrictions">,
    clockPath: string,
    report: (note: string) => void,
  ) {
    this.recordPath = join(recordFolder(place.agentDir), crypto.randomUUID());
    this.#scope = { ...place, missing: [], mounted: {}, known: {} };
    this.#clockPath = clockPath;
    this.#report = report;
    const wasActive = (time: number): boolean =>
      time >= (this.#periods[0]?.from ?? Infinity) &&
      time <= (this.#periods.findLast(({ from }) => from <= time)?.to ?? 0);
    this.#audit = new Audit(this.#scope, wasActive, report);
    // This learns what the user's own repositories hold.
    this.#runQuickly();
  }

  get isActive(): boolean {
    return this.#periods.at(-1)?.to === Infinity;
  }

  follow(layout: Layout, repository: string | undefined): void {
    const missing = layout.mounts.flatMap(({ path, isMissing, access }) =>
      isMissing && access === "read" ? path : [],
    );
    Object.assign(this.#scope, { repository, missing, mounted: Object.fromEntries(layout.guarded) });
    this.#runQuickly();
  }

  /** Call it before the sandbox can write. */
  activate(): void {
    if (this.isActive) return;
    const from = this.#now().after;
    this.#pendingSince ??= from;
    const [since, scope] = [this.#pendingSince, this.#scope];
    const record: PendingAudit = {
      version: 1,
      root: scope.root,
      hasRestrictions: scope.hasRestrictions,
      since,
      activeSince: since,
      scope,
    };
    try {
      writeRecord(this.recordPath, record);
    } catch (thrown) {
      throw new PinionError(`The sandbox needs to write in the agent folder, and cannot: ${messageOf(thrown)}`);
    }
    this.#periods.push({ from, to: Infinity });
  }

  /** `isIdle` says that nothing is left in the sandbox that could write. `canWait` leaves all to the background. */
  check(isIdle: boolean, canWait = false): void {
    const period = this.#periods.at(-1);
    if (!period || !this.isActive) return;
    if (isIdle) period.to = orElse(() => this.#now().before, Date.now());
    this.#audit.checkMissing();
    if (!canWait && this.#runQuickly()) this.#settle(this.#periods.length, isIdle);
    else this.#schedule();
  }

  /** Completes the audit of a sandbox that has ended. */
  async finish(): Promise<void> {
    this.check(true);
    await this.#background;
    this.stop();
    if (this.#pendingSince !== undefined) await this.#runFully();
    this.stop();
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  /** Whether the pass came to its end. */
  #runQuickly(pass: Generator<void> = this.#audit.pass(), steps = QUICK_STEPS): boolean | undefined {
    try {
      for (let step = 0; step < steps; step++) if (pass.next().done) return true;
      return false;
    } catch (thrown) {
      // The record stays, so the project is not trusted meanwhile.
      this.#report(`The workspace could not be checked: ${messageOf(thrown)}`);
      return undefined;
    }
  }

  async #runFully(): Promise<void> {
    const [periods, wasIdle, started] = [this.#periods.length, !this.isActive, performance.now()];
    const pass = this.#audit.pass();
    let isDone: boolean | undefined = false;
    while (isDone === false) {
      await nextTurn();
      isDone = this.#runQuickly(pass, BACKGROUND_STEPS);
    }
    this.#notBefore = performance.now() + (performance.now() - started) * PAUSE_FACTOR;
    if (isDone) this.#settle(periods, wasIdle);
  }

  #schedule(): void {
    if (this.#timer) return;
    const run = async (): Promise<void> => {
      const [periods, wasActive] = [this.#periods.length, this.isActive];
      this.#background = this.#runFully();
      await this.#background;
      this.#timer = undefined;
      if (!this.isActive && (wasActive || periods < this.#periods.length)) this.#schedule();
    };
    this.#timer = setTimeout(run, Math.max(0, this.#notBefore - performance.now())).unref();
  }

  /** A pass has covered everything if the sandbox was idle from before its start. */
  #settle(periods: number, wasIdle: boolean): void {
    if (!wasIdle || periods < this.#periods.length) return;
    this.#pendingSince = undefined;
    fs.rmSync(this.recordPath, { force: true });
  }

  /**
   * The clock that stamps files runs behind the system's, in ticks. From Linux 6.13 on, a second reading is always later,
   * which separates the changes before from those after. On older ones, a change in the same tick counts as the sandbox's.
   */
  #now(): { before: number; after: number } {
    using clock = pin(fs.openSync(this.#clockPath, "a"));
    const read = (): number => {
      fs.futimesSync(clock.fd, 0, 0);
      return fs.fstatSync(clock.fd).ctimeMs;
    };
    return { before: read(), after: read() };
  }
}
