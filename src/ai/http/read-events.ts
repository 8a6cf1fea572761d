import { createParser, type EventSourceMessage, type ParseError } from "eventsource-parser";
import { exceededJsonLimit, isRecord, tryParseJson } from "../../base/json/json.ts";
import { MAX_JSON_DEPTH, MAX_RECORD_BYTES, MEGABYTE } from "../../base/limits.ts";
import { resolveCompat } from "../providers/server-quirks.ts";
import { type Reply, ReplyError } from "../stream/reply.ts";
import { clampThinkingLevel, type Model } from "../types/model.ts";
import type { StreamOptions, TransportResponse } from "../types/request.ts";
import { endedEarly, ServerError, silentOverflow } from "./failure.ts";
import type { RequestBody } from "./serialise.ts";
import type { Watchdog } from "./watchdog.ts";

/** How long a finished reply waits for its usage and end marker, and an error for its body. */
export const FINAL_WAIT_MS = 10_000;

/** A request as it went out. */
export interface SentRequest {
  url: URL;
  headers: Record<string, string>;
  body: RequestBody;
  options: StreamOptions;
}

export interface EventReader {
  /** Feeds one event to the reply. An event with an `error` never comes here. May throw a `ServerError`. */
  read(event: object): void;
  /** Whether the server has said why the reply ended. */
  readonly complete: boolean;
  /** Whether the API's last event has come, so that nothing is left to wait for. */
  readonly done?: boolean;
  /** The request that continues a reply which the server has paused. */
  resume?(body: RequestBody): RequestBody | undefined;
  /** Throws when a reply that arrived whole cannot be trusted. */
  verify?(sent: SentRequest): Promise<void>;
  /** Finishes or fails the reply. */
  finish(): void;
}

export interface ReadContext {
  reply: Reply;
  reader: EventReader;
  model: Model;
  options: StreamOptions;
  watchdog: Watchdog;
}

/** Feeds the events of a response to its reader, and throws if they end before the reply does. */
export async function readEvents(
  { body }: TransportResponse,
  { reply, reader, model, options, watchdog }: ReadContext,
): Promise<void> {
  const decoder = new EventDecoder();
  const deliver = async (events: Record<string, unknown>[]): Promise<void> => {
    const { progress } = reply;
    const { complete } = reader;
    for (const event of events) {
      if (options.onProviderStreamEvent) await options.onProviderStreamEvent(event, model);
      const error = errorIn(event);
      if (error) throw new ServerError(error);
      reader.read(event);
    }
    if (reply.progress === progress && reader.complete === complete) {
      if (!complete && mayBeThinking(reply, model, options)) watchdog.extend();
      return;
    }
    // Time spent waiting for a slow reader is not the model's.
    watchdog.pause();
    await reply.drained();
    // A server that goes on after saying that it has finished gets the full wait again.
    watchdog.restart(reader.complete && !complete ? FINAL_WAIT_MS : undefined);
  };

  reply.start();
  let broken = false;
  let delivering = false;
  try {
    for await (const bytes of body ?? []) {
      delivering = true;
      await deliver(decoder.feed(bytes));
      delivering = false;
      if (decoder.done || reader.done) break;
    }
  } catch (error) {
    if (delivering || error instanceof ReplyError) throw error;
    broken = true;
  }
  broken ||= watchdog.stalled;
  if (!broken && !decoder.done && !reader.done) await deliver(decoder.end());
  if (!broken && reply.message.content.length === 0 && resolveCompat(model, {}).emptyReplyMeansOverflow) {
    throw silentOverflow(model.provider);
  }
  if (!reader.complete && !decoder.done && (broken || model.compat?.supportsFinishReason !== false)) {
    throw endedEarly(model.provider);
  }
}

/** A model that hides its reasoning sends only keep-alives until it has done. Inside an answer, silence is a stall. */
function mayBeThinking({ message }: Reply, model: Model, { reasoning }: StreamOptions): boolean {
  const last = message.content.at(-1);
  return last ? last.type === "thinking" : clampThinkingLevel(model, reasoning ?? "off") !== "off";
}

