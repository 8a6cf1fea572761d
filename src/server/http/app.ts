import { type Context, type Handler, Hono } from "hono";
import { messageOf } from "../../base/errors.ts";
import { toJson } from "../../base/json/json.ts";
import { failure } from "../../commands/dispatcher.ts";
import { InvalidParams } from "../../protocol/check.ts";
import {
  HostError,
  type HostResponse,
  type RequestContext,
  type SessionHost,
  type Watch,
  type Watcher,
} from "../host/host.ts";
import { gauge, METRICS_TYPE, processMetrics, renderMetrics } from "../host/metrics.ts";
import { type AccessOptions, checkOrigin, requireCredentials } from "./access.ts";
import { EventStreams, type StreamWriter, webStreamWriter } from "./event-stream.ts";
import { openApiJson } from "./openapi.ts";
import { PAGE_PATHS, pageFile } from "./page.ts";
import { readCommand, readKey, readNewSession, readObject, readPage, readWatch } from "./requests.ts";
import { API_HEADERS, EVENT_ID_HEADER, json, refuse, STATUSES } from "./responses.ts";

export interface AppOptions extends AccessOptions {
  /** The path under which requests arrive, such as `/agent`. */
  basePath?: string;
  onWarning(message: string): void;
}

/** What the underlying server may offer with a request. */
export interface Connection {
  createWriter?(onClose: () => void): StreamWriter;
}
type Env = { Bindings: Connection; Variables: RequestContext };
type Routes = Record<string, Partial<Record<"GET" | "POST" | "DELETE", Handler<Env>>>>;

export type App = (request: Request, connection?: Connection) => Response | Promise<Response>;

/** The HTTP API over any host. */
export function createApp(host: SessionHost, options: AppOptions): App {
  const { onWarning } = options;
  const basePath = `/${options.basePath?.replace(/^\/|\/$/g, "") ?? ""}`;
  const root = new Hono<Env>();
  const app = root.basePath(basePath);
  const credentials = requireCredentials(options);
  app.use(checkOrigin(options));
  for (const path of ["/v1/*", "/metrics", "/openapi.json"]) app.use(path, credentials);

  const streams = new EventStreams();
  const routes = { ...sessionRoutes(host, streams), ...serviceRoutes(host, streams, basePath) };
  for (const [path, handlers] of Object.entries(routes)) {
    const allowed = Object.keys(handlers).join(", ");
    for (const [method, handler] of Object.entries(handlers)) app.on(method, path, handler);
    app.all(path, () => refuse(405, `This path takes ${allowed}.`, { Allow: allowed }));
  }
  for (const path of PAGE_PATHS) {
    // The page's addresses are relative, so under a base path it needs the final slash.
    if (path === "/" && basePath !== "/") app.get("/", (c) => c.redirect(`${basePath}/`));
    root.get(`${basePath === "/" ? "" : basePath}${path}`, () => pageFile(path));
  }
  app.notFound(() => refuse(404, "There is no such path. /openapi.json lists them."));
  app.onError((thrown, c) => {
    if (thrown instanceof HostError) return refuse(STATUSES[thrown.kind], thrown.message);
    if (thrown instanceof InvalidParams) return refuse(400, thrown.message);
    onWarning(`${c.req.method} ${new URL(c.req.url).pathname} failed: ${messageOf(thrown)}`);
    // A full disk or a lack of file handles is no fault of the request's, and may be temporary.
    return refuse("syscall" in thrown ? 503 : 500, messageOf(thrown));
  });
  return (request, connection = {}) => app.fetch(request, connection);
}

function contextOf(c: Context<Env>): RequestContext {
  return { principal: c.get("principal") };
}

function sessionRoutes(host: SessionHost, streams: EventStreams): Routes {
  const idOf = (c: Context): string => c.req.param("id") ?? "";
  const keyed = (c: Context<Env>): RequestContext => ({ ...contextOf(c), idempotencyKey: readKey(c.req) });
  const answered = ({ json: body, eventId, isInvalid }: HostResponse): Response =>
    json(isInvalid ? 400 : 200, body, { [EVENT_ID_HEADER]: String(eventId) });
  return {
    "/v1/sessions": {
      POST: async (c) => json(201, toJson({ id: await host.create(await readNewSession(c.req), contextOf(c)) })),
      GET: async (c) => json(200, toJson(await host.list(readPage(c.req), contextOf(c)))),
    },
    "/v1/sessions/:id": {
      DELETE: (c) => host.delete(idOf(c), contextOf(c)).then(() => new Response(null, { status: 204 })),
    },
    "/v1/sessions/:id/commands": {
      async POST(c) {
        try {
          return answered(await host.command(idOf(c), await readCommand(c.req), keyed(c)));
        } catch (thrown) {
          if (!(thrown instanceof HostError && thrown.kind === "invalid")) throw thrown;
          return json(400, toJson(failure("parse", thrown.message)));
        }
      },
    },
    "/v1/sessions/:id/runs": {
      POST: async (c) => answered(await host.run(idOf(c), await readObject(c.req), keyed(c))),
    },
    "/v1/sessions/:id/events": {
      GET(c) {
        // Hono answers HEAD by dropping the body of a GET, which would leave a watcher that nobody reads.
        if (c.req.method === "HEAD") return refuse(405, "This path takes GET.", { Allow: "GET" });
        // Middleware has set the headers for another origin, and cannot add them once the stream has begun.
        const headers = Object.fromEntries(c.res.headers);
        const request = readWatch(c.req);
        const watch = (watcher: Watcher): Promise<Watch> => host.watch(idOf(c), request, watcher, contextOf(c));
        return streams.start(watch, c.env.createWriter ?? webStreamWriter, headers);
      },
    },
  };
}

function serviceRoutes(host: SessionHost, streams: EventStreams, basePath: string): Routes {
  const ok = (): Response => json(200, toJson({ status: "ok" }));
  return {
    "/healthz": { GET: ok },
    "/readyz": { GET: async () => ((await host.ready()) ? ok() : refuse(503, "The server takes no new work.")) },
    "/openapi.json": { GET: () => json(200, openApiJson(basePath)) },
    "/metrics": {
      async GET(c) {
        const dropped = gauge("pinion_watchers_dropped_total", "Streams closed for being too slow.", streams.dropped);
        const text = renderMetrics([
          ...(await host.metrics(contextOf(c))),
          gauge("pinion_watchers", "Open event streams.", streams.open),
          { ...dropped, type: "counter" },
          ...processMetrics(),
        ]);
        return new Response(text, { headers: { ...API_HEADERS, "Content-Type": METRICS_TYPE } });
      },
    },
  };
}
