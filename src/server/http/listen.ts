import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { codeOf, messageOf, UsageError } from "../../base/errors.ts";
import type { App } from "./app.ts";
import { socketWriter } from "./event-stream.ts";

/** Node's 511 drops connections when a thousand clients come at once. */
const BACKLOG = 4096;
/** Longer than the proxies and clients in front keep an idle connection, so that they are the ones to close it. */
const KEEP_ALIVE_MS = 65_000;
const LAST_ANSWERS_MS = 1000;

export interface Listener {
  url: string;
  isLoopback: boolean;
  /** Gives the answers that are on their way a moment to go out. */
  close(): Promise<void>;
}

export async function listen(app: App, host: string, port: number): Promise<Listener> {
  const listener = getRequestListener(
    (request, { outgoing }) =>
      app(request, {
        createWriter: (onClose) => socketWriter(outgoing as ServerResponse, RESPONSE_ALREADY_SENT, onClose),
      }),
    // Extensions share this process, and expect the standard Request and Response.
    { overrideGlobalObjects: false },
  );
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, listener);
  await once(server.listen({ host, port, backlog: BACKLOG }), "listening").catch((thrown: unknown) => {
    const cause = codeOf(thrown) === "EADDRINUSE" ? "it is in use" : messageOf(thrown);
    throw new UsageError(`Cannot listen on ${host}, port ${port}: ${cause}. Choose another with --host and --port.`);
  });
  const bound = server.address() as AddressInfo;
  const name = ["0.0.0.0", "::"].includes(bound.address) ? "127.0.0.1" : host;
  return {
    url: `http://${isIPv6(name) ? `[${name}]` : name}:${bound.port}`,
    isLoopback: bound.address === "::1" || bound.address.startsWith("127."),
    async close() {
      const sweep = setInterval(() => server.closeIdleConnections(), 10);
      const limit = setTimeout(() => server.closeAllConnections(), LAST_ANSWERS_MS);
      await once(server.close(), "close");
      clearInterval(sweep);
      clearTimeout(limit);
    },
  };
}
