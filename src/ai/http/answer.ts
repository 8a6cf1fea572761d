import type { IncomingMessage } from "node:http";
import { resolveCompat } from "../providers/servers.ts";
import type { Reply } from "../stream/reply.ts";
import { endedEarly, silentOverflow } from "../stream/stops.ts";
import type { Model } from "../types/model.ts";
import type { StreamOptions } from "../types/request.ts";
import { CrowdMember } from "./crowd.ts";
import { EventDecoder } from "./events.ts";
import { ServerError } from "./failure.ts";
import { release } from "./post.ts";
import type { RequestBody } from "./serialise.ts";
import type { Watchdog } from "./watchdog.ts";

/** How long a finished answer waits for its usage and end marker, and an error for its body. */
export const TRAILER_MS = 10_000;

/** A request as it went out. */
export interface Sent {
  url: URL;
  headers: Record<string, string>;
  body: RequestBody;
  proxy: string | undefined;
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
  verify?(sent: Sent): Promise<void>;
  /** Finishes or fails the reply. */
  finish(): void;
}

export interface Reading {
  reply: Reply;
  reader: EventReader;
  model: Model;
  options: StreamOptions;
  watchdog: Watchdog;
}

/** Feeds the events of a response to its reader, and throws if they end before the answer does. */
export async function readAnswer(
  response: IncomingMessage,
  { reply, reader, model, options, watchdog }: Reading,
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
    watchdog.restart(reader.complete && !complete ? TRAILER_MS : undefined);
  };

  reply.start();
  const member = new CrowdMember();
  let broken = false;
  try {
    for await (const bytes of response.iterator({ destroyOnReturn: false })) {
      await deliver(decoder.feed(bytes));
      if (decoder.done || reader.done) break;
      if (!reader.complete && !response.complete) await member.pauseAfter(bytes);
    }
  } catch (error) {
    if (error !== response.errored) throw error;
    broken = true;
    // The iterator drops what came before the break and was still unread, which may be the end of the answer.
    for (let rest = response.read(); rest && !reader.done; rest = response.read()) await deliver(decoder.feed(rest));
  } finally {
    member.leave();
  }
  broken ||= watchdog.stalled;
  if (!broken && !decoder.done && !reader.done) await deliver(decoder.end());
  if (!broken && reply.message.content.length === 0 && resolveCompat(model, {}).emptyReplyMeansOverflow) {
    throw silentOverflow(model.provider);
  }
  if (!reader.complete && !decoder.done && (broken || model.compat?.supportsFinishReason !== false)) {
    throw endedEarly(model.provider);
  }
  await release(response);
}
