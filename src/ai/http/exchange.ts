import type { IncomingMessage } from "node:http";
import { DEFAULT_STALL_MS } from "../../base/limits.ts";
import { ServerError } from "../failure.ts";
import type { Model } from "../model.ts";
import { type RepairedHistory, repairHistory, wellFormedJson } from "../repair.ts";
import { type Reply, ReplyError, type Respond } from "../reply.ts";
import type { StreamOptions } from "../request.ts";
import { encodeBody, type RequestBody } from "../serialise.ts";
import { EventDecoder } from "./events.ts";
import { explain } from "./explain.ts";
import { type HeaderLayer, mergeHeaders, plainHeaders, secretsIn } from "./headers.ts";
import { post, readErrorBody, release } from "./post.ts";
import { parseHttpUrl } from "./route.ts";
import { Watchdog } from "./watchdog.ts";

/** How long a finished answer waits for its usage and end marker, and an error for its body. */
const TRAILER_MS = 10_000;

export interface WireRequest {
  /** Goes after the model's `baseUrl`, and may have a query. */
  path: string;
  headers: HeaderLayer;
  body: RequestBody;
}

export interface EventReader {
  /** Feeds one event to the reply. An event with an `error` never comes here. May throw a `ServerError`. */
  read(event: object): void;
  /** Whether the server has said why the answer ended. */
  readonly complete: boolean;
  /** Finishes or fails the reply. */
  finish(): void;
}

/** All that is particular to one wire API. */
export interface WireApi {
  request(model: Model, history: RepairedHistory, options: StreamOptions): WireRequest;
  reader(reply: Reply, model: Model): EventReader;
}

/** One request over HTTP and its stream of server-sent events. Retrying is the caller's choice. */
export function overHttp(api: WireApi): Respond {
  return async (reply, model, context, options) => {
    const request = api.request(model, repairHistory(model, context), { ...options, apiKey: options.apiKey?.trim() });
    const url = endpoint(model, request.path);
    const headers = mergeHeaders(request.headers, model.headers, options.headers);
    const body = await withPayloadHook(encodeBody(request.body), model, options);
    const limitMs = options.timeoutMs ?? DEFAULT_STALL_MS;
    const watchdog = new Watchdog(limitMs, options.signal);
    let response: IncomingMessage | undefined;
    try {
      response = await post({ url, headers, body, proxy: options.proxy, onOpen: (cancel) => watchdog.guard(cancel) });
      const status = response.statusCode ?? 0;
      await options.onResponse?.({ status, headers: plainHeaders(response.headers) }, model);
      if (status >= 300) {
        watchdog.restart(TRAILER_MS);
        throw new ServerError(await readErrorBody(response), status, plainHeaders(response.headers));
      }
      await readAnswer(response, { reply, reader: api.reader(reply, model), model, options, watchdog });
    } catch (error) {
      response?.destroy();
      if (error instanceof ServerError)
        throw explain(error, model, [...secretsIn(headers), ...url.searchParams.values()]);
      if (!watchdog.stalled) throw error;
      const problem = `The reply from ${model.provider} stalled: it timed out after ${limitMs / 1000} s without progress.`;
      throw new ReplyError(`${problem} Try again, or raise the timeout.`, { kind: "transient" });
    } finally {
      watchdog.close();
    }
  };
}

interface Reading {
  reply: Reply;
  reader: EventReader;
  model: Model;
  options: StreamOptions;
  watchdog: Watchdog;
}

async function readAnswer(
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
  let broken = false;
  try {
    for await (const bytes of response.iterator({ destroyOnReturn: false })) {
      await deliver(decoder.feed(bytes));
      if (decoder.done) break;
    }
  } catch (error) {
    if (error !== response.errored) throw error;
    broken = true;
  }
  broken ||= watchdog.stalled;
  if (!broken && !decoder.done) await deliver(decoder.end());
  if (!reader.complete && !decoder.done && (broken || model.compat?.supportsFinishReason !== false)) {
    throw new ReplyError(`The stream from ${model.provider} ended before the reply was complete. Try again.`, {
      kind: "transient",
    });
  }
  await release(response);
  reader.finish();
}

function endpoint(model: Model, path: string): URL {
  const url = parseHttpUrl(model.baseUrl);
  if (!url) {
    const problem = `The baseUrl of ${model.provider}/${model.id} is not an http or https URL.`;
    throw new ReplyError(`${problem} Write it like http://localhost:8080/v1.`, { kind: "request" });
  }
  const [route, query] = path.split("?");
  url.pathname = url.pathname.replace(/\/+$/, "") + route;
  if (query) url.search += url.search ? `&${query}` : query;
  return url;
}

/** The hook gets a copy, so that it may change it in place without touching the conversation or the cache. */
async function withPayloadHook(body: Buffer[], model: Model, { onPayload }: StreamOptions): Promise<Buffer[]> {
  if (!onPayload) return body;
  const payload: unknown = JSON.parse(Buffer.concat(body).toString());
  return [Buffer.from(wellFormedJson((await onPayload(payload, model)) ?? payload))];
}
