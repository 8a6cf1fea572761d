import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import {
  type FetchLike,
  StreamableHTTPClientTransport,
  type StreamableHTTPClientTransportOptions,
} from "@modelcontextprotocol/client";
import { isLoopback, openRequest, proxyFor } from "../ai/http/connection.ts";
import { MAX_RECORD_BYTES, MEGABYTE } from "../base/limits.ts";
import { asBuffer } from "../tools/encoding.ts";

const EVENT_ENDS = ["\n\n", "\n\r\n", "\r\r"];

/** The client's own HTTP transport reads a message of any size. */
export class HttpTransport extends StreamableHTTPClientTransport {
  /** Why this side ended the session. */
  ending: string | undefined;

  constructor(url: URL, options: StreamableHTTPClientTransportOptions) {
    const send: FetchLike = options.fetch ?? fetch;
    super(url, { ...options, fetch: async (...request) => this.#bounded(await send(...request)) });
  }

  #bounded(response: Response): Response {
    if (!response.body) return response;
    const hasEvents = response.headers.get("content-type")?.includes("text/event-stream");
    let size = 0;
    const meter = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, stream) => {
        size = hasEvents && EVENT_ENDS.some((end) => asBuffer(chunk).includes(end)) ? 0 : size + chunk.length;
        if (size <= MAX_RECORD_BYTES) return stream.enqueue(chunk);
        this.ending = `It sent a message of over ${MAX_RECORD_BYTES / MEGABYTE} MB.`;
        void this.close();
        throw new Error(this.ending);
      },
    });
    return new Response(response.body.pipeThrough(meter), response);
  }
}

const STATUSES_WITHOUT_BODY = [204, 205, 304];

/**
 * A `fetch` that takes the proxy of model requests, or undefined when `server` is reached directly. One on this machine
 * always is: a proxy could not reach it, and would see its credentials in plain text.
 */
export function proxiedFetch(server: URL, chosen: string | undefined): FetchLike | undefined {
  const proxy = isLoopback(server) ? undefined : proxyFor(server, chosen);
  return proxy && ((url, init) => fetchThrough(proxy, new URL(url), init));
}

async function fetchThrough(
  proxy: URL,
  url: URL,
  { method, headers, body, signal }: RequestInit = {},
): Promise<Response> {
  const options = { method, headers: Object.fromEntries(new Headers(headers)), signal: signal ?? undefined };
  const request = await openRequest(url, proxy, options);
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    // As with `fetch`, a network failure is a TypeError.
    const fail = (cause: Error): void =>
      reject(signal?.aborted ? signal.reason : new TypeError(`Cannot reach it through ${proxy.origin}`, { cause }));
    request.on("response", resolve).on("error", fail);
    request.end(body ?? undefined);
  });
  const { statusCode: status = 0, headersDistinct } = response;
  const isEmpty = STATUSES_WITHOUT_BODY.includes(status);
  if (isEmpty) response.resume();
  return new Response(isEmpty ? null : (Readable.toWeb(response) as ReadableStream), {
    status,
    headers: Object.entries(headersDistinct).map(([name, values = []]): [string, string] => [name, values.join(", ")]),
  });
}