/** The error that an event reports, in any server's form. */
function errorIn(event: Record<string, unknown>): object | undefined {
  if (event.error || event.object === "error" || event.type === "error") return event;
  // MiniMax puts a status in every event.
  const { status_code: code, status_msg: message } = isRecord(event.base_resp) ? event.base_resp : {};
  return Number(code) ? { code, message } : undefined;
}

const MAX_STRAY_LINES = 100_000;
const KEEP_ALIVE = /^(ping|keep-?alive|heartbeat)?$/i;

/** Turns the bytes of a response into its JSON events. Errors come out as `{ error }`, in their place in the order. */
export class EventDecoder {
  /** Whether the `[DONE]` marker has come. */
  done = false;
  readonly #text = new TextDecoder();
  readonly #parser = createParser({
    maxBufferSize: MAX_RECORD_BYTES,
    onEvent: (event) => this.#onEvent(event),
    onError: (error) => this.#onStray(error),
  });
  #events: Record<string, unknown>[] = [];
  #sawEvent = false;
  /** Lines outside any event: a body that is no stream at all, or Gemini's way to report an error. */
  #stray = "";
  #strayLines = 0;

  feed(bytes: Uint8Array): Record<string, unknown>[] {
    this.#parser.feed(this.#text.decode(bytes, { stream: true }));
    return this.#events.splice(0);
  }

  /** The events that only the end of the body completes. A body of plain JSON is one event, or a list of them. */
  end(): Record<string, unknown>[] {
    this.#parser.feed(`${this.#text.decode()}\n\n`);
    const whole = this.#strayEvents();
    if (whole.length > 0) this.#events = this.#events.concat(whole);
    else if (this.#stray && !this.#sawEvent) throw this.#notAStream();
    return this.#events.splice(0);
  }

  /** Beside a stream, only an error counts. */
  #strayEvents(): Record<string, unknown>[] {
    const values = [tryParse(this.#stray)].flat().filter(isRecord);
    const isReply = !this.#sawEvent && Object.values(values[0] ?? {}).some(Array.isArray);
    return isReply ? values : values.filter(errorIn);
  }

  #onEvent({ event, data }: EventSourceMessage): void {
    if (this.done) return;
    this.#sawEvent = true;
    if (data.trim() === "[DONE]") {
      this.#events.push(...this.#strayEvents().slice(0, 1));
      this.done = true;
      return;
    }
    const value = tryParse(data);
    if (isRecord(value)) this.#events.push(event === "error" && !value.error ? { error: value } : value);
    else if (event === "error") this.#events.push({ error: { message: data } });
    // Skipping a damaged event would drop part of the reply in silence.
    else if (value === undefined && !KEEP_ALIVE.test(data.trim()) && !KEEP_ALIVE.test(event ?? "message")) {
      this.#events.push({ error: { message: "an event of the stream is cut off or is not JSON" } });
    }
  }

  #onStray({ type, line = "", field, value = "" }: ParseError): void {
    if (type === "invalid-retry") return;
    // Older llama.cpp reports an error in a field of its own.
    if (field === "error") {
      this.#onEvent({ event: field, data: value });
      return;
    }
    if (type === "max-buffer-size-exceeded" || this.#stray.length + line.length > MAX_RECORD_BYTES) {
      const problem = `The server sent an event larger than the limit of ${MAX_RECORD_BYTES / MEGABYTE} MB.`;
      throw new ReplyError(`${problem} Check the model's baseUrl and api.`, { kind: "request" });
    }
    this.#stray += `${line}\n`;
    if (++this.#strayLines > MAX_STRAY_LINES && !this.#sawEvent) throw this.#notAStream();
  }

  #notAStream(): ServerError {
    return new ServerError(this.#stray, 200);
  }
}

function tryParse(json: string): unknown {
  // Each level takes two characters, which spares nearly every event the scan.
  const excess = json.length > 2 * MAX_JSON_DEPTH && exceededJsonLimit(json);
  if (excess) {
    const problem = `The server sent JSON that ${excess}.`;
    throw new ReplyError(`${problem} Check the model's baseUrl and api.`, { kind: "request" });
  }
  return json ? tryParseJson(json) : undefined;
}
