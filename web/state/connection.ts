import { type ReadonlySignal, signal } from "@preact/signals";
import { pause } from "../../src/base/async/abort.ts";
import { type HttpClient, HttpError } from "../../src/client/browser.ts";

const RESTART_MS = 2000;
const RECONNECTING = "The connection was lost. Reconnecting…";

/** Keeps a client started while it is needed. A browser opens six connections to a server, and idle tabs must share. */
export class Connection {
  /** What is wrong, while trying again may fix it. */
  readonly warning = signal<string>();
  readonly #client: HttpClient;
  readonly #onLost: (error: unknown) => void;
  readonly #unsubscribe: () => void;
  #need = new AbortController();

  constructor(client: HttpClient, isNeeded: ReadonlySignal<boolean>, onLost: (error: unknown) => void) {
    this.#client = client;
    this.#onLost = onLost;
    client.onConnectionChange((state, error) => {
      this.warning.value = state === "reconnecting" ? RECONNECTING : undefined;
      if (state === "closed" && error) onLost(error);
    });
    this.#unsubscribe = isNeeded.subscribe((needed) => (needed ? void this.#start() : this.#stop()));
  }

  close(): void {
    this.#unsubscribe();
    this.#stop();
  }

  /** The client resumes a stream that broke, but does not repeat a start that failed. */
  async #start(): Promise<void> {
    this.#need = new AbortController();
    const { signal: unneeded } = this.#need;
    while (!unneeded.aborted) {
      try {
        return await this.#client.start();
      } catch (thrown) {
        if (unneeded.aborted) return;
        const isTransient = thrown instanceof HttpError && (thrown.status ?? 503) > 500;
        if (!isTransient) return this.#onLost(thrown);
        this.warning.value = RECONNECTING;
        await pause(RESTART_MS, unneeded);
      }
    }
  }

  #stop(): void {
    this.#need.abort();
    void this.#client.stop();
  }
}
