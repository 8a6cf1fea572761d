import type { AgentMessage } from "../../agent/messages.ts";
import { messageOf } from "../../base/errors.ts";
import type { SessionCore } from "../core.ts";
import { ContextMeter } from "./context-meter.ts";
import { fitToWindow, isFinishedReply, shouldCompact } from "./tokens.ts";
import type { CompactionRequest, CompactionResult, ContextUsage } from "./types.ts";

/** Decides when a conversation needs room, and makes it. */
export class Compactor {
  readonly #core: SessionCore;
  readonly #meter: ContextMeter;
  /** Prompts that live on only as a quotation in the summary. */
  readonly #quoted = new WeakSet<AgentMessage>();
  /** The size that the last attempt left behind. After a success it is a guess, until a server has counted. */
  #floor = { tokens: 0, isGuess: false };

  constructor(core: SessionCore) {
    this.#core = core;
    this.#meter = new ContextMeter(core.history);
  }

  /** Whether to compact before the next request. */
  isDue(): boolean {
    const { model, messages } = this.#core.agent.state;
    if (!model?.contextWindow) return false;
    const { contextWindow } = model;
    const limits = fitToWindow(this.#core.settings.getCompactionSettings(model), contextWindow);
    const { tokens, reported, justCompacted } = this.#meter.read();
    if (this.#floor.isGuess && reported) this.#floor = { tokens: reported, isGuess: false };
    this.#floor.tokens = Math.min(this.#floor.tokens, tokens);

    if (justCompacted || !shouldCompact(tokens, contextWindow, { ...limits, enabled: true })) return false;
    // When the last attempt made little room, so would another, until there is more to remove.
    return tokens - this.#floor.tokens > contextWindow / 20 && messages.some(isFinishedReply);
  }

  contextUsage(): ContextUsage | undefined {
    const contextWindow = this.#core.agent.state.model?.contextWindow;
    if (!contextWindow) return undefined;
    const { tokens, justCompacted } = this.#meter.read();
    if (justCompacted) return { tokens: null, contextWindow, percent: null };
    return { tokens, contextWindow, percent: (tokens / contextWindow) * 100 };
  }

  /** Rejects on failure, on abort, and when there is nothing to compact. The context is then as it was. */
  async compact(request: CompactionRequest): Promise<CompactionResult> {
    const { reason, signal, willRetry = false } = request;
    const { emit, env } = this.#core;
    const attempt = { cancelled: false, fromExtension: false };
    const { tokens } = this.#meter.read();
    emit({ type: "compaction_start", reason });
    try {
      const { runCompaction } = await import("./run-compaction.ts");
      const result = await runCompaction(this.#core, request, tokens, this.#quoted, attempt);
      this.#floor = { tokens: result.estimatedTokensAfter ?? 0, isGuess: true };
      await env.hooks?.history.afterCompact(request, { fromExtension: attempt.fromExtension });
      emit({ type: "compaction_end", reason, result, aborted: false, willRetry });
      return result;
    } catch (thrown) {
      const aborted = signal.aborted || attempt.cancelled;
      if (!signal.aborted && reason !== "manual") this.#floor = { tokens, isGuess: false };
      const errorMessage = aborted ? undefined : messageOf(thrown);
      await env.hooks?.history.afterCompact(request, {
        fromExtension: attempt.fromExtension,
        aborted,
        errorMessage,
      });
      emit({ type: "compaction_end", reason, result: undefined, aborted, willRetry: false, errorMessage });
      throw thrown;
    }
  }
}
