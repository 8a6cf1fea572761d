import type { IncomingMessage } from "node:http";
import { codeOf, messageOf } from "../../base/errors.ts";
import { ReplyError } from "../stream/reply-error.ts";
import { openRequest, proxyFor } from "./route.ts";

const MAX_ERROR_BYTES = 64 * 1024;
const LINGER_MS = 1000;

export interface Post {
  url: URL;
  headers: Record<string, string>;
  body: Buffer[];
  proxy: string | undefined;
  /** Receives the way to break the request off. */
  onOpen(cancel: () => void): void;
}

/** Resolves at the response's headers. A redirect is never followed, since the key would go with it. */
export async function post({ url, headers, body, proxy: chosen, onOpen }: Post): Promise<IncomingMessage> {
  const proxy = proxyFor(url, chosen);
  let cancelled = false;
  for (;;) {
    const request = await openRequest(url, proxy, {
      method: "POST",
      headers: { ...headers, "content-length": body.reduce((sum, part) => sum + part.length, 0) },
    });
    try {
      return await new Promise((resolve, reject) => {
        request.on("response", resolve).on("error", reject);
        onOpen(() => {
          cancelled = true;
          request.destroy();
          reject(new Error("cancelled"));
        });
        if (cancelled) return;
        for (const part of body) request.write(part);
        request.end();
      });
    } catch (error) {
      // The server closed this connection while it was idle. That uses it up, so the loop reaches a fresh one.
      const stale = request.reusedSocket && (codeOf(error) === "ECONNRESET" || codeOf(error) === "EPIPE");
      if (cancelled || !stale) throw unreachable(error, url, proxy);
    }
  }
}

/** The start of an error's body, parsed if it is JSON. */
export async function readErrorBody(response: IncomingMessage): Promise<unknown> {
  let text = "";
  try {
    for await (const part of response.setEncoding("utf8")) {
      text += part;
      if (text.length > MAX_ERROR_BYTES) break;
    }
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Frees the connection for the next request. A server that holds it open delays neither the reply nor the exit. */
export async function release(response: IncomingMessage): Promise<void> {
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
  if (/CERT|UNABLE_TO_VERIFY/.test(cause)) {
    return new ReplyError(`${failed} If you trust its certificate, name that in NODE_EXTRA_CA_CERTS.`, {
      kind: "request",
    });
  }
  if (cause === "EPROTO")
    return new ReplyError(`${failed} Check whether the server speaks https or http.`, { kind: "request" });
  const mend = proxy
    ? "Check the proxy, or list the host in NO_PROXY."
    : "Check the model's baseUrl, the network, and that the server is running.";
  return new ReplyError(`${failed} ${mend}`, { kind: "transient" });
}
