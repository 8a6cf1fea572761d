import type { ModelRequest, ModelStage } from "../../agent/model-stages.ts";
import type { AssistantMessage } from "../../ai/types/messages.ts";
import { emptyUsage } from "../../ai/types/usage.ts";
import { pause } from "../../base/async/abort.ts";
import { messageOf } from "../../base/errors.ts";
import type { AgentSession } from "../../sdk/agent-session.ts";
import { unreportedUsage } from "../../session/model/estimate.ts";
import type { Account } from "../../session/run/account.ts";
import type { Run } from "../../session/run/run.ts";
import { HostError, type OwnerLimits } from "../host/host.ts";
import type { OwnerStore, Spending } from "./store.ts";

/** Prices add up in binary fractions, which can miss the decimal limit by a hair. */
const ROUNDING = 1e-9;
/** A slot may come free on any node, so a run that needs one asks again. */
const SLOT_POLL_MS = 250;

interface AccountOptions extends OwnerLimits {
  owner: string;
  store: OwnerStore;
  onWarning(message: string): void;
}

/** Counts the session's runs and spending towards its owner's, and holds it to the owner's caps. */
export function attachAccount(session: AgentSession, options: AccountOptions): void {
  session.install(({ runner }) => {
    runner.account = new OwnerAccount(session, () => runner.run, options);
  });
}

class OwnerAccount implements Account {
  readonly #session: AgentSession;
  readonly #currentRun: () => Run | undefined;
  readonly #options: AccountOptions;
  /** Settles when the store has all that it was told. */
  #writes: Promise<void> = Promise.resolve();
  #state: "idle" | "running" | "paused" = "idle";

  constructor(session: AgentSession, currentRun: () => Run | undefined, options: AccountOptions) {
    this.#session = session;
    this.#currentRun = currentRun;
    this.#options = options;
    session.subscribe((event) => {
      const usage = event.type === "message_end" && event.message.role === "toolResult" && event.message.usage;
      if (usage) this.#charge({ requests: 0, tokens: usage.totalTokens, cost: usage.cost.total });
    });
  }

  async beginRun(isResumed: boolean): Promise<void> {
    const { owner, store, maxOwnerRuns } = this.#options;
    const refusal = isResumed ? undefined : await this.#budgetRefusal();
    if (refusal) throw refusal;
    if (!(await store.beginRun(owner, this.#sessionId, isResumed ? undefined : maxOwnerRuns)))
      throw new HostError("busy", `You have reached your limit of ${maxOwnerRuns} runs at once. Try again later.`);
    this.#state = "running";
    // It may still be waiting for the person whom an earlier process asked.
    if (isResumed) this.pauseRun();
  }

  pauseRun(): void {
    const { owner, store, maxOwnerRuns } = this.#options;
    if (this.#state !== "running" || maxOwnerRuns === undefined) return;
    this.#state = "paused";
    this.#write(() => store.pauseRun(owner, this.#sessionId));
  }

  async endRun(): Promise<void> {
    const { owner, store } = this.#options;
    this.#state = "idle";
    this.#write(() => store.endRun(owner, this.#sessionId));
    await this.#writes;
  }

  readonly pay: ModelStage = async (request, next) => {
    if (this.#options.ownerBudget !== undefined) this.#session.modelRuntime.assertPriced(request.model);
    await this.#regainSlot(request.options.signal);
    const refusal = await this.#budgetRefusal();
    if (refusal) {
      this.#currentRun()?.stopAtLimit("budget", refusal.message);
      throw refusal;
    }
    const stream = await next(request);
    stream.result().then(
      (reply) => this.#charge(spendingOn(request, reply)),
      () => {},
    );
    return stream;
  };

  get #sessionId(): string {
    return this.#session.sessionId;
  }

  /** Without this wait, an owner could pass the cap by answering many approvals at once. */
  async #regainSlot(signal: AbortSignal | undefined): Promise<void> {
    const { owner, store, maxOwnerRuns } = this.#options;
    while (this.#state === "paused") {
      signal?.throwIfAborted();
      await this.#writes;
      if (await store.beginRun(owner, this.#sessionId, maxOwnerRuns)) this.#state = "running";
      else await pause(SLOT_POLL_MS, signal);
    }
  }

  async #budgetRefusal(): Promise<HostError | undefined> {
    const { owner, store, ownerBudget } = this.#options;
    if (ownerBudget === undefined) return undefined;
    await this.#writes;
    const { cost } = await store.spending(owner);
    if (cost < ownerBudget - ROUNDING) return undefined;
    return new HostError("over-budget", `Your budget of $${ownerBudget} on this server is spent.`);
  }

  #charge(spending: Spending): void {
    const { owner, store } = this.#options;
    this.#write(() => store.addSpending(owner, spending));
  }

  #write(change: () => Promise<void>): void {
    this.#writes = this.#writes.then(change).catch((thrown) => this.#warn(thrown));
  }

  #warn(thrown: unknown): void {
    this.#options.onWarning(`Session ${this.#sessionId}: Its owner's usage was not stored: ${messageOf(thrown)}`);
  }
}

/** A request that is aborted before it is answered is billed too. Without an estimate, such an abort would be free. */
function spendingOn(request: ModelRequest, reply: AssistantMessage): Spending {
  const { stopReason, content, usage } = reply;
  const isWhole = stopReason !== "aborted" && stopReason !== "error" && usage.totalTokens + usage.cost.total > 0;
  const wasRefused = stopReason === "error" && content.length === 0;
  const rest = isWhole || wasRefused ? emptyUsage() : unreportedUsage(request, reply);
  return { requests: 1, tokens: usage.totalTokens + rest.totalTokens, cost: usage.cost.total + rest.cost.total };
}
