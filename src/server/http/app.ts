import { type Context, type Handler, Hono } from "hono";
import { messageOf } from "../../base/errors.ts";
import { toJson } from "../../base/json/json.ts";
import { failure } from "../../commands/dispatcher.ts";
import { InvalidParams } from "../../protocol/check.ts";
import { type Answer, HostError, type SessionHost } from "../host/host.ts";
import { gauge } from "../host/metrics.ts";
import { checkOrigin, requireCredentials } from "./access.ts";
import { EventStreams } from "./event-stream.ts";
import { METRICS_TYPE, processFigures, renderFigures } from "./metrics.ts";
import { openApiJson } from "./openapi.ts";
import type { AppOptions } from "./options.ts";
import { type Outlet, streamOutlet } from "./outlets.ts";
import { PAGE_PATHS, pageFile } from "./page.ts";
import { BodyTooLarge, readCommand, readKey, readNewSession, readObject, readPage, readWatch } from "./requests.ts";
import { API_HEADERS, EVENT_ID_HEADER, json, refusalOf, refuse } from "./responses.ts";

/** What the server beneath may offer with a request. */
export interface Connection {
  createOutlet?(onClose: () => void): Outlet;
}
type Env = { Bindings: Connection };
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
    if (thrown instanceof HostError) return refusalOf(thrown);
    if (thrown instanceof InvalidParams) return refuse(400, thrown.message);
    if (thrown instanceof BodyTooLarge) return refuse(413, thrown.message);
    onWarning(`${c.req.method} ${new URL(c.req.url).pathname} failed: ${messageOf(thrown)}`);
    // A full disk or a lack of file handles is no fault of the request's, and may pass.
    return refuse("syscall" in thrown ? 503 : 500, messageOf(thrown));
  });
  return (request, connection = {}) => app.fetch(request, connection);
}

function sessionRoutes(host: SessionHost, streams: EventStreams): Routes {
  const idOf = (c: Context): string => c.req.param("id") ?? "";
  const answered = ({ json: body, eventId, isInvalid }: Answer): Response =>
    json(isInvalid ? 400 : 200, body, { [EVENT_ID_HEADER]: String(eventId) });
  return {
    "/v1/sessions": {
      POST: async ({ req }) => json(201, toJson({ id: await host.create(await readNewSession(req)) })),
      GET: async ({ req }) => json(200, toJson(await host.list(readPage(req)))),
    },
    "/v1/sessions/:id": {
      DELETE: (c) => host.delete(idOf(c)).then(() => new Response(null, { status: 204 })),
    },
    "/v1/sessions/:id/commands": {
      async POST(c) {
        try {
          const key = readKey(c.req);
          return answered(await host.command(idOf(c), await readCommand(c.req), key));
        } catch (thrown) {
          if (!(thrown instanceof HostError && thrown.refusal === "invalid")) throw thrown;
          return json(400, toJson(failure("parse", thrown.message)));
        }
      },
    },
    "/v1/sessions/:id/runs": {
      POST: async (c) => answered(await host.run(idOf(c), await readObject(c.req), readKey(c.req))),
    },
    "/v1/sessions/:id/events": {
      GET(c) {
        // Hono answers HEAD by dropping the body of a GET, which would leave a watcher that nobody reads.
        if (c.req.method === "HEAD") return refuse(405, "This path takes GET.", { Allow: "GET" });
        // Middleware has set the headers for another origin, and cannot add them once the stream has begun.
        const headers = Object.fromEntries(c.res.headers);
        return streams.start(host, idOf(c), readWatch(c.req), c.env.createOutlet ?? streamOutlet, headers);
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
      async GET() {
        const dropped = gauge("pinion_watchers_dropped_total", "Streams closed for being too slow.", streams.dropped);
        const text = renderFigures([
          ...(await host.figures()),
          gauge("pinion_watchers", "Open event streams.", streams.open),
          { ...dropped, type: "counter" },
          ...processFigures(),
        ]);
        return new Response(text, { headers: { ...API_HEADERS, "Content-Type": METRICS_TYPE } });
      },
    },
  };
}
