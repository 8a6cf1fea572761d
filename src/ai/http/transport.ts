import type { IncomingMessage } from "node:http";
import { onAbort } from "../../base/async/abort.ts";
import { codeOf, messageOf, orElse } from "../../base/errors.ts";
import { ReplyError } from "../stream/reply.ts";
import type { StreamOptions, Transport, TransportRequest, TransportResponse } from "../types/request.ts";
import { certificateAdvice } from "./certificates.ts";
import { openRequest, proxyFor } from "./connection.ts";

const MAX_ERROR_BYTES = 64 * 1024;
const LINGER_MS = 1000;

/** A body may come in parts, so that a long conversation is not copied for each request. */
type HttpRequest = Omit<TransportRequest, "body"> & { body?: Uint8Array | Uint8Array[] };

/** Sends a request through the transport in `options`, or else the default one. */
export async function send(
  url: URL,
  init: Pick<TransportRequest, "method" | "headers" | "signal"> & { body?: Buffer[] },
  { transport, proxy }: StreamOptions,
): Promise<TransportResponse> {
  const request = { ...init, proxy, redirect: "manual" } as const;
  if (typeof transport !== "function") return httpTransport(url.href, request);
  try {
    return await transport(url.href, { ...request, body: init.body && Buffer.concat(init.body) });
  } catch (error) {
    // This is how `fetch` reports a network failure.
    throw error instanceof TypeError && error.cause ? unreachable(error.cause, url, undefined) : error;
  }
}

/** The transport that `options` asks for, to be wrapped in another. */
export function transportOf({ transport }: StreamOptions): Transport {
  return typeof transport === "function" ? transport : httpTransport;
}

/** The default transport: pooled connections of `node:http`, which loads much faster than `fetch`. */
export async function httpTransport(address: string, init: HttpRequest): Promise<TransportResponse> {
  const { method, signal } = init;
  const url = new URL(address);
  const proxy = proxyFor(url, init.proxy);
  const parts = [init.body ?? []].flat();
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  const headers = init.body ? { ...init.headers, "content-length": length } : init.headers;
  for (;;) {
    const request = await openRequest(url, proxy, { method, headers });
    try {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        const abort = (): void => {
          request.destroy();
          reject(signal.reason);
        };
        request.on("response", resolve).on("error", reject);
        if (signal.aborted) return abort();
        request.on("close", onAbort(signal, abort));
        for (const part of parts) request.write(part);
        request.end();
      });
      const fields = Object.entries(response.headers).map(
        ([name, value = ""]) => [name, Array.isArray(value) ? value.join(", ") : value] as const,
      );
      return { status: response.statusCode ?? 0, headers: new Map(fields), body: readBody(response) };
    } catch (error) {
      signal.throwIfAborted();
      // The server closed this pooled connection while it was idle, so try the next one.
      const stale = request.reusedSocket && (codeOf(error) === "ECONNRESET" || codeOf(error) === "EPIPE");
      if (!stale) throw unreachable(error, url, proxy);
    }
  }
}

/** The start of a body, parsed if it is JSON. */
export async function readShortBody(response: TransportResponse): Promise<unknown> {
  const text = await readShortText(response);
  return orElse(() => JSON.parse(text), text);
}

/** The start of a body, or as much as came before it broke off. */
export async function readShortText({ body }: TransportResponse): Promise<string> {
  const decoder = new TextDecoder();
  let text = "";
  try {
    for await (const part of body ?? []) {
      text += decoder.decode(part, { stream: true });
      if (text.length > MAX_ERROR_BYTES) break;
    }
    return text;
  } catch {
    return text;
  }
}

async function* readBody(response: IncomingMessage): AsyncGenerator<Uint8Array> {
  try {
    yield* response.iterator({ destroyOnReturn: false });
  } catch (error) {
    // On a hang-up the iterator drops what is still buffered, which may be the end of the reply.
    for (let rest = response.read(); rest; rest = response.read()) yield rest;
    throw error;
  } finally {
    await release(response);
  }
}

/** Frees the connection for the next request. A server that holds it open delays neither the reply nor the exit. */
async function release(response: IncomingMessage): Promise<void> {
  if (response.readableEnded || response.destroyed) return;
  const closed = new Promise<void>((resolve) => response.on("close", resolve).resume());
  if (response.complete) return closed;
  response.socket.unref();
  const timer = setTimeout(() => response.destroy(), LINGER_MS).unref();
  void closed.then(() => clearTimeout(timer));
}

function unreachable(error: unknown, url: URL, proxy: URL | undefined): ReplyError {
  const cause = codeOf(error) ?? messageOf(error);
  const failed = `Cannot reach ${url.origin}${proxy ? ` through the proxy ${proxy.origin}` : ""} (${cause}).`;
  const aboutTrust = certificateAdvice(error);
  if (aboutTrust) return new ReplyError(`${failed} ${aboutTrust}`, { kind: "request" });
  if (cause === "EPROTO")
    return new ReplyError(`${failed} Check whether the server speaks https or http.`, { kind: "request" });
  const advice = proxy
    ? "Check the proxy, or list the host in NO_PROXY."
    : "Check the model's baseUrl, the network, and that the server is running.";
  return new ReplyError(`${failed} ${advice}`, { kind: "transient" });
}
