import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, request, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";
import { onTestFinished } from "vitest";

interface Passed {
  path: string;
  headers: IncomingHttpHeaders;
  /** The command's `type`. */
  type: string | undefined;
}

/** An HTTP proxy on loopback that sends requests to each of `urls` in turn, and breaks what a test tells it to. */
export async function proxy(servers: { urls: string[] }) {
  const passed: Passed[] = [];
  /** The type of each command whose response went out whole. */
  const answered: string[] = [];
  const streams = new Set<ServerResponse>();
  const faults = {
    /** Streams cannot connect. */
    streamsDown: false,
    /** A resumed stream asks for an id that no server still has. */
    expireIds: false,
    /** Each stream is cut once it has carried this many bytes, wherever in an event that falls. */
    cutAfterBytes: Number.POSITIVE_INFINITY,
    /** The next command of this type reaches the server, but its response is lost. */
    loseResponseTo: undefined as string | undefined,
    /** Commands of a type wait for its promise on their way in, or on their way out. */
    holdRequests: {} as Record<string, Promise<unknown>>,
    holdResponses: {} as Record<string, Promise<unknown>>,
  };

  const server = createServer(async (incoming, response) => {
    const { url: path, method, headers } = incoming;
    const body = Buffer.concat(await incoming.toArray().catch(() => []));
    const { type } = JSON.parse(body.toString() || "{}");
    const isStream = path.includes("/events");
    const target = new URL(
      path,
      servers.urls[passed.push({ path, headers: { ...headers }, type }) % servers.urls.length],
    );
    if (isStream && faults.streamsDown) return response.destroy();
    if (faults.expireIds && headers["last-event-id"]) headers["last-event-id"] = "1";
    if (isStream) streams.add(response.on("close", () => streams.delete(response)));
    await faults.holdRequests[type];

    const outgoing = request(target, { method, headers: { ...headers, host: target.host }, agent: false });
    outgoing.on("error", () => response.destroy()).end(body);
    outgoing.on("response", async (answer) => {
      await faults.holdResponses[type];
      if (type && type === faults.loseResponseTo) {
        faults.loseResponseTo = undefined;
        answer.resume();
        return response.destroy();
      }
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      pipeline(
        answer,
        (chunks) => upTo(isStream ? faults.cutAfterBytes : Infinity, chunks),
        response,
        (error) => void (error || answered.push(type)),
      );
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    passed,
    answered,
    faults,
    /** Cuts the streams, and keeps them from coming back until `restore`. */
    cut() {
      faults.streamsDown = true;
      for (const stream of streams) stream.destroy();
    },
    restore({ expireIds = false } = {}) {
      Object.assign(faults, { streamsDown: false, expireIds });
    },
  };
}

async function* upTo(bytes: number, chunks: AsyncIterable<Buffer>) {
  let left = bytes;
  for await (const chunk of chunks) {
    yield chunk.subarray(0, left);
    left -= chunk.length;
    if (left <= 0) return;
  }
}
