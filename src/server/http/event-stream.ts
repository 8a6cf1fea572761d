import type { ServerResponse } from "node:http";
import { MAX_TIMER_MS, MEGABYTE } from "../../base/limits.ts";
import type { HostedEvent, Watch, Watcher } from "../host/host.ts";
import { API_HEADERS, EVENT_ID_HEADER } from "./responses.ts";

const KEEP_ALIVE_MS = 15_000;
/** A client may be this far behind for as long as `MAX_BEHIND_MS`, so that a burst does not drop a healthy one. */
const BEHIND_BYTES = 4 * MEGABYTE;
const MAX_BEHIND_MS = 5000;
const MAX_UNREAD_BYTES = 32 * MEGABYTE;

/** A stream that sends events as they are, or text of the route's own making. */
export interface StreamWatcher extends Watcher {
  write(text: string): void;
}

export interface StreamWatch extends Watch {
  /** Ends the stream in the route's own way, when the token that opened it expires. */
  expire?(): void;
}

/** What a stream needs of its request's context. */
interface StreamRequest {
  env: { createWriter?(onClose: () => void): StreamWriter };
  var: { expiresAt?: number };
}

/** A server's open streams of server-sent events. */
export class EventStreams {
  open = 0;
  dropped = 0;
  /** A batch goes to all its watchers in a row, so remembering one is enough to frame each once. */
  #framed: { events?: readonly HostedEvent[]; text: string } = { text: "" };

  async start(
    { env: { createWriter = webStreamWriter }, var: { expiresAt } }: StreamRequest,
    watch: (watcher: StreamWatcher) => Promise<StreamWatch>,
    headers: Record<string, string>,
  ): Promise<Response> {
    let isClosed = false;
    let stopWatching: (() => void) | undefined;
    let behind: NodeJS.Timeout | undefined;
    let expiry: NodeJS.Timeout | undefined;
    const close = (finish?: () => void): void => {
      if (isClosed) return;
      isClosed = true;
      this.open--;
      clearInterval(keepAlive);
      clearTimeout(behind);
      clearTimeout(expiry);
      stopWatching?.();
      finish?.();
    };
    const writer = createWriter(() => close());
    const dropIfOver = (limit: number): void => {
      if (writer.unread <= limit) return;
      this.dropped++;
      close(writer.drop);
    };
    const write = (text: string): void => {
      if (!isClosed) dropIfOver(MAX_UNREAD_BYTES);
      if (isClosed) return;
      writer.write(text);
      if (behind || writer.unread <= BEHIND_BYTES) return;
      behind = setTimeout(() => {
        behind = undefined;
        dropIfOver(BEHIND_BYTES);
      }, MAX_BEHIND_MS).unref();
    };
    const keepAlive = setInterval(write, KEEP_ALIVE_MS, ": keep-alive\n\n").unref();
    const watcher: StreamWatcher = {
      write,
      send: (events) => write(this.#frame(events)),
      end: () => close(writer.end),
    };

    this.open++;
    // Some servers and proxies hold the headers back until there is a byte of the body.
    write(": connected\n\n");
    try {
      const { startsAfter, stop, expire = watcher.end } = await watch(watcher);
      if (isClosed) stop();
      else {
        stopWatching = stop;
        if (expiresAt !== undefined)
          expiry = setTimeout(expire, Math.min(expiresAt - Date.now(), MAX_TIMER_MS)).unref();
      }
      return writer.open({
        ...headers,
        ...API_HEADERS,
        "Content-Type": "text/event-stream",
        "X-Accel-Buffering": "no",
        [EVENT_ID_HEADER]: String(startsAfter),
      });
    } catch (thrown) {
      close();
      throw thrown;
    }
  }

  #frame(events: readonly HostedEvent[]): string {
    if (this.#framed.events !== events) {
      let text = "";
      for (const { id, json } of events) text += `id: ${id}\ndata: ${json}\n\n`;
      this.#framed = { events, text };
    }
    return this.#framed.text;
  }
}

/** The body of a response that goes on for as long as its client listens. */
export interface StreamWriter {
  /** Sends the headers, and returns what the route answers with. */
  open(headers: Record<string, string>): Response;
  write(text: string): void;
  /** Roughly the bytes that have been written and that the client has not taken. */
  readonly unread: number;
  end(): void;
  /** Closes the connection, and frees what was unread. */
  drop(): void;
}

/** Works under any server that speaks `fetch`. */
function webStreamWriter(onClose: () => void): StreamWriter {
  let controller: ReadableStreamDefaultController<Uint8Array>;
  const body = new ReadableStream<Uint8Array>(
    {
      start(given) {
        controller = given;
      },
      cancel: onClose,
    },
    new ByteLengthQueuingStrategy({ highWaterMark: 0 }),
  );
  return {
    open: (headers) => new Response(body, { headers }),
    write: (text) => controller.enqueue(Buffer.from(text)),
    get unread(): number {
      return -(controller.desiredSize ?? 0);
    },
    end: () => controller.close(),
    drop: () => controller.error(new Error("The client was too far behind.")),
  };
}

/** Writes straight to Node's response, which saves a web stream's promises and copies for each piece. */
export function socketWriter(response: ServerResponse, alreadySent: Response, onClose: () => void): StreamWriter {
  let early: string[] | undefined = [];
  if (response.destroyed) queueMicrotask(onClose);
  else response.once("close", onClose);
  return {
    open(headers) {
      const text = early?.join("");
      early = undefined;
      response.writeHead(200, headers).write(text);
      return alreadySent;
    },
    write: (text) => (early ? early.push(text) : response.write(text)),
    get unread(): number {
      return response.writableLength;
    },
    end: () => (early ? response.destroy() : response.end()),
    drop: () => response.destroy(),
  };
}
