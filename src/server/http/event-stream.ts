import { MEGABYTE } from "../../base/limits.ts";
import type { HostedEvent, SessionHost, Watcher, WatchRequest } from "../host/host.ts";
import type { Outlet } from "./outlets.ts";
import { API_HEADERS, EVENT_ID_HEADER } from "./responses.ts";

const KEEP_ALIVE_MS = 15_000;
/** A client may be this far behind for as long as `MAX_BEHIND_MS`, so that a burst does not drop a healthy one. */
const BEHIND_BYTES = 4 * MEGABYTE;
const MAX_BEHIND_MS = 5000;
const MAX_UNREAD_BYTES = 32 * MEGABYTE;

/** A server's open streams of server-sent events. */
export class EventStreams {
  open = 0;
  dropped = 0;
  /** A batch goes to all its watchers in a row, so remembering one is enough to frame each once. */
  #framed: { events?: readonly HostedEvent[]; text: string } = { text: "" };

  async start(
    host: SessionHost,
    id: string,
    request: WatchRequest,
    createOutlet: (onClose: () => void) => Outlet,
    headers: Record<string, string>,
  ): Promise<Response> {
    let isClosed = false;
    let stopWatching: (() => void) | undefined;
    let behind: NodeJS.Timeout | undefined;
    const close = (finish?: () => void): void => {
      if (isClosed) return;
      isClosed = true;
      this.open--;
      clearInterval(keepAlive);
      clearTimeout(behind);
      stopWatching?.();
      finish?.();
    };
    const outlet = createOutlet(() => close());
    const dropIfOver = (limit: number): void => {
      if (outlet.unread <= limit) return;
      this.dropped++;
      close(outlet.drop);
    };
    const write = (text: string): void => {
      if (!isClosed) dropIfOver(MAX_UNREAD_BYTES);
      if (isClosed) return;
      outlet.write(text);
      if (behind || outlet.unread <= BEHIND_BYTES) return;
      behind = setTimeout(() => {
        behind = undefined;
        dropIfOver(BEHIND_BYTES);
      }, MAX_BEHIND_MS).unref();
    };
    const keepAlive = setInterval(write, KEEP_ALIVE_MS, ": keep-alive\n\n").unref();
    const watcher: Watcher = { send: (events) => write(this.#frame(events)), end: () => close(outlet.end) };

    this.open++;
    // Some servers and proxies hold the headers back until there is a byte of the body.
    write(": connected\n\n");
    try {
      const { startsAfter, stop } = await host.watch(id, request, watcher);
      if (isClosed) stop();
      else stopWatching = stop;
      return outlet.open({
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
