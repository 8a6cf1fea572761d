import { toJson } from "../../../base/json/json.ts";
import { failure } from "../../../commands/dispatcher.ts";
import { HostError, type HostResponse, type Watch, type Watcher } from "../../host/host.ts";
import { commandRefusal } from "../authorize.ts";
import { readCommand, readNewSession, readPage, readSwitch, readWatch } from "../requests.ts";
import { EVENT_ID_HEADER, json, refuse } from "../responses.ts";
import { tracedCommand } from "../trace-context.ts";
import { contextOf, keyedContextOf, type RouteServices, type Routes, sessionIdOf } from "./route.ts";

export function sessionRoutes({ host, streams }: RouteServices): Routes {
  const answered = ({ json: body, eventId, isInvalid }: HostResponse): Response =>
    json(isInvalid ? 400 : 200, body, { [EVENT_ID_HEADER]: String(eventId) });
  return {
    "/v1/sessions": {
      POST: async (c) => json(201, toJson({ id: await host.create(await readNewSession(c.req), contextOf(c)) })),
      async GET(c) {
        const context = contextOf(c);
        const request = readPage(c.req);
        const owner = context.owner ?? request.owner;
        if ((request.owner ?? owner) !== owner) return json(200, toJson({ sessions: [] }));
        return json(200, toJson(await host.list({ ...request, owner, sessionId: context.onlySession }, context)));
      },
    },
    "/v1/sessions/:id": {
      GET: async (c) => answered(await host.describe(sessionIdOf(c), contextOf(c))),
      async DELETE(c) {
        await host.delete(sessionIdOf(c), { ...contextOf(c), withWorkspace: readSwitch(c.req, "workspace") });
        return new Response(null, { status: 204 });
      },
    },
    "/v1/sessions/:id/commands": {
      async POST(c) {
        try {
          const command = tracedCommand(await readCommand(c.req), c.req);
          const refusal = commandRefusal(command, contextOf(c));
          if (refusal) return json(403, toJson(refusal));
          return answered(await host.command(sessionIdOf(c), command, keyedContextOf(c)));
        } catch (thrown) {
          if (!(thrown instanceof HostError && thrown.kind === "invalid")) throw thrown;
          return json(400, toJson(failure("parse", thrown.message)));
        }
      },
    },
    "/v1/sessions/:id/events": {
      GET(c) {
        // Hono answers HEAD by dropping the body of a GET, which would leave a watcher that nobody reads.
        if (c.req.method === "HEAD") return refuse(405, "This path takes GET.", { Allow: "GET" });
        // Middleware has set the headers for another origin, and cannot add them once the stream has begun.
        const headers = Object.fromEntries(c.res.headers);
        const request = readWatch(c.req);
        const watch = (watcher: Watcher): Promise<Watch> => host.watch(sessionIdOf(c), request, watcher, contextOf(c));
        return streams.start(c, watch, headers);
      },
    },
  };
}
