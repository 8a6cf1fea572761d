import { onAbort } from "../../base/async/abort.ts";
import type { SessionCore } from "../core.ts";
import type { Transcript } from "../transcript.ts";
import { Compactor } from "./compactor.ts";
import type { CompactionResult, NavigateTreeOptions, NavigateTreeResult } from "./types.ts";

type CompactionRequest = Omit<Parameters<Compactor["compact"]>[0], "signal"> & { signal?: AbortSignal };

/** Work that changes what the model will see: compaction, and moving in the tree. One piece runs at a time. */
export class Summarizer {
  readonly compactor: Compactor;
  readonly #core: SessionCore;
  readonly #transcript: Transcript;
  #controller: AbortController | undefined;
  #done: Promise<unknown> = Promise.resolve();

  constructor(core: SessionCore, transcript: Transcript) {
    this.#core = core;
    this.#transcript = transcript;
    this.compactor = new Compactor(core);
  }

  get isRunning(): boolean {
    return this.#controller !== undefined;
  }

  compact(request: CompactionRequest): Promise<CompactionResult> {
    return this.#perform(request.signal, (signal) => this.compactor.compact({ ...request, signal }));
  }

  async navigate(targetId: string, options: NavigateTreeOptions): Promise<NavigateTreeResult> {
    const { announce, ...result } = await this.#perform(undefined, async (signal) => {
      const { navigateTree } = await import("./navigation.ts");
      return navigateTree(this.#core, targetId, { ...options, signal });
    });
    // The session is idle by now, so that a handler can send a prompt.
    await announce?.();
    return result;
  }

  abort(): void {
    this.#controller?.abort();
  }

  async waitForIdle(): Promise<void> {
    while (this.#controller) await this.#done;
  }

  #perform<T>(outer: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    this.#controller = controller;
    const stopListening = onAbort(outer, () => controller.abort());
    const result = work(controller.signal).finally(() => {
      stopListening();
      this.#controller = undefined;
      this.#transcript.refresh();
    });
    this.#done = Promise.allSettled([result]);
    return result;
  }
}
