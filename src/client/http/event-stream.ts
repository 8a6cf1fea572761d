import { createParser } from "eventsource-parser";
import { tryParseObject } from "../../base/json/json.ts";
import type { RpcEvent } from "../../protocol/types.ts";
import { type Endpoint, eventIdOf, HttpError, sessionPath } from "./endpoint.ts";

/** Three of the server's keep-alive comments. A connection can die without a sign. */
const SILENCE_MS = 45_000;

export interface StreamHandlers {
  onEvent(event: RpcEvent, id: number): void;
  onConnected(): void;
  onInterrupted(error: HttpError): void;
  /** The stream cannot be resumed. */
  onFailed(error: Error): void;
}

/** One session's events, resumed from the last one whenever the connection breaks. */
export class EventStream {
  /** Resolves once no later event can be missed. A first attempt that fails is not repeated. */
  readonly opened: Promise<void>;
  lastId = 0;
  readonly #endpoint: Endpoint;
  readonly #path: string;
  readonly #handlers: StreamHandlers;
  readonly #closing = new AbortController();
  #wantsSnapshot: boolean;
  #hasStarted = false;

  constructor(endpoint: Endpoint, sessionId: string, wantsSnapshot: boolean, handlers: StreamHandlers) {
    this.#endpoint = endpoint;
    this.#path = `${sessionPath(sessionId)}/events`;
    this.#wantsSnapshot = wantsSnapshot;
    this.#handlers = handlers;
    this.opened = new Promise((resolve, reject) => {
      this.#follow(resolve).catch((error: Error) => {
        if (!this.#hasStarted) reject(error);
        else if (!this.#closing.signal.aborted) this.#handlers.onFailed(error);
      });
    });
  }

  close(): void {
    this.#closing.abort();
  }

  async #follow(onStarted: () => void): Promise<never> {
    const { signal } = this.#closing;
    let retry = this.#endpoint.retries(signal);
    for (;;) {
      const failure = await this.#read(() => {
        retry = this.#endpoint.retries(signal);
        onStarted();
        this.#handlers.onConnected();
      }).catch((thrown: unknown) => (thrown instanceof HttpError ? thrown : this.#endpoint.connectionError(thrown)));
      if (signal.aborted || !this.#hasStarted || isFinal(failure)) throw failure;
      this.#handlers.onInterrupted(failure);
      await retry(failure);
    }
  }

  /** Reads one connection, and throws what ended it. */
  async #read(onConnected: () => void): Promise<never> {
    const connection = new AbortController();
    const end = (): void => connection.abort();
    const giveUp = (): void => connection.abort(new Error(`silent for ${SILENCE_MS / 1000} s`));
    let timer = setTimeout(giveUp, SILENCE_MS);
    this.#closing.signal.addEventListener("abort", end);
    try {
      const { body, startId } = await this.#connect(connection.signal);
      if (!this.#hasStarted) this.lastId = startId;
      this.#hasStarted = true;
      onConnected();
      const parser = createParser({ onEvent: ({ id, data }) => this.#deliver(data, Number(id ?? startId)) });
      // Not every browser can iterate over a stream.
      const reader = body.pipeThrough(new TextDecoderStream()).getReader();
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        clearTimeout(timer);
        timer = setTimeout(giveUp, SILENCE_MS);
        parser.feed(chunk.value);
      }
      throw new Error("the stream ended");
    } finally {
      clearTimeout(timer);
      this.#closing.signal.removeEventListener("abort", end);
      end();
    }
  }

  async #connect(signal: AbortSignal): Promise<{ body: NonNullable<Response["body"]>; startId: number }> {
    const resumes = this.#hasStarted && !this.#wantsSnapshot;
    const response = await this.#endpoint.fetch({
      method: "GET",
      path: this.#wantsSnapshot ? `${this.#path}?snapshot=true` : this.#path,
      headers: { accept: "text/event-stream", ...(resumes && { "last-event-id": String(this.lastId) }) },
      signal,
    });
    const { ok, body, headers } = response;
    if (ok && body && headers.has("pinion-event-id")) return { body, startId: eventIdOf(response) };
    throw this.#endpoint.refusal(response, ok ? "" : await response.text());
  }

  #deliver(data: string, id: number): void {
    const event = tryParseObject(data) as RpcEvent | undefined;
    if (!event || this.#closing.signal.aborted) return;
    if (event.type === "snapshot") {
      this.#wantsSnapshot = false;
      this.lastId = id;
    } else {
      // A request that is sent again keeps its old place.
      this.lastId = Math.max(this.lastId, id);
    }
    this.#handlers.onEvent(event, this.lastId);
  }
}

function isFinal({ status }: HttpError): boolean {
  return status !== undefined && status < 500 && status !== 408 && status !== 429;
}
