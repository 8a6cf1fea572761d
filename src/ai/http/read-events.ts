import { resolveCompat } from "../providers/servers.ts";
import type { Reply } from "../stream/reply.ts";
import { ReplyError } from "../stream/reply-error.ts";
import { endedEarly, silentOverflow } from "../stream/stops.ts";
import type { Model } from "../types/model.ts";
import type { StreamOptions, TransportResponse } from "../types/request.ts";
import { EventDecoder } from "./events.ts";
import { ServerError } from "./failure.ts";
import type { RequestBody } from "./serialise.ts";
import type { Watchdog } from "./watchdog.ts";

/** How long a finished answer waits for its usage and end marker, and an error for its body. */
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
  /** Whether the server has said why the answer ended. */
  readonly complete: boolean;
  /** Whether the API's last event has come, so that nothing is left to wait for. */
  readonly done?: boolean;
  /** The request that continues an answer which the server has paused. */
  resume?(body: RequestBody): RequestBody | undefined;
  /** Throws when an answer that arrived whole cannot be trusted. */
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

/** Feeds the events of a response to its reader, and throws if they end before the answer does. */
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
      if (event.error) throw new ServerError(event);
      reader.read(event);
    }
    if (reply.progress === progress && reader.complete === complete) return;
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
