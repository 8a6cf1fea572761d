import type { ServerResponse } from "node:http";

/** The body of a response that goes on for as long as its client listens. */
export interface Outlet {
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
export function streamOutlet(onClose: () => void): Outlet {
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
export function socketOutlet(response: ServerResponse, alreadySent: Response, onClose: () => void): Outlet {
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
